package main

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
)

func exportMindCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write a mind as an archive, with no secret in it", ArgsUsage: "NAME", Flags: []cli.Flag{outputFlag()}, Action: exportStored("mind:"),
	}
}

func exportStored(prefix string) cli.ActionFunc {
	return withArgs(1, 1, func(c *cli.Context, s stored.Keeper) error {
		archive, err := s.Export(prefix + c.Args().First())
		if len(archive) > stored.MaxArchiveSize {
			notef("warning: the archive is past the usual limit of 32 MiB; import it with --max-size %dMiB", len(archive)>>20+1)
		}
		return printResult(c, verbatim, archive, err)
	})
}

func verbatim(out io.Writer, data []byte, _ present.Style) error {
	_, err := out.Write(data)
	return err
}

func importMindCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "store the mind in an archive, forklab's or Noema's", ArgsUsage: "FILE", Action: withArgs(1, 1, named(importMind)),
		Flags: append(mindFlags(), nameFlag("mind"), &cli.StringFlag{Name: "max-size", Value: "32MiB", Usage: "refuse a file larger than `SIZE`"}),
	}
}

func importMind(c *cli.Context, s stored.Keeper) error {
	const largest = 1 << 30
	size, err := humanize.ParseBytes(c.String("max-size"))
	// A bare number could as well mean MiB as bytes.
	if _, notBare := strconv.Atoi(c.String("max-size")); err != nil || size == 0 || size > largest || notBare == nil && size <= largest>>20 {
		return fmt.Errorf("--max-size is %q; write a size with its unit, such as 64MiB, up to 1GiB", c.String("max-size"))
	}
	file, err := os.Open(c.Args().First())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	m, err := s.Import(c.Context, file, c.String("name"), mindOptions(c), int64(size))
	return announce("imported", m, err)
}
