package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "finish a run that was stopped or killed, paying for no answer twice", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			jobsFlag(), batchesFlag(), formatFlag(), minPassFlag(),
			&cli.BoolFlag{Name: "retry-errors", Usage: "repeat every failed fork, not just those that a provider left without an answer"},
			&cli.Float64Flag{Name: "max-cost", Usage: "set limits.cost to `USD` for the whole run", DefaultText: "the run's"},
			&cli.IntFlag{Name: "max-calls", Usage: "set limits.calls to `N` for the whole run", DefaultText: "the run's"},
		},
		Action: resume,
	}
}

func resume(c *cli.Context) error {
	settings, err := resumeOptions(c)
	if err != nil {
		return err
	}
	earlier, err := runArgument(c)
	if err != nil {
		return err
	}
	rebuilt, err := rundata.Repair(earlier)
	switch {
	case err != nil:
		return err
	case rebuilt != nil:
		notef("rebuilt %s from the journal", strings.Join(rebuilt, ", "))
	case earlier.Totals.Done == earlier.Totals.Planned:
		notef("note: every fork of the run %s had finished already", earlier.ID)
	}
	run, err := withProgress(c, earlier.Name, func(o harness.Options) (*runs.Run, error) {
		settings.Jobs, settings.Progress = o.Jobs, o.Progress
		return resumeRun(c, earlier, settings)
	})
	if err != nil {
		return err
	}
	if run.Recording != "" && earlier.Totals.Done < earlier.Totals.Planned {
		notef("recorded %d of %d forks in %s", run.Totals.Done, run.Totals.Planned, run.Recording)
	}
	if err := printReport(c, run); err != nil {
		return err
	}
	if run.Totals.Errored > 0 && !settings.RetryErrors {
		notef("note: `forklab resume %s --retry-errors` repeats the forks that failed", run.ID)
	}
	if run.Command == "check" || run.Command == "replay" {
		return cmp.Or(passGate(c, run), labelGate(c, run))
	}
	if run.Command == "record" && run.Status == runs.Done {
		exact, err := repeats(c, run.Path, run, func(scratch harness.Lab, offline harness.Options) (*runs.Run, error) {
			return scratch.Replay(c.Context, run, offline)
		})
		if err != nil || !exact {
			return cmp.Or[error](err, gateFailed)
		}
	}
	return cmp.Or(passGate(c, run), completion(run))
}

func resumeOptions(c *cli.Context) (harness.ResumeOptions, error) {
	o := harness.ResumeOptions{RetryErrors: c.Bool("retry-errors")}
	if cost := c.Float64("max-cost"); !(cost >= 0) || math.IsInf(cost, 0) {
		return o, fmt.Errorf("--max-cost is %v; use an amount of dollars, such as 2.50", cost)
	} else if c.IsSet("max-cost") {
		o.MaxCost = &cost
	}
	if calls := c.Int("max-calls"); calls < 0 {
		return o, fmt.Errorf("--max-calls is %d; use 0 or more", calls)
	} else if c.IsSet("max-calls") {
		o.MaxCalls = &calls
	}
	return o, nil
}
