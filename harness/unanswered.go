package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// A call that got no answer in a run gets none in its replay, and that is no drift.

func (j *job) replaysOffline() bool {
	return j.command == "replay" && j.options.Calls == Recorded && j.reference != nil
}

// failedForks returns the journal of the run that is replayed, if it may hold a fork that failed.
func (j *job) failedForks() *rundata.Log {
	if !j.replaysOffline() || j.original != nil && j.original.Totals.Errored == 0 {
		return nil
	}
	return j.reference
}

// repeatFailures has the fork's calls fail where they did in the run that is replayed,
// even if another variant got an answer to the same request.
func (f *fork) repeatFailures() error {
	if f.failedForks == nil {
		return nil
	}
	id := f.record.ForkID
	if id.Phase != rundata.Warmup {
		id.Variant = f.members[0].Name
	}
	recorded, err := f.failedForks.Fork(id)
	f.calls.FailAt(failuresOf(recorded))
	return err
}

// failuresOf keys a failed fork's failures by the occurrence that would have come next.
func failuresOf(fork *rundata.Fork) map[tape.Key]recorder.Failure {
	if fork == nil || fork.Status != runs.Error {
		return nil
	}
	answered := map[tape.Key]int{}
	for _, call := range fork.Calls {
		if call.N > 0 {
			answered[tape.Key{Scope: call.Scope, Hash: call.Hash}]++
		}
	}
	failures := map[tape.Key]recorder.Failure{}
	for _, call := range fork.Calls {
		if call.N > 0 || slices.Contains([]string{"", recorder.Stopped, recorder.Missed}, call.Outcome) {
			continue
		}
		key := tape.Key{Scope: call.Scope, Hash: call.Hash}
		key.N = answered[key] + 1
		_, message, isQuoted := strings.Cut(fork.Error, call.Outcome+": ")
		if !isQuoted {
			message = "the call got no answer in the run that is replayed"
		}
		failures[key] = recorder.Failure{Type: call.Outcome, Message: message}
	}
	return failures
}

func isRepeatedFailure(call rundata.Call) bool {
	return call.N == 0 && call.Source == recorder.Recorded
}

func (r *runner) unansweredNotes() []string {
	forks := r.unansweredForks.Load()
	if forks == 0 {
		return nil
	}
	return []string{fmt.Sprintf("In %d of the forks, a call got no answer in the original run, and so gets none here. That is no drift. To mend it, resume the original run.", forks)}
}
