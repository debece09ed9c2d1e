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
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func labelFlags() []cli.Flag {
	return []cli.Flag{
		formatFlag(),
		&cli.BoolFlag{Name: "live", Usage: "make a live call where the recording has no answer"},
		&cli.StringSliceFlag{
			Name: "allow", Usage: "do not fail on `LABEL`: approximate or diverged; may be repeated",
			Action: func(_ *cli.Context, labels []string) error {
				for _, label := range labels {
					if label != runs.Approximate && label != runs.Diverged && label != runs.Exact {
						return fmt.Errorf("--allow is %q; use approximate or diverged", label)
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
		Flags: slices.Concat(planFlags(), labelFlags(), []cli.Flag{
			shardFlag(),
			&cli.StringFlag{Name: "against", Usage: "also compare scores with the recordings at `GIT_REF`, and exit 1 if a variant is worse"},
			&cli.StringFlag{Name: "junit", Usage: "write a JUnit report to `FILE`", TakesFile: true},
		}),
		Action: checkAll,
	}
}

func checkAll(c *cli.Context) error {
	if c.IsSet("against") && c.IsSet("shard") {
		return errors.New("--against tests all cases together, so it cannot take --shard; run it once without")
	}
	if c.IsSet("junit") && c.String("junit") == "" {
		return errors.New("--junit is empty; name a file")
	}
	all, err := loadAll(c)
	if err != nil {
		return err
	}
	if err := requireRecordings(all); err != nil {
		return err
	}
	noteUnchecked(c.Args().Slice(), all)
	var baselines []*rundata.Log
	// An empty ref, as from an unset variable in CI, must not pass for no ref.
	if c.IsSet("against") {
		if baselines, err = gitBaselines(c.Context, all, c.String("against")); err != nil {
			return err
		}
	}
	checks := make([]present.Checked, len(all))
	start := func(s *scenarios.Scenario, o harness.Options) (*runs.Run, error) {
		return lab(c).Check(c.Context, s, withLive(c, o))
	}
	done, err := runEach(c, all, start, func(i int, run *runs.Run) (err error) {
		if checks[i].Run = run; baselines == nil {
			return printReport(c, run)
		}
		checks[i].Regressions, err = printAgainst(c, run, present.Baseline{Name: c.String("against"), Log: baselines[i]})
		if err != nil {
			return err
		}
		return requireScores(c, run, baselines[i])
	})
	if err != nil {
		return err
	}
	if err := writeJUnit(c, checks); err != nil {
		return err
	}
	if slices.ContainsFunc(checks, func(checked present.Checked) bool { return len(checked.Regressions) > 0 }) {
		return gateFailed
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
