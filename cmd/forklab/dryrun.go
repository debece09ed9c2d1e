package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/scenarios"
)

// spendingFlags go with the commands that pay for calls.
func spendingFlags() []cli.Flag {
	return []cli.Flag{
		callsFlag(),
		reuseFlag(),
		&cli.BoolFlag{Name: "dry-run", Usage: "count forks and calls and estimate the cost, without calling a model"},
	}
}

func reuseFlag() cli.Flag {
	return &cli.StringFlag{Name: "reuse", Usage: "take the answers that `RUN` has, and pay only for the rest"}
}

func dryRun(c *cli.Context, all []*scenarios.Scenario) error {
	if c.IsSet("min-pass") {
		return errors.New("--dry-run scores nothing, so --min-pass could not fail; leave one of them out")
	}
	o := options(c)
	var err error
	if o.Reuse, err = reusedRun(c); err != nil {
		return err
	}
	for i, s := range all {
		estimate, err := lab(c).Estimate(c.Context, s, o)
		if err != nil {
			return err
		}
		plan := present.DryRun{
			Scenario: estimate.Scenario, Variants: estimate.Variants, Cases: estimate.Cases, Trials: estimate.Trials,
			Forks: estimate.Forks, CutShort: estimate.CutShort, MaxCost: s.Limits.Cost, MaxCalls: s.Limits.Calls,
		}
		for _, model := range estimate.Models {
			plan.Models = append(plan.Models, present.Forecast(model))
		}
		if i > 0 {
			fmt.Println()
		}
		if err := output(c, func(out io.Writer, style present.Style) error { return plan.Write(out, style) }); err != nil {
			return err
		}
	}
	return nil
}
