package harness

import (
	"bytes"
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/scenarios"
)

// resultDigests let a recording tell which of the results that a match ignores have changed.
func resultDigests(uses []rundata.ToolUse) (digests []string) {
	for _, use := range uses {
		digests = append(digests, canon.Digest(*cmp.Or(use.Result, new(""))))
	}
	return digests
}

// markDrift compares a fork's tool results with those recorded, as far as its calls
// were the recording's: after a miss, the uses in the same place are other ones.
func markDrift(fork, recorded *rundata.Fork, reference *rundata.Log) {
	compared := min(len(fork.Results), len(recorded.Results))
	if compared == 0 {
		return
	}
	calls := filter(fork.Calls, func(call rundata.Call) bool { return !call.IsTool() })
	followed := slices.IndexFunc(calls, func(call rundata.Call) bool { return fork.IsMinds(call) && isMiss(call) })
	recordedText := resultFinder(recorded, reference)
	fork.ToolUses = slices.Clone(fork.ToolUses)
	for i := range compared {
		use := &fork.ToolUses[i]
		if followed >= 0 && use.Call > followed {
			return
		}
		use.Drifted = new(fork.Results[i] != recorded.Results[i])
		if *use.Drifted {
			use.RecordedResult = recordedText(recorded.Results[i])
		}
	}
}

// resultFinder looks a result up by its digest in a fork's requests, from the last, which usually has them all.
func resultFinder(recorded *rundata.Fork, reference *rundata.Log) func(digest string) *string {
	texts := map[string]*string{}
	for _, use := range recorded.ToolUses {
		if use.Result != nil {
			texts[canon.Digest(*use.Result)] = use.Result
		}
	}
	unread := len(recorded.Calls)
	return func(digest string) *string {
		for texts[digest] == nil && unread > 0 {
			unread--
			for _, result := range reference.SentResults(recorded.Calls[unread]) {
				texts[canon.Digest(result.Text)] = &result.Text
			}
		}
		return texts[digest]
	}
}

// dateWatch looks for today's date in the requests that are being recorded. The nil one does not look.
type dateWatch struct {
	spellings []string
	seen      atomic.Pointer[string]
}

// newDateWatch spares the built-in minds, whose clock is the scenario's.
func newDateWatch(s *scenarios.Scenario, command string) *dateWatch {
	if command != "record" || slices.Contains(s.Ignore, mask.Dates) || s.Mind.Command == nil && s.Mind.Program == nil {
		return nil
	}
	now := time.Now()
	return &dateWatch{spellings: slices.Concat(mask.SpellingsOf(now), mask.SpellingsOf(now.UTC()))}
}

func (w *dateWatch) look(request []byte) {
	if w == nil || w.seen.Load() != nil {
		return
	}
	for _, spelling := range w.spellings {
		if bytes.Contains(request, []byte(spelling)) {
			w.seen.Store(&spelling)
		}
	}
}

func (w *dateWatch) warnings() []string {
	if w == nil || w.seen.Load() == nil {
		return nil
	}
	return []string{"A request holds today's date (" + *w.seen.Load() + "), so the recording will miss tomorrow if the mind reads the clock; add `ignore: [dates]` and record again."}
}
