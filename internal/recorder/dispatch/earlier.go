package dispatch

import (
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/recorder"
)

// loadEarlier charges the budget with what an interrupted run had paid for.
func (r *Recorder) loadEarlier() error {
	if r.options.Earlier == nil {
		return nil
	}
	r.unclaimed = map[tape.Key]float64{}
	for _, key := range r.options.Earlier.Keys() {
		answer, _, err := r.options.Earlier.Answer(key)
		if err != nil {
			return err
		}
		if !answer.Live {
			continue
		}
		r.upstream.budget.calls++
		if r.upstream.budget.spent += answer.Charged; !r.options.Counted[key] {
			r.unclaimed[key] = answer.Charged
		}
	}
	return r.upstream.budget.load()
}

// Claim returns the source of an earlier live answer for a fork that uses it:
// Live for the first, Shared for the rest. So a resumed run counts each once.
func (r *Recorder) Claim(key tape.Key) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if _, ok := r.unclaimed[key]; !ok {
		return recorder.Shared
	}
	delete(r.unclaimed, key)
	return recorder.Live
}

// Unclaimed totals the earlier live answers that no fork accounts for.
func (r *Recorder) Unclaimed() (calls int, cost float64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, charged := range r.unclaimed {
		cost += charged
	}
	return len(r.unclaimed), cost
}
