package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/scenarios"
)

// launcher is a kind of mind that starts programs.
type launcher interface {
	// Beside resolves a path that the scenario wrote.
	Beside(path string) string
	LauncherFor(workspace, home string) child.Launcher
	RunOnce(ctx context.Context, once child.Once) (child.Ending, error)
}

// checkSandbox refuses a run that cannot have its sandbox, before anything is stored.
func checkSandbox(s *scenarios.Scenario) error {
	if s.Mind.Sandbox != nil || s.Warmup != nil && s.Warmup.Mind.Sandbox != nil {
		return child.CheckSandbox()
	}
	return nil
}

// furnish tells a program which files its fork starts from.
func (f *fork) furnish() {
	mind, takesFiles := f.mind.(interface{ StartFrom(files string) })
	if kind, ok := f.class.scenario.Kind.(launcher); ok && takesFiles && f.script.Files != "" {
		mind.StartFrom(kind.Beside(f.script.Files))
	}
}

func (f *fork) folder(ctx context.Context) (grade.Folder, error) {
	mind, err := f.awake(ctx)
	if own, ok := mind.(grade.Folder); ok || err != nil {
		return own, err
	}
	return nil, errors.New("this mind has no folder")
}

// runInCopy runs a `run` expectation as the mind is run. The mind never sees what it adds or leaves.
func (f *fork) runInCopy(ctx context.Context, e scenarios.Expectation) (child.Ending, error) {
	own, err := f.folder(ctx)
	if err != nil {
		return child.Ending{}, err
	}
	dir, err := own.Dir()
	if err != nil {
		return child.Ending{}, err
	}
	kind := f.class.scenario.Kind.(launcher)
	copied, err := folder.Temporary()
	defer folder.Remove(copied)
	if err == nil {
		err = folder.Copy(dir, copied, folder.IsTransient)
	}
	if err == nil && e.Files != "" {
		err = folder.Copy(kind.Beside(e.Files), copied, folder.IsTransient)
	}
	var command []string
	if err := cmp.Or(err, json.Unmarshal(e.Data, &command)); err != nil {
		return child.Ending{}, err
	}
	command = child.NameFiles(command, kind.Beside("."), copied)
	ending, err := kind.RunOnce(ctx, child.Once{Command: command, Dir: copied, Bounded: copied, Launcher: kind.LauncherFor(copied, "")})
	return ending, cmp.Or(context.Cause(ctx), err)
}
