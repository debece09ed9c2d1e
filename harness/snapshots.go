package harness

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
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
	if mind, ok := f.mind.(outsider); ok {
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
		file := r.plan.snapshotFile(f.record.Phase, v.Name, f.record.Case, f.record.Trial)
		if _, err := r.saveSnapshot(path.Join(name, file), f.state, f.now); err != nil {
			return err
		}
		if r.writer.Totals.Planned == 1 && !r.plan.filtered && (r.command == "run" || r.command == "record") {
			return r.storeSnapshot(ctx, f, name)
		}
	}
	return nil
}

// snapshotFile joins a fork's names with dots. Where that could be read as another fork, the dots in them are escaped.
func (p *plan) snapshotFile(phase, variant, caseID string, trial int) string {
	names := []string{fileName(variant), fileName(caseID)}
	if p.readsAsAnother(phase, variant, caseID) {
		for i, name := range names {
			names[i] = strings.ReplaceAll(name, ".", "%2E")
		}
	}
	if phase != rundata.Main {
		names = slices.Insert(names, 0, phase)
	}
	return fmt.Sprintf("%s.%d%s", strings.Join(names, "."), trial, snapshotExtension)
}

// readsAsAnother leaves the plain name to the longer variant, and to a setup or a warm-up.
func (p *plan) readsAsAnother(phase, variant, caseID string) bool {
	joined := variant + "." + caseID
	first, _, _ := strings.Cut(joined, ".")
	if phase == rundata.Main && (first == rundata.Setup && p.Setup != nil || first == rundata.Warmup && p.Warmup != nil) {
		return true
	}
	return slices.ContainsFunc(p.Variants, func(other scenarios.Variant) bool {
		rest, isStart := strings.CutPrefix(joined, other.Name+".")
		// A shard cannot tell which cases the others have.
		return isStart && len(other.Name) > len(variant) && (p.filtered || p.hasCase(rest) || p.setupIDs[rest])
	})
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
