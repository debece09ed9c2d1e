package main

import (
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/runs/results"
)

func importResultsCommand() *cli.Command {
	return &cli.Command{
		Name: "results", Usage: "make a run from a table of scores, Inspect's logs or promptfoo's output, and print its report", ArgsUsage: "FILE…",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "call the run `NAME`", DefaultText: "the task's or the file's name"},
			&cli.StringFlag{Name: "scorer", Usage: "of Inspect's scorers or promptfoo's metrics, read only `NAME`", DefaultText: "all"},
			formatFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, -1); err != nil {
				return err
			}
			run, err := results.Import(lab(c).Store, c.Args().Slice(), c.String("name"), c.String("scorer"))
			if err != nil {
				return err
			}
			return printReport(c, run)
		},
	}
}
