package harness

import (
	"cmp"
	"slices"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// earlier is what the journal of a resumed run holds. Its zero value is a new run's.
type earlier struct {
	journal     *rundata.Log
	answers     *tape.Reader
	retryErrors bool

	// ended forks stand. repeated ones are to run again, and leave the set, under
	// the runner's mutex, once they have.
	ended, repeated map[rundata.ForkID]bool
	// counted has the live answers that an ended fork accounts for.
	counted map[tape.Key]bool
	// failed has the hashes of the requests that a provider did not answer.
	failed  map[string]bool
	effects *effectWatch
	study   *sequenced
}

func newEarlier(retryErrors bool, study *sequenced) earlier {
	return earlier{
		retryErrors: retryErrors, ended: map[rundata.ForkID]bool{}, repeated: map[rundata.ForkID]bool{},
		counted: map[tape.Key]bool{}, failed: map[string]bool{}, effects: newEffectWatch(), study: study,
	}
}

// keep decides whether a journalled fork stands.
func (e earlier) keep(fork *rundata.Fork) bool {
	// A fork without steps has failed for want of its warm-up or setup.
	unanswered := len(fork.Steps) == 0 && isProvidersFault(fork.Failure)
	for _, call := range fork.Calls {
		if call.N == 0 && isProvidersFault(call.Outcome) {
			unanswered, e.failed[call.Hash] = true, true
		}
	}
	if fork.Status == runs.Stopped || fork.Status == runs.Error && (unanswered || e.retryErrors || fork.Phase != rundata.Main) {
		e.repeated[fork.ForkID] = true
		return false
	}
	e.ended[fork.ForkID] = true
	e.effects.see(fork)
	e.study.see(fork)
	for _, call := range fork.Calls {
		if call.Source == recorder.Live {
			e.counted[fork.Key(call)] = true
		}
	}
	return true
}

func isProvidersFault(failureType string) bool {
	return slices.Contains([]string{recorder.TransportFailed, recorder.Timeout, recorder.BackendFailed}, failureType)
}

// supersedes reports whether a fork that has just ended belongs in the results.
// A finished warm-up or setup is repeated only to get its state back.
func (r *runner) supersedes(id rundata.ForkID) bool {
	if r.earlier.journal == nil {
		return true
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.earlier.repeated, id)
	return !r.earlier.ended[id]
}

// keepUnrepeated puts back the forks that were to run again but did not get
// their turn, so that their errors and their spending stay in the results.
func (r *runner) keepUnrepeated(stopReason string) error {
	if len(r.earlier.repeated) == 0 {
		return nil
	}
	for _, id := range filter(r.earlier.journal.Forks(), func(id rundata.ForkID) bool { return r.earlier.repeated[id] }) {
		fork, err := r.earlier.journal.Fork(id)
		if err != nil {
			return err
		}
		if fork.Status == runs.Stopped {
			fork.Error = cmp.Or(stopReason, fork.Error)
		}
		for i, call := range fork.Calls {
			if call.N > 0 && call.Source != recorder.Recorded {
				fork.Calls[i].Source = r.recorder.Claim(fork.Key(call))
			}
		}
		if err := r.writer.AppendFork(fork); err != nil {
			return err
		}
	}
	return nil
}
