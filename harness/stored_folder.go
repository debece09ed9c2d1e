package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
)

// WriteFolder makes the folder to as a fork left its own. A run keeps only diffs, so the fork is replayed as in SaveFork.
func (s keeper) WriteFolder(ctx context.Context, run *runs.Run, id rundata.ForkID, to string) error {
	if id.Phase != rundata.Main {
		return stored.Errorf(stored.ErrBadInput, "only a fork of the main phase can be written out; leave out --phase")
	}
	return s.retracing(run, func(r *retracer) error {
		if mind := r.scenario.Mind; mind.Program == nil && mind.Command == nil {
			return stored.Errorf(stored.ErrBadInput, "the %s mind has no folder; only one with `run`, `agent` or `command` has", mind.Name)
		}
		if err := checkSandbox(r.scenario); err != nil {
			return err
		}
		// Even a link that leads nowhere is in the way.
		if _, err := os.Lstat(filepath.Clean(to)); err == nil {
			return stored.Errorf(stored.ErrConflict, "%s exists already; name a new folder", to)
		}
		r.keep = func(ctx context.Context, f *fork) error { return f.copyFolder(ctx, filepath.Clean(to)) }
		_, _, err := r.stateAt(ctx, stored.Moment{Variant: id.Variant, Case: id.Case, Trial: id.Trial}, run.ScenarioDir)
		if err != nil {
			return fmt.Errorf("%s is not written: %w", to, err)
		}
		return nil
	})
}

// copyFolder makes to only now, since it may lie in the folder that the fork began as a copy of.
func (f *fork) copyFolder(ctx context.Context, to string) error {
	own, err := f.folder(ctx)
	if err != nil {
		return err
	}
	dir, err := own.Dir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	if err := folder.Copy(dir, to, folder.IsTransient); err != nil {
		folder.Remove(to)
		return err
	}
	return nil
}
