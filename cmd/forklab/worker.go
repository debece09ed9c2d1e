package main

import (
	"context"
	"errors"
	"slices"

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

// clientFlags go with the commands that can hand their forks to a fleet.
func clientFlags() []cli.Flag { return append(fleetFlags(), batchesFlag()) }

func namesFleet(c *cli.Context) bool {
	return slices.ContainsFunc(clientFlags(), func(f cli.Flag) bool { return c.IsSet(f.Names()[0]) })
}

// A verb is one command, as this machine and as a fleet carry it out.
type verb struct {
	here    func(harness.Lab, context.Context, *scenarios.Scenario, harness.Options) (*runs.Run, error)
	onFleet func(fleet.Fleet, context.Context, *scenarios.Scenario, harness.Options, int) (*runs.Run, error)
}

var (
	toRun    = verb{harness.Lab.Run, fleet.Fleet.Run}
	toRecord = verb{harness.Lab.Record, fleet.Fleet.Record}
	toCheck  = verb{harness.Lab.Check, fleet.Fleet.Check}
)

// start runs a scenario here, or on the fleet that the flags name.
func (v verb) start(c *cli.Context, s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
	if namesFleet(c) && c.IsSet("jobs") {
		notef("note: --jobs has no effect on a fleet; give it to each worker")
	}
	return unlessLeft(v.startIn(c, lab(c), s, o))
}

func (v verb) startIn(c *cli.Context, in harness.Lab, s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
	if !namesFleet(c) {
		return v.here(in, c.Context, s, o)
	}
	f, err := chosenFleet(c)
	if err != nil {
		return nil, err
	}
	f.Lab = in
	return v.onFleet(f, c.Context, s, o, c.Int("batches"))
}

func startRun(c *cli.Context, s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
	if !namesFleet(c) {
		warnOfLiveWarmup(s, o)
	}
	return toRun.start(c, s, o)
}

// warnOfUngathered speaks before the answers that only a fleet's bucket has are paid for again.
func warnOfUngathered(reused *runs.Run) {
	if f, _ := fleet.Of(reused); f != nil && !reused.Ended() {
		notef("warning: the run %s was left to its workers, so its answers are still in the bucket; to take them, stop this and run `forklab resume %[1]s` first", reused.ID)
	}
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
			&cli.StringFlag{Name: "dir", Value: ".", Usage: "look in `DIR` for a scenario's programs, their packages and .env", TakesFile: true},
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
