package main

import (
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name: "record", Usage: "run scenarios, write each one's recording beside it, and replay that once", ArgsUsage: "PATH…",
		Flags: append(append(planFlags(), spendingFlags()...), formatFlag()),
		Action: func(c *cli.Context) error {
			all, err := loadAll(c)
			if err != nil {
				return err
			}
			if c.Bool("dry-run") {
				return dryRun(c, all)
			}
			done, err := runAll(c, all, func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
				run, err := lab(c).Record(c.Context, s, o)
				if err == nil {
					notef("recorded %d of %d forks in %s", run.Totals.Done, run.Totals.Planned, s.Recording)
				}
				return run, err
			})
			if err != nil {
				return err
			}
			verdict := completion(done...)
			for i, run := range done {
				if exact, err := replaysExactly(c, all[i], run); err != nil {
					return err
				} else if !exact {
					verdict = gateFailed
				}
			}
			return verdict
		},
	}
}
