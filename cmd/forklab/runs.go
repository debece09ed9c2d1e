package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/runs"
)

func runsCommand() *cli.Command {
	return &cli.Command{
		Name: "runs", Usage: "list the runs in the store, newest first",
		Flags: []cli.Flag{formatFlag(), countFlag("limit", "list only the newest `N`", "all")},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			var listed []*runs.Run
			for run, err := range lab(c).Store.All() {
				if err != nil {
					notef("warning: %v", err)
					continue
				}
				// A manifest's scenario can be large, and the list does not show it.
				run.Scenario = nil
				if listed = append(listed, run); len(listed) == c.Int("limit") {
					break
				}
			}
			return output(c, func(out io.Writer, style present.Style) error { return present.List(out, listed, style) })
		},
	}
}
