package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
)

// keeper works with the named minds and snapshots of a lab's store. It holds
// nothing open, and many goroutines and processes may use one store at once.
// Its errors are of the classes that package stored lists.
type keeper struct {
	stored.Store
	// now is the wall clock, by which a mind learns how long it was left alone.
	now func() time.Time
	lab Lab
}

func (l Lab) keeper() keeper {
	return keeper{Store: stored.Store{Dir: l.Store.Dir}, now: time.Now, lab: l}
}

// Stored serves `forklab mind`, `snapshot` and `compare`, whose JSON is the way
// to use stored minds from another program. Its result may change in any release.
func (l Lab) Stored() stored.Keeper {
	k := l.keeper()
	return stored.Keeper{Store: k.Store, Runner: k, Previewer: k}
}

func (l Lab) storedSnapshot(name string) (*minds.Snapshot, error) {
	_, frozen, err := l.keeper().LoadSnapshot(name)
	if err != nil {
		return nil, err
	}
	return frozen.Snapshot, nil
}

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return stored.Errorf(stored.ErrBadInput, "%w", err)
}

// Create stores a new mind. It is blank, unless its settings name a snapshot.
func (s keeper) Create(ctx context.Context, name string, options stored.MindOptions) (stored.Mind, error) {
	setup, snapshot, err := s.lab.configureNew(options)
	if err != nil {
		return stored.Mind{}, badInput(err)
	}
	frozen := &stored.Frozen{Setup: setup, Snapshot: snapshot}
	return s.begin(ctx, name, stored.Origin{How: stored.Created}, frozen)
}

// Fork starts a new mind from a snapshot. It gets no policies unless
// inheritPolicies is set, which its first commit records.
func (s keeper) Fork(ctx context.Context, snapshot, name string, options stored.MindOptions, inheritPolicies bool) (stored.Mind, error) {
	source, frozen, err := s.LoadSnapshot(snapshot)
	if err != nil {
		return stored.Mind{}, err
	}
	if frozen.Setup, _, err = s.lab.configure(frozen.Setup, options); err != nil {
		return stored.Mind{}, badInput(err)
	}
	origin := source.Origin
	origin.How, origin.Snapshot, origin.InheritedPolicies = stored.Forked, snapshot, inheritPolicies
	return s.begin(ctx, name, origin, frozen)
}

// begin starts the mind once as a new fork before it is stored, so that its
// first commit is already without inherited authority and work in flight.
func (s keeper) begin(ctx context.Context, name string, origin stored.Origin, frozen *stored.Frozen) (stored.Mind, error) {
	frozen, err := s.lab.disinherit(ctx, frozen, s.now().Truncate(time.Millisecond), &origin)
	if err != nil {
		return stored.Mind{}, badInput(err)
	}
	return s.Begin(name, origin, frozen, s.now())
}

func (l Lab) disinherit(ctx context.Context, frozen *stored.Frozen, now time.Time, origin *stored.Origin) (*stored.Frozen, error) {
	f, err := l.sandbox(frozen, "", offline)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if frozen.Snapshot == nil {
		f.now = now.UTC()
	}
	f.inheritPolicies = origin.InheritedPolicies
	before, forked, err := f.asNewFork(ctx)
	if err == nil && frozen.Snapshot != nil {
		origin.Notes = append(origin.Notes, describeForking(before, f.rows())...)
	}
	return forked, err
}

// describeForking counts, by kind, the rows that a mind lost or altered on becoming a fork.
func describeForking(before, after []minds.Row) (notes []string) {
	counts := map[string]int{}
	for _, row := range stored.Compare(stored.View{Rows: before}, stored.View{Rows: after}).Rows {
		if row.B == nil {
			counts["left out, as a fork or an import does not inherit it: "+row.Kind]++
		} else if row.A != nil {
			counts["stopped, as it was in flight: "+row.Kind]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		notes = append(notes, fmt.Sprintf("%s (%d)", what, counts[what]))
	}
	return notes
}

// View returns a mind or a snapshot with its rows. Where both have the name,
// the prefix "mind:" or "snapshot:" chooses. It never starts a user's command.
func (s keeper) View(ctx context.Context, name string) (stored.View, error) {
	view, frozen, err := s.load(name)
	if err != nil {
		return view, err
	}
	view.Setup, view.Events, view.Clock = frozen.Setup, frozen.Events, frozen.Snapshot.Time
	rows, content, err := s.lab.inspect(ctx, frozen)
	if err != nil {
		return view, err
	}
	timeless, err := minds.NewSnapshot(frozen.Snapshot.Mind, epoch, encoded(content))
	if err != nil {
		return view, err
	}
	view.Rows, view.StateDigest = append([]minds.Row{}, rows...), canon.Digest(timeless.Checksum)
	return view, nil
}

// encoded is a state that is in its stored form already.
type encoded minds.Content

func (e encoded) Encode() (minds.Content, error) { return minds.Content(e), nil }

func (s keeper) load(reference string) (stored.View, *stored.Frozen, error) {
	name, isMind := strings.CutPrefix(reference, "mind:")
	name, isSnapshot := strings.CutPrefix(name, "snapshot:")
	view := stored.View{Name: reference}
	if !isMind && !isSnapshot {
		_, noMind := s.Mind(name)
		_, noSnapshot := s.Snapshot(name)
		isSnapshot = noSnapshot == nil && errors.Is(noMind, stored.ErrNotFound)
		switch {
		case noMind == nil && noSnapshot == nil:
			return view, nil, stored.Errorf(stored.ErrBadInput, "%q is both a mind and a snapshot; write mind:%s or snapshot:%s", name, name, name)
		case errors.Is(noMind, stored.ErrNotFound) && noSnapshot != nil:
			return view, nil, errors.Join(noMind, noSnapshot)
		}
	}
	if isSnapshot {
		snapshot, frozen, err := s.LoadSnapshot(name)
		view.Snapshot = &snapshot
		return view, frozen, err
	}
	mind, frozen, err := s.LoadMind(name)
	view.Mind = &mind
	return view, frozen, err
}

// inspect returns a mind's rows, and its state as a fork would get it: without
// the tallies that start again in every fork, and so would make any copy differ.
func (l Lab) inspect(ctx context.Context, frozen *stored.Frozen) ([]minds.Row, minds.Content, error) {
	f, err := l.sandbox(frozen, "", offline)
	if err != nil {
		return nil, minds.Content{}, err
	}
	defer f.close()
	rows, forked, err := f.asNewFork(ctx)
	if err != nil {
		return nil, minds.Content{}, err
	}
	return rows, forked.Snapshot.Content, nil
}

// Compare compares two minds or snapshots, named as for View.
func (s keeper) Compare(ctx context.Context, a, b string) (stored.Comparison, error) {
	viewA, errA := s.View(ctx, a)
	viewB, errB := s.View(ctx, b)
	if err := cmp.Or(errA, errB); err != nil {
		return stored.Comparison{}, err
	}
	return stored.Compare(viewA, viewB), nil
}
