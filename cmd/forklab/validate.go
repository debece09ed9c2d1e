package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/terminal"
)

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Usage: "check scenarios without running them", ArgsUsage: "PATH…",
		Action: func(c *cli.Context) error {
			all, err := loadAll(c)
			if err != nil {
				return err
			}
			for _, s := range all {
				fmt.Printf("%s: ok (variants %d, cases %d, trials %d, forks %d)\n",
					terminal.Line(s.Path), len(s.Variants), len(s.Cases), s.Trials, len(s.Variants)*len(s.Cases)*s.Trials)
				for _, note := range s.Notes {
					fmt.Println("  " + terminal.Line(note))
				}
			}
			return nil
		},
	}
}
