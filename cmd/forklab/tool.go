package main

import (
	"fmt"
	"net/url"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/recorder/toolbox"
)

func toolCommand() *cli.Command {
	return &cli.Command{
		Name: "tool", Usage: "offer a declared MCP tool on standard input and output, for a host that only starts commands", ArgsUsage: "URL",
		Action: offerTool,
	}
}

func offerTool(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	address := c.Args().First()
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" || parsed.Host == "" {
		return fmt.Errorf("%.200q is not a tool's address; pass the value of FORKLAB_TOOL_<NAME>, which an agent has under a scenario with `tools` or under `proxy --tools`", address)
	}
	if err := toolbox.Bridge(c.Context, address); err != nil {
		return fmt.Errorf("standard input is not MCP, which has one JSON-RPC message a line: %w", err)
	}
	return nil
}
