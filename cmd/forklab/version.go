package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/base/build"
)

func versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "name this build",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			fmt.Println("forklab", build.Name())
			return nil
		},
	}
}
