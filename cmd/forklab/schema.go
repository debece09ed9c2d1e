package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/scenarios"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Usage: "print the JSON Schema of scenarios, for editors",
		Flags: []cli.Flag{outputFlag()},
		Action: func(c *cli.Context) error {
			return output(c, func(out io.Writer, _ present.Style) error {
				_, err := io.WriteString(out, scenarios.Schema())
				return err
			})
		},
	}
}
