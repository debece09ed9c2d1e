package main

import (
	"errors"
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
			&cli.BoolFlag{Name: "full", Usage: "print long arguments, results of tools and diffs of files whole"},
			&cli.BoolFlag{Name: "requests", Usage: "print each call's request and response"},
			&cli.StringFlag{Name: "folder", Usage: "also write the fork's final folder to `DIR`, which is new, by replaying it offline", TakesFile: true},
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
			if c.IsSet("folder") {
				if err := writeFolder(c, run, id); err != nil {
					return err
				}
			}
			detail := present.Detail{Events: c.Bool("events"), Requests: c.Bool("requests"), Full: c.Bool("full")}
			return output(c, func(out io.Writer, style present.Style) error { return present.Transcript(out, run, id, detail, style) })
		},
	}
}

func writeFolder(c *cli.Context, run *runs.Run, id rundata.ForkID) error {
	to := c.String("folder")
	if to == "" {
		return errors.New("--folder is empty; name a new folder")
	}
	id, err := present.FirstFork(run, id)
	if err != nil {
		return err
	}
	if err := lab(c).Stored().WriteFolder(c.Context, run, id, to); err != nil {
		return err
	}
	notef("wrote the final folder of variant %s, case %s, trial %d to %s", id.Variant, id.Case, id.Trial, to)
	return nil
}
