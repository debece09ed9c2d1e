package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

func againstFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "against", Usage: "also compare scores and passes with the recordings at `GIT_REF`, and exit 1 if any is worse"},
		&cli.Float64Flag{
			Name: "max-drop", Usage: "with --against, exit 1 if a score or pass rate fell by more than `POINTS` (0 to 100), significant or not", DefaultText: "no limit",
			Action: func(_ *cli.Context, points float64) error {
				if !(points >= 0 && points <= 100) {
					return fmt.Errorf("--max-drop is %v; use percentage points from 0 to 100, such as 5", points)
				}
				return nil
			},
		},
		&cli.BoolFlag{Name: "strict", Usage: "with --against, exit 1 if an expectation has changed, or anything that the ref has is gone"},
	}
}

func checkAgainstFlags(c *cli.Context) error {
	if c.IsSet("against") && c.IsSet("shard") {
		return errors.New("--against tests all cases together, so it cannot take --shard; run it once without")
	}
	if !c.IsSet("against") && (c.IsSet("max-drop") || c.Bool("strict")) {
		return errors.New("--max-drop and --strict compare with a git ref, and could not fail without one; add --against GIT_REF")
	}
	return nil
}

func demands(c *cli.Context) present.Demands {
	d := present.Demands{Strict: c.Bool("strict")}
	if c.IsSet("max-drop") {
		d.MaxDrop = new(c.Float64("max-drop"))
	}
	return d
}

// checkAgainst checks each scenario and compares it with the ref. The scenarios that only the ref has come last.
func checkAgainst(c *cli.Context, all []*scenarios.Scenario) ([]present.Checked, error) {
	past, err := openPast(c)
	if err != nil {
		return nil, err
	}
	defer past.close()
	gone, err := past.goneScenarios(c.Args().Slice(), all)
	if err != nil {
		return nil, err
	}
	baselines := make([]gate.Baseline, len(all))
	for i, s := range all {
		if baselines[i], err = past.baseline(s); err != nil {
			return nil, err
		}
	}
	failsAnyway := c.Bool("strict") && gone != nil
	if !failsAnyway && !slices.ContainsFunc(baselines, func(b gate.Baseline) bool { return b.Log != nil }) {
		for _, path := range gone {
			notef("warning: %s is gone since %s", path, past.Ref.Name)
		}
		return nil, fmt.Errorf("--against: %s has none of the recordings, such as %s, so there is nothing to compare; name a later commit, or leave --against out", past.Ref.Name, all[0].Recording)
	}
	scored := false
	checks, err := checkEach(c, all, func(i int, run *runs.Run) ([]present.Failure, error) {
		outcome, err := printAgainst(c, run, baselines[i])
		scored = scored || outcome.Scored
		return outcome.Failures, err
	})
	if err != nil {
		return nil, err
	}
	for _, path := range gone {
		fmt.Println()
		err := output(c, func(out io.Writer, style present.Style) error {
			outcome, err := present.Gone(out, path, past.Ref.Name, demands(c), style)
			checks = append(checks, present.Checked{Path: path, Failures: outcome.Failures})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if c.IsSet("max-drop") && !scored && checkGate(c, checks) == nil {
		return nil, fmt.Errorf("--max-drop could not fail, since nothing has a score both at %s and now; add expectations, or leave it out", past.Ref.Name)
	}
	return checks, nil
}

// printAgainst prints how a run differs from a baseline.
func printAgainst(c *cli.Context, run *runs.Run, baseline gate.Baseline) (outcome present.Outcome, err error) {
	err = output(c, func(out io.Writer, style present.Style) (err error) {
		outcome, err = present.Against(context.WithoutCancel(c.Context), out, run, baseline, demands(c), style)
		return err
	})
	return outcome, err
}

// compareRuns is `report RUN --against RUN`.
func compareRuns(c *cli.Context, run *runs.Run) error {
	earlier, err := lab(c).Store.Find(c.String("against"))
	if err != nil {
		return err
	}
	if earlier.ID == run.ID {
		return fmt.Errorf("--against names the run %s itself; `forklab runs` lists the others", run.ID)
	}
	journal, err := rundata.OpenJournal(earlier)
	if err != nil {
		return err
	}
	defer journal.Close()
	_, err = printAgainst(c, run, gate.Baseline{Name: earlier.ID, Log: journal, Run: earlier})
	return err
}
