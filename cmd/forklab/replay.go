package main

import (
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
)

func replayCommand() *cli.Command {
	return &cli.Command{
		Name: "replay", Usage: "repeat a run from its folder alone, and label every step against it", ArgsUsage: "[RUN]",
		Flags: append(labelFlags(), jobsFlag()),
		Action: func(c *cli.Context) error {
			original, err := runArgument(c)
			if err != nil {
				return err
			}
			run, err := withProgress(c, original.Name, func(o harness.Options) (*runs.Run, error) {
				return lab(c).Replay(c.Context, original, withLive(c, o))
			})
			if err != nil {
				return err
			}
			if err := printReport(c, run); err != nil {
				return err
			}
			return labelGate(c, run)
		},
	}
}

// runArgument finds the run that a command's one optional argument names.
func runArgument(c *cli.Context) (*runs.Run, error) {
	if err := wantArgs(c, 0, 1); err != nil {
		return nil, err
	}
	return lab(c).Store.Find(c.Args().First())
}
