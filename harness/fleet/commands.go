package fleet

import (
	"cmp"
	"context"
	"errors"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const (
	runCommand   = "run"
	checkCommand = "check"
)

// Run submits a scenario, waits for the workers, and returns an ordinary local run.
func (f Fleet) Run(ctx context.Context, s *scenarios.Scenario, plan harness.Options, batches int) (*runs.Run, error) {
	return f.submit(ctx, f.Lab.Run, s, plan, batches)
}

// Record is Lab.Record with the forks run by the workers. The recording is written on this machine.
func (f Fleet) Record(ctx context.Context, s *scenarios.Scenario, plan harness.Options, batches int) (*runs.Run, error) {
	return f.submit(ctx, f.Lab.Record, s, plan, batches)
}

// Check is Lab.Check with the forks run by the workers, against this machine's recording.
func (f Fleet) Check(ctx context.Context, s *scenarios.Scenario, plan harness.Options, batches int) (*runs.Run, error) {
	plan.Calls = cmp.Or(plan.Calls, harness.Recorded)
	return f.spread(ctx, f.Lab.Check, s, plan, batches)
}

// Resume joins a run's workflow if that is still going, and else starts one for the
// batches that are left. A run made by Record goes on to write its recording.
func (f Fleet) Resume(ctx context.Context, run *runs.Run, options Options) (*runs.Run, error) {
	if options.AllowMixedCode {
		return nil, errors.New("a run on a fleet cannot mix code; give the workers the code that it began with, or start again")
	}
	return f.carry(ctx, options, func(ctx context.Context) (*runs.Run, error) {
		// A plain run needs nothing more of this machine, which may lack its kind of mind.
		if run.Command == runCommand {
			return remote.CarrierOf(ctx).GoOn(ctx, run)
		}
		return f.Lab.Resume(ctx, run, options.ResumeOptions)
	})
}

type command func(context.Context, *scenarios.Scenario, harness.Options) (*runs.Run, error)

func (f Fleet) submit(ctx context.Context, start command, s *scenarios.Scenario, plan harness.Options, batches int) (*runs.Run, error) {
	if s.Past != "" && plan.Calls != harness.Live {
		return nil, errors.New("the answers in a stored mind's history do not reach a fleet, which would pay for them again; run it on one machine")
	}
	return f.spread(ctx, start, s, plan, batches)
}

func (f Fleet) spread(ctx context.Context, start command, s *scenarios.Scenario, plan harness.Options, batches int) (*runs.Run, error) {
	if err := checkSpreadable(s, plan); err != nil {
		return nil, err
	}
	options := Options{harness.ResumeOptions{Progress: plan.Progress}, batches}
	return f.carry(ctx, options, func(ctx context.Context) (*runs.Run, error) { return start(ctx, s, plan) })
}

// carry calls the harness with a context in which it hands its forks to the workers.
func (f Fleet) carry(ctx context.Context, options Options, call func(context.Context) (*runs.Run, error)) (*runs.Run, error) {
	c, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	return call(remote.WithCarrier(ctx, carrier{f, c, options}))
}

func checkSpreadable(s *scenarios.Scenario, plan harness.Options) error {
	switch {
	case plan.Shard != (harness.Shard{}):
		return errors.New("a run on a fleet cannot be a shard; leave out --shard")
	case plan.UntilDecided:
		return checkRounds(s)
	}
	return nil
}
