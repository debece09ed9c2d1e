package main

import "github.com/urfave/cli/v2"

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a run's report", ArgsUsage: "[RUN]",
		Flags: []cli.Flag{formatFlag(), outputFlag()},
		Action: func(c *cli.Context) error {
			run, err := runArgument(c)
			if err != nil {
				return err
			}
			return printReport(c, run)
		},
	}
}
