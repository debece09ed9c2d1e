package main

import (
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/scenarios"
)

func maskFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "mask", KeepSpace: true,
		Usage: "ignore `MASK` when matching requests: a JSON path such as $.user, or a regular expression; may be repeated",
		Action: func(_ *cli.Context, masks []string) error {
			_, err := mask.Compile(masks...)
			return err
		},
	}
}

// addMasks adds the masks of the command line to a scenario's own, which is nil if it did not load.
func addMasks(c *cli.Context, s *scenarios.Scenario) {
	for ; s != nil; s = s.Warmup {
		s.Masks = append(s.Masks, c.StringSlice("mask")...)
	}
}
