package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
)

// maxExplained keeps a changed system prompt from printing a thousand misses.
const maxExplained = 3

// Summary says what became of a program's calls.
type Summary struct {
	Live, Recorded, Missed int
	// Masked counts the recorded answers that were found under a mask.
	Masked int
	// LeftOver counts the recorded answers that were not asked for and remain, and Pruned those dropped.
	LeftOver, Pruned int
	// Misses explain the first few.
	Misses []Miss
	// Failures are of live calls that never got an answer, and Refusals of requests that are not served.
	Failures, Refusals []string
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
	refusals   map[string]bool
}

func newTally() tally {
	return tally{used: map[tape.Key]bool{}, unanswered: map[tape.Key]string{}, refusals: map[string]bool{}}
}

func (t *tally) note(result dispatch.Result, err error, givenUp bool) {
	t.calls++
	var failure *recorder.Failure
	switch {
	case errors.As(err, &failure) && failure.Type == recorder.Missed:
		if t.Missed++; t.Missed <= maxExplained {
			t.Misses = append(t.Misses, Miss{Call: t.calls, request: result.Request})
		}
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
	t.used[result.Key] = true
	delete(t.unanswered, result.Key)
}

func (t *tally) summarise(recording *rundata.Log) (Summary, error) {
	s := t.Summary
	s.Failures, s.Refusals = slices.Compact(slices.Sorted(maps.Values(t.unanswered))), slices.Sorted(maps.Keys(t.refusals))
	if recording == nil {
		return s, nil
	}
	var unused, others []string
	for _, key := range recording.Keys() {
		if t.used[key] {
			others = append(others, key.Hash)
		} else {
			unused = append(unused, key.Hash)
		}
	}
	s.LeftOver = len(unused)
	for i := range s.Misses {
		if err := s.Misses[i].explain(recording, unused, others); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (m *Miss) explain(recording *rundata.Log, unused, others []string) error {
	switch {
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
	m.Reason, m.Differences = "it differs from the nearest recorded request", nearest.Diff(m.request)
	if len(m.Differences) == 0 {
		m.Differences = []canon.Difference{{Path: "(the model's name)", Was: nearest.Model, Now: cmp.Or(m.request.Model, canon.Absent)}}
	}
	m.Masks = mask.Suggest(nearest.Body, m.request.Body)
	return nil
}
