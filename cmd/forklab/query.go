package main

import (
	"errors"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/reports"
	"github.com/forklab/forklab/runs"
)

func queryCommand() *cli.Command {
	return &cli.Command{
		Name: "query", Usage: "run SQL over the tables and views of runs", ArgsUsage: "SQL",
		Flags: []cli.Flag{
			runFlag(), &cli.BoolFlag{Name: "all", Usage: "use every run in the store"},
			choiceFlag("format", "write as `FORMAT`", "table", "csv", "json"), outputFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			chosen, err := chosenRuns(c)
			if err != nil {
				return err
			}
			db, err := analysis.Open(c.Context, chosen...)
			if err != nil {
				return err
			}
			defer db.Close()
			return output(c, func(out io.Writer, style reports.Style) error {
				return reports.Query(c.Context, out, db, c.Args().First(), style)
			})
		},
	}
}

func chosenRuns(c *cli.Context) (chosen []*runs.Run, err error) {
	if !c.Bool("all") {
		run, err := lab(c).Store.Find(c.String("run"))
		if chosen = append(chosen, run); err != nil {
			return nil, err
		}
	} else if c.IsSet("run") {
		return nil, errors.New("--all and --run exclude each other; give one")
	} else {
		for run, err := range lab(c).Store.All() {
			if chosen = append(chosen, run); err != nil {
				return nil, err
			}
		}
		slices.Reverse(chosen)
	}
	for _, run := range chosen {
		if run.Status != runs.Done {
			notef("note: the run %s is %s, so its results are partial", run.ID, run.Status)
		}
	}
	return chosen, nil
}
