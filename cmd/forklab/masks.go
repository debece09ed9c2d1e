package main

import (
	"slices"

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

func ignoreFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "ignore", Usage: "leave `WHAT` out when matching requests: tool_results or dates; may be repeated",
		Action: func(_ *cli.Context, names []string) error { return mask.Ignored(names).Check() },
	}
}

// addMasks adds --mask and --ignore to a scenario's own, which is nil if it did not load.
func addMasks(c *cli.Context, s *scenarios.Scenario) {
	for ; s != nil; s = s.Warmup {
		s.Masks = append(s.Masks, c.StringSlice("mask")...)
		s.Ignore = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Ignore, c.StringSlice("ignore")))))
	}
}
