package main

import "github.com/urfave/cli/v2"

func importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "bring in what other tools and people made",
		Subcommands: []*cli.Command{importResultsCommand(), importReviewsCommand()},
	}
}
