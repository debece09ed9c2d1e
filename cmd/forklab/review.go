package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/runs"
)

func reviewCommand() *cli.Command {
	return &cli.Command{
		Name: "review", Usage: "write a sheet of random cases for a person to grade, with one fork of each variant", ArgsUsage: "[RUN]",
		Description: "The sheet is .xlsx, .csv, .tsv or .jsonl, by its name. Fill in its column `passed`, and give it to `forklab import reviews`.",
		Flags:       []cli.Flag{countFlag("sample", "draw `N` cases", "100"), outputFlag(), runFlag()},
		Action: func(c *cli.Context) error {
			path := c.String("output")
			if err := errors.Join(wantArgs(c, 0, 1), present.CheckSheetName(path)); err != nil {
				return err
			}
			run, err := namedRun(c, c.Args().First())
			if err != nil {
				return err
			}
			if hasUnsavedVerdicts(path, lab(c).Store, run) {
				return fmt.Errorf("%s has verdicts that its run lacks; keep them with `forklab import reviews %s`, or give -o another file", path, terminal.Quote(path))
			}
			return writeSheet(c, run, path)
		},
	}
}

// hasUnsavedVerdicts keeps a person's work from being written over.
func hasUnsavedVerdicts(path string, store runs.Store, run *runs.Run) bool {
	sheet, _ := reviews.ReadSheet(path)
	if sheet == nil {
		return false
	}
	if earlier, err := store.Find(sheet.Run); err == nil && sheet.Run != "" {
		run = earlier
	}
	book, err := reviews.Read(run)
	if err != nil {
		return true
	}
	stored := book.ByFork()
	found, _, _ := sheet.Reviews(run)
	return slices.ContainsFunc(found, func(review reviews.Review) bool {
		_, isStored := stored[review.ID]
		return !isStored
	})
}

func writeSheet(c *cli.Context, run *runs.Run, path string) error {
	wanted := reviews.DefaultCases
	if c.IsSet("sample") {
		wanted = c.Int("sample")
	}
	sample, book, err := reviews.Draw(run, wanted)
	if err != nil {
		return err
	}
	sheet, err := present.NewReviewSheet(run, sample, book)
	if err != nil {
		return err
	}
	if err := output(c, func(out io.Writer, _ present.Style) error { return sheet.Write(out, path) }); err != nil {
		return err
	}
	if c.IsSet("sample") && sample.Cases < wanted {
		notef("note: the run has only %d to draw, so the sheet has them all", sample.Cases)
	}
	if !sheet.HasTranscripts {
		notef("note: the run has no transcripts; `import results` takes them from a table's columns `input` and `reply`")
	}
	if sheet.Shortened > 0 {
		notef("note: cells too long for a spreadsheet lack their middle (%d of them); a .jsonl sheet and `forklab serve` have them whole", sheet.Shortened)
	}
	if sheet.Reviewed > 0 {
		notef("note: rows marked in the column `reviewed` have a verdict already (%d of them), and may stay empty", sheet.Reviewed)
	}
	if path != "" {
		notef("wrote %s with a row for each fork, %d in all; put yes or no under `passed`, from the top, and run:\n  forklab import reviews %s", path, len(sample.Forks), terminal.Quote(path))
	}
	return nil
}
