package harness

import (
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// mostOffered bounds the earlier runs whose journals are looked into.
const mostOffered = 5

// offer is the last source that a call asks before it goes live. It answers nothing, as there
// is no hidden cache, but tells once of an earlier run that holds what is about to be paid for.
type offer struct {
	tell func(earlier *runs.Run, answers int)

	mutex sync.Mutex
	// waiting are the runs whose journals are not open yet, newest first.
	waiting []*runs.Run
	holders []holder
}

type holder struct {
	run     *runs.Run
	journal *rundata.Log
	// inBatches counts those of its answers that a provider still holds.
	answers, inBatches int
}

// newOffer looks among the runs with one of some names. It returns nil if there is nothing to offer.
func (l Lab) newOffer(o Options, names ...string) *offer {
	if o.Offer == nil || o.Reuse != nil || o.Calls == Recorded {
		return nil
	}
	var earlier []*runs.Run
	for run, err := range l.Store.All() {
		if err != nil || !slices.Contains(names, run.Name) || run.Scenario == nil && !isSearch(run.Command) {
			continue
		}
		isFinished := run.Status == runs.Done
		isFree := run.Ended() && run.Totals.LiveCalls+run.Totals.InBatches == 0 && run.Reuse == "" && !isSearch(run.Command)
		// Who asks for live answers knows of the finished runs.
		if isFree || isFinished && o.Calls == Live {
			continue
		}
		earlier = append(earlier, run)
		if len(earlier) == mostOffered || isFinished && !run.Plan.Filtered && !isSearch(run.Command) {
			break
		}
	}
	if earlier == nil {
		return nil
	}
	return &offer{tell: o.Offer, waiting: earlier}
}

func (o *offer) Answer(key tape.Key) (tape.Answer, bool, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.openJournals()
	for _, h := range o.holders {
		if _, has, _ := h.journal.Answer(key); has || h.inBatches > 0 {
			o.tell(h.run, h.answers)
			o.close()
			break
		}
	}
	return tape.Answer{}, false, nil
}

// openJournals puts the fullest first. An offer is a hint only, so one that cannot be read counts as none.
func (o *offer) openJournals() {
	for _, run := range o.waiting {
		if journal, _, err := rundata.Salvage(run); err == nil {
			inBatches := dispatch.Uncollected(journal.Reader)
			answers := slices.DeleteFunc(journal.Keys(), func(key tape.Key) bool { return key.Scope == tape.BatchScope })
			o.holders = append(o.holders, holder{run, journal, len(answers) + inBatches, inBatches})
			slices.SortStableFunc(o.holders, func(a, b holder) int { return b.answers - a.answers })
		}
	}
	o.waiting = nil
}

// close is for when no call is being made. A nil offer has nothing open.
func (o *offer) close() {
	if o == nil {
		return
	}
	for _, h := range o.holders {
		h.journal.Close()
	}
	o.holders = nil
}
