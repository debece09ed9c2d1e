package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/minds/child"
)

// prepareProxied readies the proxy's program. A sandbox has the working folder itself for its own.
func prepareProxied(ctx context.Context, c *cli.Context) (*child.Launch, error) {
	command := c.Args().Slice()
	if !c.Bool("sandbox") {
		return child.Direct{}.Prepare(ctx, command, "")
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir()
	if below, err := filepath.Rel(withoutLinks(dir), withoutLinks(home)); err == nil && filepath.IsLocal(below) {
		return nil, fmt.Errorf("--sandbox shows it all of %s, which holds your home folder; run it in the project's own folder", dir)
	}
	sandbox := child.Sandbox{ScenarioDir: dir, Workspace: dir}
	if dir != child.Workspace {
		// A virtual environment and an editable install know the folder by this path.
		sandbox.Read = []string{dir}
	}
	for _, folder := range []string{".", filepath.Dir(c.String("models")), filepath.Dir(c.String("tools"))} {
		keys := withoutLinks(absolute(filepath.Join(folder, ".env")))
		name, _ := filepath.Rel(withoutLinks(dir), keys)
		if info, err := os.Stat(keys); err == nil && info.Mode().IsRegular() && filepath.IsLocal(name) {
			sandbox.Emptied = append(sandbox.Emptied, filepath.Join(child.Workspace, name), filepath.Join(dir, name))
		}
	}
	return sandbox.Prepare(ctx, child.NameFiles(command, dir, dir), dir)
}

func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
