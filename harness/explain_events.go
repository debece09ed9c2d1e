package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const (
	// mostEventChanges is how many a mismatch keeps.
	mostEventChanges = 8
	// mostOrigins is how many earlier runs are searched for a recorded event.
	mostOrigins = 3
)

// origins are the journals of the runs that wrote a recording or matched it.
// They have the texts of its events, of which it keeps only digests.
type origins struct {
	store     runs.Store
	recording string

	once     sync.Once
	journals []*rundata.Log
}

// open passes over a damaged run, since no label depends on it.
func (o *origins) open() {
	for run, err := range o.store.All() {
		if err != nil || !run.Ended() || !o.isOrigin(run) {
			continue
		}
		if journal, err := rundata.OpenJournal(run); err == nil {
			o.journals = append(o.journals, journal)
		}
		if len(o.journals) == mostOrigins {
			return
		}
	}
}

func (o *origins) isOrigin(run *runs.Run) bool {
	matched := run.Reference == o.recording && run.Totals.Label == runs.Exact && !run.Plan.Filtered
	return matched || run.Recording == o.recording
}

func (o *origins) close() {
	for _, journal := range o.journals {
		journal.Close()
	}
}

// events has a fork's events in those runs, by their digests.
func (o *origins) events(id rundata.ForkID) map[string]rundata.Event {
	found := map[string]rundata.Event{}
	if o == nil || o.recording == "" {
		return found
	}
	o.once.Do(o.open)
	for _, journal := range o.journals {
		fork, _ := journal.Fork(id)
		if fork == nil {
			continue
		}
		for _, step := range fork.Steps {
			for _, event := range step.Events {
				found[event.Digest] = event
			}
		}
	}
	return found
}

// eventChanges pairs the events that each side lacks by their types, in order, and says how they differ.
func (l *labeller) eventChanges(id rundata.ForkID, recorded, replayed []rundata.Event) (changes []canon.Difference) {
	recorded = l.withTexts(id, recorded)
	for _, now := range replayed {
		i := slices.IndexFunc(recorded, func(was rundata.Event) bool { return was.Type == now.Type })
		if i < 0 {
			changes = append(changes, canon.Difference{Path: now.Type, Was: canon.Absent, Now: eventText(now)})
			continue
		}
		changes = append(changes, eventDifferences(recorded[i], now)...)
		recorded = slices.Delete(recorded, i, i+1)
	}
	for _, was := range recorded {
		changes = append(changes, canon.Difference{Path: was.Type, Was: eventText(was), Now: canon.Absent})
	}
	changes = changes[:min(len(changes), mostEventChanges)]
	for i, change := range changes {
		changes[i] = excerpt(change)
	}
	return changes
}

// withTexts returns a copy of recorded events, whole where an earlier run has them.
func (l *labeller) withTexts(id rundata.ForkID, events []rundata.Event) []rundata.Event {
	events = slices.Clone(events)
	if !slices.ContainsFunc(events, lacksText) {
		return events
	}
	known := l.origins.events(id)
	for i, event := range events {
		if whole, ok := known[event.Digest]; ok {
			events[i] = whole
		}
	}
	return events
}

// lacksText is true of an event that has less than its digest covers.
func lacksText(event rundata.Event) bool {
	return event.Summary == "" && len(event.Payload) == 0 && digestEvent(event.Event).Digest != event.Digest
}

func eventText(event rundata.Event) string {
	switch {
	case lacksText(event):
		return rundata.NotKept
	case event.Summary != "" && len(event.Payload) > 0:
		return event.Summary + " " + string(event.Payload)
	}
	return cmp.Or(event.Summary, string(event.Payload), "(no text)")
}

func eventDifferences(was, now rundata.Event) []canon.Difference {
	if lacksText(was) {
		return []canon.Difference{{Path: now.Type, Was: rundata.NotKept, Now: eventText(now)}}
	}
	compared := func(event rundata.Event) []byte {
		// A payload has been written as JSON before, so this cannot fail.
		data, _ := json.Marshal(struct {
			Summary string          `json:"summary"`
			Payload json.RawMessage `json:"payload,omitempty"`
		}{event.Summary, event.Payload})
		return []byte(withoutIDs(string(data)))
	}
	differences := canon.Diff(compared(was), compared(now))
	for i := range differences {
		differences[i].Path = now.Type + "." + differences[i].Path
	}
	return differences
}
