package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// forkFlags choose forks of a run.
func forkFlags(caseDefault string) []cli.Flag {
	return []cli.Flag{
		runFlag(),
		&cli.StringFlag{Name: "case", Usage: "use the case `ID`", DefaultText: caseDefault},
		countFlag("trial", "use trial `N`", caseDefault),
		formatFlag(), outputFlag(),
	}
}

// namedRun takes the run from an argument or from --run.
func namedRun(c *cli.Context, argument string) (*runs.Run, error) {
	if argument == "" {
		argument = c.String("run")
	}
	return lab(c).Store.Find(argument)
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "print one fork's transcript", ArgsUsage: "[RUN]",
		Flags: append(forkFlags("the first"),
			&cli.StringFlag{Name: "variant", Usage: "use the variant `NAME`", DefaultText: "the baseline"},
			choiceFlag("phase", "show the fork's `PHASE`", rundata.Main, rundata.Setup, rundata.Warmup),
			&cli.BoolFlag{Name: "events", Usage: "list each step's events"},
			&cli.BoolFlag{Name: "full", Usage: "print long arguments and results of tools whole"},
			&cli.BoolFlag{Name: "requests", Usage: "print each call's request and response"},
		),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			run, err := namedRun(c, c.Args().First())
			if err != nil {
				return err
			}
			id := rundata.ForkID{Phase: c.String("phase"), Variant: c.String("variant"), Case: c.String("case"), Trial: c.Int("trial")}
			detail := present.Detail{Events: c.Bool("events"), Requests: c.Bool("requests"), Full: c.Bool("full")}
			return output(c, func(out io.Writer, style present.Style) error { return present.Transcript(out, run, id, detail, style) })
		},
	}
}
