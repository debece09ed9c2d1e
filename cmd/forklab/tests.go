package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/cmd/forklab/internal/proxy"
)

// testsCommand is for the pytest plugin, which comes with this very build.
func testsCommand() *cli.Command {
	return &cli.Command{
		Name: "__tests", Hidden: true,
		Action: func(c *cli.Context) error { return proxy.ServeTests(c.Context, os.Stdin, os.Stdout) },
	}
}
