package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/reports/present"
)

func whyCommand() *cli.Command {
	return &cli.Command{
		Name: "why", Usage: "find the stimuli or settings that decide whether a case passes", ArgsUsage: "SCENARIO",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "variant", Usage: "explain the variant `NAME`", DefaultText: "the first"},
			&cli.StringFlag{Name: "case", Usage: "explain the case `ID`", DefaultText: "the first that fails"},
			&cli.StringFlag{Name: "against", Usage: "search the settings that differ from the variant `BASELINE`, not the stimuli"},
			countFlag("trials", "decide each candidate by `N` trials", "the scenario's, at most 5"),
			countFlag("confirm", "confirm what is found on `N` fresh trials", "10"),
			countFlag("max-candidates", "try at most `N` candidates", "by the number of stimuli or settings"),
			countFlag("max-calls", "make at most `N` live calls", "enough for those candidates"),
			callsFlag(), reuseFlag(), jobsFlag(), formatFlag(), outputFlag(),
		},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			if n := c.Int("confirm"); c.IsSet("confirm") && n < 6 {
				return fmt.Errorf("--confirm is %d, and fewer than 6 trials cannot confirm anything; use 6 or more", n)
			}
			s, err := lab(c).Load(c.Args().First())
			if err != nil {
				return err
			}
			reused, err := reusedRun(c)
			if err != nil {
				return err
			}
			finding, err := lab(c).Why(c.Context, s, causes.Question{
				Variant: c.String("variant"), Case: c.String("case"), Against: c.String("against"), Calls: c.String("calls"), Jobs: c.Int("jobs"),
				Trials: c.Int("trials"), FreshTrials: c.Int("confirm"), MaxCandidates: c.Int("max-candidates"), MaxCalls: c.Int("max-calls"),
				Reuse: reused, Offer: offerReuse(c, s.Path),
				Announce: func(b causes.Budget) {
					notef("budget: at most %d live calls (candidates: up to %d; trials of each: %d; fresh trials to confirm: %d)", b.LiveCalls, b.Candidates, b.Trials, b.FreshTrials)
				},
			})
			if err != nil {
				return err
			}
			if finding.LiveCalls > 0 && finding.Conclusion != causes.Confirmed {
				notef("note: the search's answers are kept; another takes them with `--reuse %s`", finding.Run)
			}
			err = output(c, func(out io.Writer, style present.Style) error { return present.Why(out, finding, style) })
			if err == nil && (finding.Conclusion == causes.Stopped || c.Err() != nil) {
				return unfinished
			}
			return err
		},
	}
}
