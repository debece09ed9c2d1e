package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/scenarios/examples"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a starter study that runs offline", ArgsUsage: "[DIR]",
		Flags: []cli.Flag{choiceFlag("mind", "start from the study of a `KIND` of mind", "chat", "python")},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			dir := cmp.Or(c.Args().First(), ".")
			if c.String("mind") == "python" {
				return writeStarter(dir, examples.PythonStarter(), "pip install -r "+terminal.Quote(filepath.Join(dir, "requirements.txt")))
			}
			return writeStarter(dir, examples.Starter)
		},
	}
}

// writeStarter writes all of the files or, if one of them exists, none.
func writeStarter(dir string, starter fs.FS, firstCommands ...string) error {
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
	fmt.Println("\nRun it:")
	for _, command := range append(firstCommands, "forklab run "+terminal.Quote(dir)) {
		fmt.Println(" ", terminal.Line(command))
	}
	return nil
}
