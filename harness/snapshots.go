package harness

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
)

// restart takes the state through its stored form, so that whatever a mind fails to save is lost.
func (f *fork) restart(ctx context.Context) error {
	if err := f.freeze(ctx); err != nil {
		return err
	}
	kind := f.class.scenario.Kind
	snapshot, err := minds.NewSnapshot(kind.Spec().Name, f.now, f.state)
	if err != nil {
		return err
	}
	if mind, ok := f.mind.(program); ok {
		f.keepStderr()
		mind.Kill()
	}
	if err := f.close(); err != nil {
		return err
	}
	f.state, err = kind.Load(snapshot)
	return err
}

func (f *fork) takeSnapshot(ctx context.Context, name string) error {
	if f.saveSnapshot == nil {
		return nil
	}
	if err := f.freeze(ctx); err != nil {
		return err
	}
	return f.saveSnapshot(ctx, f, name)
}

// keepSnapshot saves a fork's state in the run's folder, once for each member. A run
// of one fork also stores it by name, for other scenarios to start from.
func (r *runner) keepSnapshot(ctx context.Context, f *fork, name string) error {
	for _, v := range f.members {
		file := fmt.Sprintf("%s.%s.%d%s", fileName(v.Name), fileName(f.record.Case), f.record.Trial, snapshotExtension)
		if f.record.Phase != rundata.Main {
			file = f.record.Phase + "." + file
		}
		if _, err := r.saveSnapshot(path.Join(name, file), f.state, f.now); err != nil {
			return err
		}
		if r.writer.Totals.Planned == 1 && !r.plan.filtered && (r.command == "run" || r.command == "record") {
			return r.storeSnapshot(ctx, f, name)
		}
	}
	return nil
}

// fileName makes any name safe to use as part of one.
func fileName(name string) string {
	const maxLength = 80
	escaped := url.QueryEscape(name)
	if len(escaped) > maxLength {
		return escaped[:maxLength/2] + "-" + canon.Digest(name)
	}
	return escaped
}

func (r *runner) saveSnapshot(name string, state minds.State, now time.Time) (*minds.Snapshot, error) {
	snapshot, err := minds.NewSnapshot(r.plan.Kind.Spec().Name, now, state)
	if err != nil {
		return nil, err
	}
	data, err := plainJSON(snapshot)
	if err != nil {
		return nil, err
	}
	if err = r.writer.WriteFile(path.Join("snapshots", name), data); err != nil {
		r.fail(err)
	}
	return snapshot, err
}
