package main

import (
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "say how two stored minds or snapshots differ", ArgsUsage: "A B", Flags: []cli.Flag{formatFlag(), outputFlag()},
		Action: withArgs(2, 2, func(c *cli.Context, s stored.Keeper) error {
			comparison, err := s.Compare(c.Context, c.Args().Get(0), c.Args().Get(1))
			return printResult(c, present.Comparison, comparison, err)
		}),
	}
}
