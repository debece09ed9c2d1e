package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/terminal"
	"github.com/forklab/forklab/scenarios/examples"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a starter study that runs offline", ArgsUsage: "[DIR]",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			return writeStarter(cmp.Or(c.Args().First(), "."), examples.Starter)
		},
	}
}

// writeStarter writes all of the files or, if one of them exists, none.
func writeStarter(dir string, starter fs.FS) error {
	entries, err := fs.ReadDir(starter, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(dir, entry.Name())); err == nil {
			return fmt.Errorf("%s exists already, so nothing was written; name another folder", filepath.Join(dir, entry.Name()))
		}
	}
	if err := os.CopyFS(dir, starter); err != nil {
		return err
	}
	for _, entry := range entries {
		fmt.Println("wrote", terminal.Line(filepath.Join(dir, entry.Name())))
	}
	fmt.Println("\nRun it:\n  forklab run", terminal.Line(terminal.Quote(dir)))
	return nil
}
