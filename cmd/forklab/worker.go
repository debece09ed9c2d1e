package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/harness/fleet"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func fleetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "temporal", Usage: "meet the fleet at the Temporal server `ADDRESS`, as HOST:PORT"},
		&cli.StringFlag{Name: "bucket", Usage: "pass the fleet's data through `URL`: s3://NAME[/PREFIX] or file:///PATH"},
		&cli.StringFlag{Name: "queue", Usage: "use the task queue `NAME`", DefaultText: "forklab"},
	}
}

func batchesFlag() cli.Flag {
	return countFlag("batches", "keep `N` batches in flight across a fleet", "256, or 4 if a model has a rate limit")
}

func chosenFleet(c *cli.Context) (fleet.Fleet, error) {
	f := fleet.Fleet{Temporal: c.String("temporal"), Bucket: c.String("bucket"), Queue: c.String("queue"), Lab: lab(c), Note: notef}
	if f.Temporal == "" || f.Bucket == "" {
		return f, errors.New("a fleet needs both --temporal ADDRESS and --bucket URL")
	}
	return f, nil
}

// startRun runs a scenario here, or on the fleet that the flags name.
func startRun(c *cli.Context, s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
	if !c.IsSet("temporal") && !c.IsSet("bucket") && !c.IsSet("queue") && !c.IsSet("batches") {
		warnOfLiveWarmup(s, o)
		return lab(c).Run(c.Context, s, o)
	}
	f, err := chosenFleet(c)
	if err != nil {
		return nil, err
	}
	if c.IsSet("jobs") {
		notef("note: --jobs has no effect on a fleet; give it to each worker")
	}
	return unlessLeft(f.Run(c.Context, s, o, c.Int("batches")))
}

// resumeRun goes on with a run wherever it was started.
func resumeRun(c *cli.Context, run *runs.Run, o harness.ResumeOptions) (*runs.Run, error) {
	f, err := fleet.Of(run)
	if err != nil {
		return nil, err
	}
	if f == nil || run.Totals.Done == run.Totals.Planned {
		return lab(c).Resume(c.Context, run, o)
	}
	f.Lab, f.Note = lab(c), notef
	return unlessLeft(f.Resume(c.Context, run, fleet.Options{ResumeOptions: o, Batches: c.Int("batches")}))
}

func unlessLeft(run *runs.Run, err error) (*runs.Run, error) {
	if errors.Is(err, fleet.ErrLeft) {
		notef("%v", err)
		return nil, unfinished
	}
	return run, err
}

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "worker", Usage: "run batches of forks for a fleet, until interrupted",
		Flags: append(fleetFlags(), jobsFlag(),
			&cli.StringFlag{Name: "dir", Value: ".", Usage: "run a scenario's agent and scorers in `DIR`", TakesFile: true},
		),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			f, err := chosenFleet(c)
			if err != nil {
				return err
			}
			return f.Work(c.Context, c.String("dir"), c.Int("jobs"))
		},
	}
}
