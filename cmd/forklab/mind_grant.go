package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/runs/stored"
)

func grantCommand() *cli.Command {
	return &cli.Command{
		Name: "grant", Usage: "write a grant that lets one send change a mind's self", ArgsUsage: "NAME REQUEST", Action: withArgs(2, 2, grant),
		Description: "REQUEST is a map of create, settle and profile: a YAML or JSON file, or the map itself in braces.",
		Flags: []cli.Flag{
			outputFlag(),
			&cli.StringFlag{Name: "key", Aliases: []string{"idempotency-key"}, Usage: "bind it to the send with `KEY`", DefaultText: "the next send without one"},
			&cli.BoolFlag{Name: "wake", Usage: "bind it to the wake that the mind has asked for"},
		},
	}
}

func grant(c *cli.Context, s stored.Keeper) error {
	var problems problem.List
	var request *tree.Node
	if argument := c.Args().Get(1); strings.HasPrefix(argument, "{") {
		request = tree.ParseYAML([]byte(argument), "the request", &problems)
	} else {
		request = tree.ReadYAML(argument, &problems)
	}
	if err := problems.Err(); err != nil {
		return err
	}
	file, err := s.Grant(c.Args().First(), request.JSON(), c.String("key"), c.Bool("wake"))
	return printResult(c, verbatim, file, err)
}
