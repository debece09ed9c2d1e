package dispatch

import (
	"context"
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
		if !answer.Live || !key.IsModels() {
			continue
		}
		r.payer.budget.calls++
		r.payer.budget.spent += answer.Charged
		if !r.options.Counted[key] {
			r.unclaimed[key] = answer.Charged
		}
	}
	return r.payer.budget.load()
}

// recallEarlier is recall from the run's own journal.
func (r *Recorder) recallEarlier(ctx context.Context, p *prepared, key, own tape.Key) (Result, bool, error) {
	if r.options.Earlier == nil {
		return Result{}, false, nil
	}
	answer, ok, err := r.options.Earlier.Answer(key)
	if ok && answer.Status == tape.Intended && !r.options.RepeatDoubtful {
		return Result{}, false, inDoubt(p)
	}
	if !ok || answer.IsPlaceholder() || !p.admits(ctx, answer, answer.Live) {
		return Result{}, false, err
	}
	reply, failure := interpret(p, answer)
	if failure != nil {
		return Result{}, false, failure
	}
	result := Result{Answer: answer, Reply: reply, Source: recorder.Recorded}
	switch {
	case answer.Live && answer.Key == own:
		result.Source = r.Claim(own)
	case answer.Live || answer.Shared:
		result.Source = recorder.Shared
	}
	return result, true, nil
}

// Claim returns the source of an earlier live answer for a fork that uses it:
// Live for the first, Shared for the rest. So a resumed run counts each once.
func (r *Recorder) Claim(key tape.Key) string {
	if !key.IsModels() {
		return recorder.Live
	}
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
