package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"
)

var errGateOnPart = errors.New("--min-pass holds each variant to a rate over all cases, and --until-decided stops before it has seen them; leave one of them out")

func stoppingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{
			Name: "until-decided", Usage: "take the cases in a seeded random order, and stop each variant once it is known to be better or worse than the first",
			Action: func(c *cli.Context, on bool) error {
				if on && c.IsSet("min-pass") {
					return errGateOnPart
				}
				return nil
			},
		},
		&cli.Float64Flag{
			Name: "margin", Usage: "with --until-decided, also stop a variant whose score is within `POINTS` (0 to 100) of the first's", DefaultText: "none",
			Action: func(_ *cli.Context, points float64) error {
				if !(points > 0 && points < 100) {
					return fmt.Errorf("--margin is %v; use percentage points between 0 and 100, such as 5", points)
				}
				return nil
			},
		},
	}
}
