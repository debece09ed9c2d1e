package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/analysis/glance"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func callsFlag() cli.Flag {
	return choiceFlag("calls", "answer calls from `SOURCE`", string(harness.Auto), string(harness.Live), string(harness.Recorded))
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "run scenarios and print their reports", ArgsUsage: "PATH…",
		Flags: append(slices.Concat(planFlags(), spendingFlags(), stoppingFlags(), clientFlags()), shardFlag(), formatFlag(), minPassFlag()),
		Action: func(c *cli.Context) error {
			all, err := loadAll(c)
			if err != nil {
				return err
			}
			if c.Bool("dry-run") {
				return dryRun(c, all)
			}
			done, err := runAll(c, all, func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
				run, err := startRun(c, s, o)
				// The report reads the run's files, and needs the memory of a large table.
				s.Cases = nil
				return run, err
			})
			if err != nil {
				return err
			}
			return cmp.Or(passGate(c, done...), completion(done...))
		},
	}
}

func minPassFlag() cli.Flag {
	return &cli.Float64Flag{
		Name: "min-pass", Usage: "exit 1 unless this `RATE` (0 to 1) of each variant's planned forks pass", DefaultText: "no gate",
		Action: func(_ *cli.Context, rate float64) error {
			if !(rate >= 0 && rate <= 1) {
				return fmt.Errorf("--min-pass is %v; use a rate from 0 to 1, such as 0.9", rate)
			}
			return nil
		},
	}
}

// passGate holds each variant to the rate, so that a good one cannot carry a bad one.
func passGate(c *cli.Context, done ...*runs.Run) (verdict error) {
	if !c.IsSet("min-pass") {
		return nil
	}
	for _, run := range done {
		if run.Plan.Sequence != nil {
			return errGateOnPart
		}
		rates, err := glance.Tallies(run)
		if err != nil {
			return err
		}
		for _, r := range rates {
			if rate := c.Float64("min-pass"); float64(r.Passed)/float64(r.Planned) < rate || r.Scored == 0 {
				notef("%s: %s passed %d of %d planned forks (%d scored), which does not meet --min-pass %v", run.Name, r.Variant, r.Passed, r.Planned, r.Scored, rate)
				verdict = gateFailed
			}
		}
	}
	return verdict
}
