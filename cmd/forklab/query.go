package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
)

func allRunsFlag() cli.Flag {
	return &cli.BoolFlag{Name: "all", Usage: "use every run in the store"}
}

func queryCommand() *cli.Command {
	return &cli.Command{
		Name: "query", Usage: "run SQL over the tables and views of runs; with no SQL, open a prompt", ArgsUsage: "[SQL]",
		Flags: []cli.Flag{runFlag(), allRunsFlag(), choiceFlag("format", "write as `FORMAT`", "table", "csv", "json", "parquet"), outputFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			format := formatFor(c, "csv", "json", "parquet")
			switch {
			case !c.Args().Present() && (format == "parquet" || c.IsSet("output")):
				return errors.New("a file holds the result of one query; give the SQL as an argument")
			case format == "parquet" && !c.IsSet("output") && terminal.Is(os.Stdout):
				return errors.New("parquet is not text; add -o FILE")
			}
			db, _, err := openRuns(c, c.String("run"))
			if err != nil {
				return err
			}
			defer db.Close()
			if !c.Args().Present() {
				return runPrompt(c.Context, db, format)
			}
			return output(c, func(out io.Writer, _ present.Style) error {
				return present.Query(c.Context, out, db, c.Args().First(), present.Style{Format: format})
			})
		},
	}
}

// formatFor returns --format or, where that is left out, the one of formats that --output ends in.
func formatFor(c *cli.Context, formats ...string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(c.String("output")), "."))
	if !c.IsSet("format") && slices.Contains(formats, extension) {
		return extension
	}
	return c.String("format")
}

// openRuns opens the run that ref names, or with --all every run.
func openRuns(c *cli.Context, ref string) (db *analysis.DB, chosen []*runs.Run, err error) {
	switch {
	case !c.Bool("all"):
		run, err := lab(c).Store.Find(ref)
		if chosen = append(chosen, run); err != nil {
			return nil, nil, err
		}
	case ref != "":
		return nil, nil, errors.New("--all and a run exclude each other; give one")
	default:
		for run, err := range lab(c).Store.All() {
			if chosen = append(chosen, run); err != nil {
				return nil, nil, err
			}
		}
		slices.Reverse(chosen)
	}
	for _, run := range chosen {
		if run.Status != runs.Done {
			notef("note: the run %s is %s, so its results are partial", run.ID, run.Status)
		}
	}
	db, err = analysis.Open(c.Context, chosen...)
	return db, chosen, err
}
