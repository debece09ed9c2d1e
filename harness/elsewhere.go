package harness

import (
	"cmp"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Prepare makes the folder of a run without starting a fork, for Resume or
// another machine to carry out.
func (l Lab) Prepare(s *scenarios.Scenario, options Options) (*runs.Run, error) {
	j, err := newJob("run", s, options)
	defer j.close()
	if err != nil {
		return nil, err
	}
	p, err := newPlan(s, j.options)
	if err == nil {
		err = cmp.Or(checkBatches(p, j), p.sequence(j), checkPrices(p, j))
	}
	if err != nil {
		return nil, err
	}
	writer, err := l.create(p, j)
	if err != nil {
		return nil, err
	}
	return writer.Leave(nil)
}

// Gather ends a prepared run with the results that fill writes, in place of any
// that it had. Forks that are still missing count as stopped, for the given reason.
// A run that goes until it is decided may release its next round, which is then missing too.
func (l Lab) Gather(run *runs.Run, stopReason string, fill func(*rundata.Writer) error) (*runs.Run, error) {
	writer, err := rundata.Restart(run)
	if err != nil {
		return nil, err
	}
	err = fill(writer)
	if err == nil && run.Plan.Sequence != nil {
		err = l.advanceGathered(writer)
	}
	gathered, finishErr := writer.Finish(stopReason, l.judgeReproducibility)
	if err = cmp.Or(err, finishErr); err != nil {
		return nil, &BrokenError{run.ID, err}
	}
	return gathered, nil
}

func (l Lab) advanceGathered(w *rundata.Writer) error {
	s, err := l.restore(&w.Run)
	if err != nil {
		return err
	}
	defer closeKinds(s)
	p := &plan{Scenario: s}
	if err := p.resumeSequence(&w.Run); err != nil {
		return err
	}
	if err := rundata.EachFork(w, p.study.see); err != nil {
		return err
	}
	_, err = p.study.advance(w)
	return err
}
