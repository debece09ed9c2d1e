package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write every table and view of a run as Parquet files or a DuckDB database, or each fork as an ATIF trajectory", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			allRunsFlag(), choiceFlag("format", "write as `FORMAT`", "parquet", "duckdb", "atif"),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to the folder or file at `PATH`", DefaultText: "the run's id", TakesFile: true},
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			db, chosen, err := openRuns(c, c.Args().First())
			if err != nil {
				return err
			}
			defer db.Close()
			format, name := formatFor(c, "duckdb"), filepath.Base(chosen[0].ID)
			if c.Bool("all") {
				name = "all-runs"
			}
			path := cmp.Or(c.String("output"), strings.TrimSuffix(name+"."+format, ".parquet"))
			if format == "atif" {
				err = present.ExportTrajectories(c.Context, chosen, path, c.Bool("all"))
			} else {
				err = present.Export(c.Context, db, format, path)
			}
			if err != nil {
				return err
			}
			notef("wrote %s", path)
			return nil
		},
	}
}
