package cognitive

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/cognitive/internal/table"
)

// reach is how many records one look into an index returns. It keeps the cost
// of a step from growing with the state.
const reach = 64

// turn is one step in progress, on its own copy of the state.
type turn struct {
	*settings
	state.State
	ctx  context.Context
	host minds.Host
	now  time.Time

	// agenda holds the thoughts that wait for the workspace, and proposed all that this step has seen.
	agenda   []*thought
	proposed map[string]bool
	// exchange is set while a message waits for its reply.
	exchange *exchange
	reply    string
	// news is what the step has done that a reply should mention.
	news []string

	looseBefore []minds.Row
	changes     []minds.Row
	changeAt    map[[2]string]int
}

func (m *mind) newTurn(now time.Time) *turn {
	return &turn{
		settings: m.settings, State: m.state.Editable(), now: now.UTC(),
		proposed: map[string]bool{}, looseBefore: m.state.LooseRows(), changeAt: map[[2]string]int{},
	}
}

func (t *turn) run(stimulus minds.Stimulus) (minds.Outcome, error) {
	selfBefore := t.selfDescription()
	t.Fork.Tallies["steps"]++
	t.reportFork()
	if err := t.receive(stimulus); err != nil {
		return minds.Outcome{}, err
	}
	settled, err := t.settle()
	if err != nil {
		return minds.Outcome{}, err
	}
	t.trackSelfModel()
	t.tallyContinuity(selfBefore)
	return minds.Outcome{Reply: t.reply, Unsettled: !settled, Changes: withRelations(t.State, t.allChanges()), Measures: t.measures()}, nil
}

func (t *turn) receive(stimulus minds.Stimulus) error {
	switch stimulus.Kind {
	case minds.Say:
		event := t.emit("message_received", stimulus.Text, fields{"text": stimulus.Text})
		t.passTime(event)
		t.log(state.Message, "user: "+stimulus.Text, event)
		t.notice(percept{text: stimulus.Text, source: fromUser, event: event})
	case minds.Observe:
		event := t.emit("observed", stimulus.Text, fields{"text": stimulus.Text})
		t.passTime(event)
		t.notice(percept{text: stimulus.Text, source: fromWorld, event: event})
	case minds.Operator:
		return t.obey(stimulus.Data)
	case minds.Wait:
		t.passTime(t.emit("time_passed", stimulus.Text, nil))
	default:
		return fmt.Errorf("the cognitive mind takes no %q stimulus", stimulus.Kind)
	}
	return nil
}

// passTime applies all that follows from the clock alone.
func (t *turn) passTime(cause string) {
	elapsed := t.now.Sub(t.Time)
	if t.Time = t.now; elapsed <= 0 {
		return
	}
	t.fade(halved(elapsed, 30*time.Minute))
	t.calm(elapsed)
	t.expirePredictions(cause)
	t.expireWants(cause)
	t.watchDeadlines(cause)
	t.watchContradictions(cause)
}

// halved is what is left of 1 after some time.
func halved(elapsed, halfLife time.Duration) float64 {
	return math.Exp2(-float64(max(elapsed, 0)) / float64(halfLife))
}

// round keeps figures readable, and hides last-bit differences between processors.
func round(value float64) float64 { return math.Round(value*1e4)/1e4 + 0 }

// header marks a record as made or renewed now, by event.
func (t *turn) header(key, event string) state.Header {
	t.Order++
	return state.Header{Key: key, Order: t.Order, At: t.now, Event: event}
}

// put stores a record and notes the change.
func put[T state.Record](t *turn, in *table.Table[T], record T) {
	key, _ := record.Identity()
	old, existed := in.Get(key)
	*in = in.With(record)
	row := record.Row()
	if existed {
		before := old.Row()
		if sameRow(before, row) {
			return
		}
		if before.Kind != row.Kind || before.Key != row.Key {
			t.note(minds.Row{Kind: before.Kind, Key: before.Key, Removed: true})
		}
	}
	t.note(row)
}

func sameRow(a, b minds.Row) bool {
	return a.Kind == b.Kind && a.Key == b.Key && a.Text == b.Text && (a.Score == nil) == (b.Score == nil) && (a.Score == nil || *a.Score == *b.Score)
}

func (t *turn) note(row minds.Row) {
	id := [2]string{row.Kind, row.Key}
	if i, seen := t.changeAt[id]; seen {
		t.changes[i] = row
		return
	}
	t.changeAt[id], t.changes = len(t.changes), append(t.changes, row)
}

// allChanges adds the changes outside the tables, which are found by comparison.
func (t *turn) allChanges() []minds.Row {
	after := t.LooseRows()
	for _, row := range t.looseBefore {
		if !slices.ContainsFunc(after, func(kept minds.Row) bool { return kept.Kind == row.Kind && kept.Key == row.Key }) {
			t.note(minds.Row{Kind: row.Kind, Key: row.Key, Removed: true})
		}
	}
	for _, row := range after {
		if !slices.ContainsFunc(t.looseBefore, func(old minds.Row) bool { return sameRow(old, row) }) {
			t.note(row)
		}
	}
	return t.changes
}

// log appends an entry.
func (t *turn) log(kind, text, event string) {
	last, _ := t.lastEntry(kind, text)
	key := fmt.Sprintf("%s #%d", state.EntryTerm(kind, text), last.Repeat+1)
	put(t, &t.Log, state.Entry{Header: t.header(key, event), Kind: kind, Text: text, Repeat: last.Repeat + 1})
}

func (t *turn) lastEntry(kind, text string) (state.Entry, bool) {
	if found := t.Log.Find(state.EntryTerm(kind, text), 1); found != nil {
		return found[0], true
	}
	return state.Entry{}, false
}

// loggedWithin reports whether the same entry was made less than some time ago.
func (t *turn) loggedWithin(kind, text string, period time.Duration) bool {
	last, found := t.lastEntry(kind, text)
	return found && t.now.Sub(last.At) < period
}

// live returns a table's live records, oldest first.
func live[T state.Record](in table.Table[T]) []T {
	records := in.Find(state.Live, math.MaxInt)
	slices.Reverse(records)
	return records
}
