package main

import "github.com/urfave/cli/v2"

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a run's report", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			formatFlag(), outputFlag(),
			&cli.StringFlag{Name: "by", Usage: "split the scores by `COLUMN`: a column of the cases, or an axis of the matrix"},
			&cli.StringFlag{Name: "against", Usage: "compare with the earlier `RUN`, each variant with its namesake"},
		},
		Action: func(c *cli.Context) error {
			run, err := runArgument(c)
			if err != nil {
				return err
			}
			if c.IsSet("against") {
				return compareRuns(c, run)
			}
			return printReport(c, run)
		},
	}
}
