package harness

import (
	"context"
	"os"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Estimate is what a run would do.
type Estimate struct {
	Scenario string
	Variants int
	Cases    int
	Trials   int
	Forks    int
	// CutShort forks could not go on with stand-in replies, so their later calls are not counted.
	CutShort int
	Models   []recorder.Forecast
}

// Estimate steps through what Run would do, with a stand-in for each reply that
// would have to be paid for. It calls no model and stores nothing.
func (l Lab) Estimate(ctx context.Context, s *scenarios.Scenario, options Options) (*Estimate, error) {
	j, err := newJob("run", s, options)
	defer j.close()
	if err != nil {
		return nil, err
	}
	if l.Store.Dir, err = os.MkdirTemp("", "forklab-dry-run-"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(l.Store.Dir) }()
	j.repeats = j.reference
	j.reference = nil
	j.rehearsal = &dispatch.Rehearsal{}
	run, err := l.execute(ctx, s, j)
	if err != nil {
		return nil, err
	}
	if run.Status == runs.Stopped && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &Estimate{
		Scenario: s.Name, Variants: len(run.Plan.Variants), Cases: run.Plan.Cases, Trials: run.Plan.Trials,
		Forks: run.Totals.Planned, CutShort: run.Totals.Planned - run.Totals.Done, Models: j.rehearsal.Forecasts(),
	}, nil
}
