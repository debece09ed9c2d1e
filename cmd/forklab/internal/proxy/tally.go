package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
)

const (
	// maxExplained keeps a changed system prompt from printing a thousand misses.
	maxExplained = 3
	// A program is stuck once a request has missed stuckAfterMisses times over stuckAfter, with no new one between.
	// Less than that may be a test's own few retries, with other tests to follow.
	stuckAfterMisses = 3
	stuckAfter       = 3 * time.Second
)

// Summary says what became of a program's calls.
type Summary struct {
	Live, Recorded, Missed int
	// Masked counts the recorded answers that were found under a mask.
	Masked int
	// LeftOver counts the recorded answers that were not asked for and remain, and Pruned those dropped.
	LeftOver, Pruned int
	// ToolUses counts those of the live and recorded answers that a tool gave, and CaughtUp the recorded uses that were sent again.
	ToolUses, CaughtUp int
	// InDoubt describes the uses that were sent, in this run or an earlier one, and never answered.
	InDoubt []string
	// Misses explain the first few.
	Misses []Miss
	// Failures are of live calls that never got an answer, and Refusals of requests that are not served.
	Failures, Refusals []string
	// Warnings are of refused requests that do no harm.
	Warnings []string
	// Stuck says that the program kept retrying a miss.
	Stuck bool
	// OldRules are as in a run's manifest.
	OldRules []string
}

// Miss is a call that the recording lacks.
type Miss struct {
	// Call counts the program's calls from 1.
	Call   int
	Reason string
	// Differences are from the nearest recorded request, and Masks would cover them.
	Differences []canon.Difference
	Masks       []string

	request tape.Request
}

type tally struct {
	Summary
	calls int
	used  map[tape.Key]bool
	// unanswered has the last error of each call that no retry has mended.
	unanswered map[tape.Key]string
	// missed has every request that missed, and retries those that have missed since the last new request.
	missed  map[string]bool
	retries map[string]retry
}

type retry struct {
	since  time.Time
	misses int
}

func newTally() tally {
	return tally{used: map[tape.Key]bool{}, unanswered: map[tape.Key]string{}, missed: map[string]bool{}, retries: map[string]retry{}}
}

func (t *tally) note(result dispatch.Result, err error, givenUp bool, now time.Time) {
	if result.Repeated {
		return
	}
	t.calls++
	if !t.missed[result.Hash] {
		clear(t.retries)
	}
	var failure *recorder.Failure
	switch {
	case errors.As(err, &failure) && failure.Type == recorder.Missed:
		t.noteMiss(result, now)
		return
	case err != nil && givenUp:
		t.unanswered[result.Key] = "the call was given up before its answer came"
		return
	case err != nil:
		// A request that could not be routed has no key.
		result.Hash = cmp.Or(result.Hash, err.Error())
		t.unanswered[result.Key] = err.Error()
		return
	case result.Source != recorder.Recorded:
		t.Live++
	case result.Masked > 0:
		t.Recorded, t.Masked = t.Recorded+1, t.Masked+1
	default:
		t.Recorded++
	}
	if result.Scope == tape.ToolScope {
		t.ToolUses++
	}
	t.used[result.Key] = true
	delete(t.unanswered, result.Key)
}

// noteListing counts none that was answered, since a client may ask any number of times.
func (t *tally) noteListing(result dispatch.Result, err error, now time.Time) {
	if err != nil {
		t.note(result, err, false, now)
		return
	}
	t.used[result.Key] = true
	delete(t.unanswered, result.Key)
}

func (t *tally) noteMiss(result dispatch.Result, now time.Time) {
	t.Missed++
	if !t.missed[result.Hash] && len(t.Misses) < maxExplained {
		t.Misses = append(t.Misses, Miss{Call: t.calls, request: result.Request})
	}
	t.missed[result.Hash] = true
	r := cmp.Or(t.retries[result.Hash], retry{since: now})
	r.misses++
	t.retries[result.Hash] = r
	t.Stuck = t.Stuck || r.misses >= stuckAfterMisses && now.Sub(r.since) >= stuckAfter
}

func (t *tally) summarise(recording *rundata.Log, ignored mask.Ignored) (Summary, error) {
	s := t.Summary
	s.Failures = slices.Compact(slices.Sorted(maps.Values(t.unanswered)))
	if recording == nil {
		return s, nil
	}
	var unused, others []string
	for _, key := range recording.Keys() {
		if t.used[key] {
			others = append(others, key.Hash)
		} else if key.Scope != tape.ListingScope {
			unused = append(unused, key.Hash)
		}
	}
	s.LeftOver = len(unused)
	for i := range s.Misses {
		if err := s.Misses[i].explain(recording, ignored, unused, others); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (m *Miss) explain(recording *rundata.Log, ignored mask.Ignored, unused, others []string) error {
	switch {
	case m.request.Path == toolbox.Path && toolbox.IsListing(m.request.Body):
		m.Reason = fmt.Sprintf("the recording does not say what the tool %q offers", m.request.Model)
		return nil
	case m.request.Model == toolbox.Functions && slices.Contains(unused, m.request.Hash):
		m.Reason = "other uses of functions came before this one when it was recorded"
		return nil
	case m.request.Path == toolbox.Path && slices.Contains(unused, m.request.Hash):
		m.Reason = fmt.Sprintf("the tool %q had had other uses before this one when it was recorded; if their order does not matter, declare it `stateless: true`", m.request.Model)
		return nil
	case slices.Contains(others, m.request.Hash):
		m.Reason = "the same request was made more often than it was recorded"
		return nil
	case len(unused) == 0:
		m.Reason = "the program made a call more than the recording has"
		return nil
	}
	nearest, err := recording.Nearest(m.request, unused)
	if err != nil {
		return fmt.Errorf("the recording is incomplete: %w", err)
	}
	nearest = dispatch.AsMatched(nearest, ignored)
	asked := dispatch.AsMatched(m.request, ignored)
	m.Reason = "it differs from the nearest recorded request"
	m.Differences = nearest.Diff(asked)
	if len(m.Differences) == 0 {
		m.Differences = []canon.Difference{{Path: "(the model's name)", Was: nearest.Model, Now: cmp.Or(m.request.Model, canon.Absent)}}
	}
	m.Masks = mask.Suggest(nearest.Body, asked.Body)
	return nil
}
