package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/reports/present"
)

func blameCommand() *cli.Command {
	return &cli.Command{
		Name: "blame", Usage: "find the call at which a failed fork was lost", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "variant", Usage: "explain a fork of the variant `NAME`", DefaultText: "the first that failed"},
			&cli.StringFlag{Name: "case", Usage: "explain a fork of the case `ID`", DefaultText: "the first that failed"},
			countFlag("trial", "explain trial `N`", "the first that failed"),
			countFlag("max-calls", "make at most `N` live calls", "by the number of the fork's calls"),
			reuseFlag(), jobsFlag(), formatFlag(), outputFlag(),
		},
		Action: func(c *cli.Context) error {
			source, err := runToRepeat(c)
			if err != nil {
				return err
			}
			reused, err := reusedRun(c)
			if err != nil {
				return err
			}
			finding, err := lab(c).Blame(c.Context, source, blame.Question{
				Variant: c.String("variant"), Case: c.String("case"), Trial: c.Int("trial"), Jobs: c.Int("jobs"), MaxCalls: c.Int("max-calls"),
				Reuse: reused, Offer: offerReuse(c, source.ID),
				Announce: func(b blame.Budget) {
					notef("budget: at most %d live calls (trials to search: up to %d; fresh trials to confirm: up to %d)", b.LiveCalls, b.Trials, b.FreshTrials)
				},
			})
			if err != nil {
				return err
			}
			err = output(c, func(out io.Writer, style present.Style) error { return present.Blame(out, finding, style) })
			if err == nil && finding.Note != "" {
				return unfinished
			}
			return err
		},
	}
}
