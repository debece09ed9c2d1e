package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name: "record", Usage: "run scenarios, write each one's recording beside it, and replay that once", ArgsUsage: "PATH…",
		Flags: append(slices.Concat(planFlags(), spendingFlags(), stoppingFlags(), clientFlags()), formatFlag()),
		Action: func(c *cli.Context) error {
			all, err := loadAll(c)
			if err != nil {
				return err
			}
			if err := requireOwnRecordings(all); err != nil {
				return err
			}
			if c.Bool("dry-run") {
				return dryRun(c, all)
			}
			done, err := runAll(c, all, func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) { return startRecord(c, s, o) })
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

func startRecord(c *cli.Context, s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
	run, err := toRecord.start(c, s, o)
	if err != nil {
		return nil, err
	}
	notef("recorded %d of %d forks in %s", run.Totals.Done, run.Totals.Planned, s.Recording)
	if o.Calls == harness.Live && completion(run) != nil {
		notef("the other forks keep any entries that they had, and those may not fit the new answers; finish with `forklab resume %s`", run.ID)
	}
	return run, nil
}

// requireOwnRecordings keeps one scenario from dropping the answers that another has just paid for.
func requireOwnRecordings(all []*scenarios.Scenario) error {
	owners := map[string]*scenarios.Scenario{}
	for _, s := range all {
		recording := absolute(s.Recording)
		if owner := owners[recording]; owner != nil && absolute(owner.Path) != absolute(s.Path) {
			return fmt.Errorf("%s and %s would both be recorded in %s; give each its own `recording`", owner.Path, s.Path, s.Recording)
		}
		owners[recording] = s
	}
	return nil
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
