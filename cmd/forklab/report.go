package main

import (
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/runs"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a run's report", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			choiceFlag("format", "write as `FORMAT`", "text", "markdown", "json", "html"), outputFlag(),
			&cli.StringFlag{Name: "template", Usage: "fill the SQL blocks of the Markdown `FILE` with their results", TakesFile: true},
			&cli.StringFlag{Name: "by", Usage: "split the scores by `COLUMN`: a column of the cases, or an axis of the matrix"},
			&cli.StringFlag{Name: "against", Usage: "compare with the earlier `RUN`, each variant with its namesake"},
		},
		Action: func(c *cli.Context) error {
			run, err := runArgument(c)
			if err != nil {
				return err
			}
			if err := c.Set("format", formatFor(c, "html")); err != nil {
				return err
			}
			switch {
			case c.IsSet("template"):
				return fillTemplate(c, run)
			case c.IsSet("against") && c.String("format") == "html":
				return errors.New("--against writes text, markdown or json; choose one with --format")
			case c.IsSet("against"):
				return compareRuns(c, run)
			}
			return printReport(c, run)
		},
	}
}

func fillTemplate(c *cli.Context, run *runs.Run) error {
	template, _ := os.Stat(c.String("template"))
	target, _ := os.Stat(c.String("output"))
	switch {
	case c.String("format") == "json":
		return errors.New("a template is written as markdown or html; choose one with --format")
	case c.IsSet("by") || c.IsSet("against"):
		return errors.New("a template's SQL says what it shows; leave out --by and --against")
	case os.SameFile(template, target):
		return errors.New("the result would replace the template; give -o another file")
	}
	db, _, err := openRuns(c, run.Dir)
	if err != nil {
		return err
	}
	defer db.Close()
	return output(c, func(out io.Writer, style present.Style) error {
		return present.Template(c.Context, out, db, c.String("template"), style)
	})
}
