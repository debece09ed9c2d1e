package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/runs/reviews"
)

func importReviewsCommand() *cli.Command {
	return &cli.Command{
		Name: "reviews", Usage: "add people's verdicts to a run, and print its report", ArgsUsage: "FILE",
		Description: "The table has the columns variant, case_id, trial and passed, as `forklab review` writes it.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "run", Usage: "add them to `RUN`", DefaultText: "the one that the sheet names, or the latest"},
			&cli.BoolFlag{Name: "picked", Usage: "these forks were not chosen at random: count their agreement, and correct no score by them"},
			formatFlag(),
		},
		Action: importReviews,
	}
}

func importReviews(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	sheet, err := reviews.ReadSheet(c.Args().First())
	if err != nil {
		return err
	}
	run, err := lab(c).Store.Find(cmp.Or(c.String("run"), sheet.Run))
	if err != nil && !c.IsSet("run") && sheet.Run != "" {
		return fmt.Errorf("the sheet's column `run` names a run that is elsewhere, so give --run: %w", err)
	}
	if err != nil {
		return err
	}
	found, unfinished, err := sheet.Reviews(run)
	if err != nil {
		return err
	}
	changed, err := reviews.AddSheet(run, found, c.Bool("picked"))
	if err != nil {
		return err
	}
	notef("added to the run %s: %d reviewed, %d left empty", run.ID, len(found), sheet.Blank)
	if changed > 0 {
		notef("note: earlier verdicts that these overturn: %d", changed)
	}
	if unfinished > 0 {
		notef("warning: verdicts on forks that did not finish are left out: %d", unfinished)
	}
	return printReport(c, run)
}
