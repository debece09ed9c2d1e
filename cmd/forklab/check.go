package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func labelFlags() []cli.Flag {
	return []cli.Flag{
		formatFlag(),
		&cli.BoolFlag{Name: "live", Usage: "make a live call where the recording has no answer"},
		&cli.StringSliceFlag{
			Name: "allow", Usage: "do not fail on `LABEL`: approximate, diverged or rescored; may be repeated",
			Action: func(_ *cli.Context, labels []string) error {
				for _, label := range labels {
					if !slices.Contains([]string{runs.Approximate, runs.Diverged, runs.Exact, present.Rescored}, label) {
						return fmt.Errorf("--allow is %q; use approximate, diverged or rescored", label)
					}
				}
				return nil
			},
		},
	}
}

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "replay scenarios against their recordings, offline, and label every step", ArgsUsage: "PATH…",
		Flags: slices.Concat(planFlags(), labelFlags(), []cli.Flag{shardFlag()}, againstFlags(), clientFlags(), []cli.Flag{
			&cli.StringFlag{Name: "junit", Usage: "write a JUnit report to `FILE`", TakesFile: true},
		}),
		OnUsageError: checkUsageError,
		Before:       startJUnit,
		Action: func(c *cli.Context) error {
			checks, err := checkAll(c)
			if err != nil {
				return errors.Join(err, failJUnit(c.String("junit"), err))
			}
			if err := writeJUnit(c, checks); err != nil {
				return err
			}
			return checkGate(c, checks)
		},
	}
}

func checkAll(c *cli.Context) ([]present.Checked, error) {
	if err := checkAgainstFlags(c); err != nil {
		return nil, err
	}
	all, err := loadAll(c)
	if err != nil {
		return nil, err
	}
	all = withoutRepeats(all)
	if err := requireRecordings(all); err != nil {
		return nil, err
	}
	noteUnchecked(c.Args().Slice(), all)
	// An empty ref, as from an unset variable in CI, must not pass for no ref.
	if c.IsSet("against") {
		return checkAgainst(c, all)
	}
	return checkEach(c, all, func(_ int, run *runs.Run) ([]present.Failure, error) { return nil, printReport(c, run) })
}

func withoutRepeats(all []*scenarios.Scenario) (distinct []*scenarios.Scenario) {
	seen := map[string]bool{}
	for _, s := range all {
		if path := absolute(s.Path); !seen[path] {
			seen[path] = true
			distinct = append(distinct, s)
		}
	}
	return distinct
}

// checkEach replays each scenario. report prints its run, and returns what fails it besides its labels.
func checkEach(c *cli.Context, all []*scenarios.Scenario, report func(i int, run *runs.Run) ([]present.Failure, error)) (checks []present.Checked, err error) {
	start := func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
		return toCheck.start(c, s, withLive(c, o))
	}
	_, err = runEach(c, all, start, func(i int, run *runs.Run) error {
		failures, err := report(i, run)
		checks = append(checks, present.Checked{Path: run.Path, Run: run, Failures: failures})
		return err
	})
	return checks, err
}

// checkGate gives a check's exit code.
func checkGate(c *cli.Context, checks []present.Checked) error {
	var done []*runs.Run
	for _, checked := range checks {
		if len(checked.Failures) > 0 {
			return gateFailed
		}
		if checked.Run != nil {
			done = append(done, checked.Run)
		}
	}
	return labelGate(c, done...)
}

func withLive(c *cli.Context, o harness.Options) harness.Options {
	if c.Bool("live") {
		o.Calls = harness.Auto
	}
	return o
}

func requireRecordings(all []*scenarios.Scenario) error {
	var missing []error
	for _, s := range all {
		if _, err := os.Stat(s.Recording); err != nil {
			missing = append(missing, fmt.Errorf("%s has no recording; make %s with `forklab record %s`", s.Path, s.Recording, s.Path))
		}
	}
	return errors.Join(missing...)
}

// noteUnchecked points out a recording whose scenario has left the folder, and so the gate.
func noteUnchecked(paths []string, all []*scenarios.Scenario) {
	for _, folder := range paths {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if strings.HasSuffix(strings.TrimSuffix(path, ".zst"), ".recording.jsonl") &&
				!slices.ContainsFunc(all, func(s *scenarios.Scenario) bool { return absolute(s.Recording) == absolute(path) }) {
				notef("warning: %s is not checked, because no scenario here uses it; restore its scenario, or delete it", path)
			}
		}
	}
}

// labelGate gives exit code 1 for any label that is not allowed, and that outranks 3.
func labelGate(c *cli.Context, done ...*runs.Run) error {
	allowed := append(c.StringSlice("allow"), runs.Exact, runs.NotRun, "")
	for _, run := range done {
		labels := []string{run.Totals.Label}
		// Allowing the worst label does not allow a milder one that it hides.
		if run.Totals.Label == runs.Diverged && slices.Contains(allowed, runs.Diverged) {
			var err error
			if labels, err = labelsOf(context.WithoutCancel(c.Context), run); err != nil {
				return err
			}
		}
		if run.Totals.Rescored > 0 {
			labels = append(labels, present.Rescored)
		}
		if slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(allowed, label) }) {
			return gateFailed
		}
	}
	return completion(done...)
}

func labelsOf(ctx context.Context, run *runs.Run) (labels []string, err error) {
	db, err := analysis.Open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := analysis.Select[struct{ Label string }](ctx, db, "SELECT label FROM labels")
	for _, row := range rows {
		labels = append(labels, row.Label)
	}
	return labels, err
}
