package main

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/scenarios/examples"
)

// agentStarter is not among the examples, since it comes with no recording.
//
//go:embed agent_starter/*.yaml agent_starter/*.csv agent_starter/repo/*.py agent_starter/tests/*/*.py
var agentStarter embed.FS

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a starter study", ArgsUsage: "[DIR]",
		Flags: []cli.Flag{choiceFlag("mind", "start from the study of a `KIND` of mind, which runs offline unless it is agent", "chat", "python", "agent")},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			dir := cmp.Or(c.Args().First(), ".")
			run := "forklab run " + terminal.Quote(dir)
			switch c.String("mind") {
			case "python":
				return writeStarter(dir, examples.PythonStarter(), "pip install -r "+terminal.Quote(filepath.Join(dir, "requirements.txt")), run)
			case "agent":
				starter, _ := fs.Sub(agentStarter, "agent_starter")
				const key = "export OPENAI_API_KEY=...  # or name other models in models.yaml"
				return writeStarter(dir, starter, program.InstallOf("codex"), "pip install pytest", key, "forklab record "+terminal.Quote(filepath.Join(dir, "mend.yaml")))
			}
			return writeStarter(dir, examples.Starter, run)
		},
	}
}

// writeStarter writes all of the files or, if one of them exists, none.
func writeStarter(dir string, starter fs.FS, commands ...string) error {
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
	for _, command := range commands {
		fmt.Println(" ", terminal.Line(command))
	}
	return nil
}
