package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "set two forks of a case side by side", ArgsUsage: "[VARIANT_A [VARIANT_B]]",
		Description: "With no variant it compares the first two, and with one it compares the baseline with that.",
		Flags: append(forkFlags("the first in which they part"),
			countFlag("other-trial", "take the second fork from trial `N`, as when a variant is compared with itself", "the same"),
		),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 2); err != nil {
				return err
			}
			run, err := namedRun(c, "")
			if err != nil {
				return err
			}
			a := rundata.ForkID{Phase: rundata.Main, Case: c.String("case"), Trial: c.Int("trial")}
			b := a
			if b.Variant, b.Trial = c.Args().Get(c.NArg()/2), c.Int("other-trial"); c.NArg() == 2 {
				a.Variant = c.Args().First()
			}
			return output(c, func(out io.Writer, style present.Style) error { return present.Diff(out, run, a, b, style) })
		},
	}
}
