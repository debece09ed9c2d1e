package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// storeSnapshot keeps what a `snapshot` stimulus took, in place of an earlier run's.
func (r *runner) storeSnapshot(ctx context.Context, f *fork, name string) error {
	setup := setupOf(f.class.scenario, *f.members[0], filepath.Dir(r.plan.Path))
	setup.Settings = f.class.scenario.Settings(*f.members[0], f.row, f.trial())
	frozen, err := f.freezeAfter(ctx, &stored.Frozen{Setup: setup})
	if err == nil {
		_, err = r.lab.keeper().PutSnapshot(name, stored.Origin{Run: r.writer.ID, Fork: f.describe()}, frozen, true)
	}
	return err
}

func (f *fork) describe() string {
	return fmt.Sprintf("variant %s, case %s, trial %d, step %d", f.members[0].Name, f.record.Case, f.record.Trial, f.lastStep())
}

// SaveFork stores a fork of a run as a snapshot. It gets the state back by
// replaying the fork offline, and refuses if any step comes out differently.
func (s keeper) SaveFork(ctx context.Context, run *runs.Run, at stored.Moment, name string) (stored.Snapshot, error) {
	var snapshot stored.Snapshot
	err := s.retracing(run, func(r *retracer) error {
		frozen, place, err := r.stateAt(ctx, at, run.ScenarioDir)
		if err == nil {
			snapshot, err = s.PutSnapshot(name, stored.Origin{Run: run.ID, Fork: place}, frozen, false)
		}
		return err
	})
	return snapshot, err
}

// ExportForks gives visit the archive of the mind that each fork left, got as
// in SaveFork, or the reason why there is none. It stores nothing.
func (s keeper) ExportForks(ctx context.Context, run *runs.Run, forks []rundata.ForkID, visit func(i int, archive []byte, err error)) error {
	return s.retracing(run, func(r *retracer) error {
		for i := 0; i < len(forks) && ctx.Err() == nil; i++ {
			var archive []byte
			frozen, _, err := r.stateAt(ctx, stored.Moment{Variant: forks[i].Variant, Case: forks[i].Case, Trial: forks[i].Trial}, run.ScenarioDir)
			if err == nil {
				archive, err = frozen.Archive(run.Name)
			}
			visit(i, archive, err)
		}
		return ctx.Err()
	})
}

// retracer plays a run's forks again, answered by its journal alone.
type retracer struct {
	scenario *scenarios.Scenario
	journal  *rundata.Log
	recorder *dispatch.Recorder
	tools    equipment
	// keep, if set, is done with the main fork in place of freezing it.
	keep func(context.Context, *fork) error
}

func (s keeper) retracing(run *runs.Run, use func(*retracer) error) error {
	scenario, err := s.lab.restore(run)
	if err != nil {
		return badInput(err)
	}
	defer closeKinds(scenario)
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return err
	}
	defer journal.Close()
	withholdKeys(scenario)
	calls, err := dispatch.New(dispatch.Options{Sources: []dispatch.Source{journal}, Offline: true})
	if err != nil {
		return err
	}
	defer calls.Close()
	return use(&retracer{scenario: scenario, journal: journal, recorder: calls, tools: equip(scenario, calls, run.ScenarioDir)})
}

func pick[T any](noun, name string, items []T, nameOf func(T) string) (item T, err error) {
	var names []string
	for _, item := range items {
		if names = append(names, nameOf(item)); nameOf(item) == name || name == "" && len(items) == 1 {
			return item, nil
		}
	}
	if name == "" {
		return item, stored.Errorf(stored.ErrBadInput, "the run has more than one %s; add --%s, and %s", noun, noun, problem.Choose("", names))
	}
	return item, stored.Errorf(stored.ErrNotFound, "the run has no %s %q; %s", noun, name, problem.Choose(name, names))
}

// stage is one fork on the way to a moment: the warm-up, the setup or the main one.
type stage struct {
	phase    string
	scenario *scenarios.Scenario
	variant  scenarios.Variant
	row      scenarios.Case
	trial    int
	after    *int
}

func stagesTo(s *scenarios.Scenario, at stored.Moment) (stages []stage, err error) {
	caseID := func(c scenarios.Case) string { return c.ID }
	v, noVariant := pick("variant", at.Variant, s.Variants, func(v scenarios.Variant) string { return v.Name })
	row, noCase := pick("case", at.Case, s.Cases, caseID)
	if err := cmp.Or(noVariant, noCase); err != nil {
		return nil, err
	}
	trial := cmp.Or(at.Trial, 1)
	if trial < 1 || trial > s.Trials {
		return nil, stored.Errorf(stored.ErrNotFound, "the run has no trial %d; use 1 to %d", trial, s.Trials)
	}
	if w := s.Warmup; w != nil {
		stages = append(stages, stage{rundata.Warmup, w, w.Variants[0], w.Cases[0], 1, nil})
	}
	if s.Setup != nil {
		setupRow, err := pick("setup row", s.Setup.RowOf(row), s.Setup.Cases, caseID)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{rundata.Setup, s, v, setupRow, trial, nil})
	}
	return append(stages, stage{rundata.Main, s, v, row, trial, at.After}), nil
}

func (r *retracer) stateAt(ctx context.Context, at stored.Moment, dir string) (frozen *stored.Frozen, place string, err error) {
	ctx = rules.With(ctx, rules.Of(r.journal.Header.Identity))
	s := r.scenario
	stages, err := stagesTo(s, at)
	if err != nil {
		return nil, "", err
	}
	frozen = &stored.Frozen{Snapshot: s.Snapshot}
	var tools toolbox.Kit
	for i, next := range stages {
		var roles map[string]string
		if i > 0 && stages[i-1].phase == rundata.Setup {
			roles = frozen.Setup.Roles
		}
		frozen.Setup = setupOf(next.scenario, next.variant, dir)
		frozen.Setup.Settings = next.scenario.Settings(next.variant, next.row, next.trial)
		if frozen, place, err = r.rehearse(ctx, next, frozen, roles, &tools); err != nil {
			return nil, "", err
		}
	}
	return frozen, place, nil
}

// rehearse plays a stage without judging it or storing anything. It goes on from tools, and leaves its own there.
func (r *retracer) rehearse(ctx context.Context, at stage, from *stored.Frozen, roles map[string]string, tools *toolbox.Kit) (_ *stored.Frozen, place string, err error) {
	f, err := loneFork(at.scenario, at.variant, at.phase, at.row, at.trial, from.Snapshot)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = f.close() }()
	f.changes.apply(from.Rows)
	if roles != nil {
		f.roles = roles
	}
	if at.phase != rundata.Warmup {
		f.record.Variant = at.variant.Name
	}
	f.tools = *tools
	if err := f.begin(r.recorder.Group(at.row.ID, at.trial), r.tools.of(at.phase), r.scenario.Snapshot); err != nil {
		return nil, "", err
	}
	*tools = f.tools
	if err := r.retrace(ctx, f, at.after); err != nil {
		return nil, "", err
	}
	if r.keep != nil && at.phase == rundata.Main {
		return nil, "", r.keep(ctx, f)
	}
	frozen, err := f.freezeAfter(ctx, from)
	return frozen, f.describe(), err
}

// retrace plays the script up to a step, and holds each step to the run's journal.
func (r *retracer) retrace(ctx context.Context, f *fork, after *int) error {
	recorded, err := r.journal.Fork(f.record.ForkID)
	if err != nil {
		return err
	}
	if recorded == nil {
		return stored.Errorf(stored.ErrNotFound, "that fork has not ended; `forklab resume` finishes the run")
	}
	if after != nil && *after != 0 && !slices.ContainsFunc(recorded.Steps, func(s rundata.Step) bool { return s.Step == *after }) {
		return stored.Errorf(stored.ErrNotFound, "that fork has no step %d; `forklab show` lists its steps", *after)
	}
	wantsFolder := r.keep != nil && recorded.Phase == rundata.Main
	// A fork that failed has left a folder too, which is worth a copy unless it may be of any size.
	mayFail := wantsFolder && recorded.Status == runs.Error
	if mayFail {
		after = new(0)
		for _, step := range recorded.Steps {
			if step.Digest != "" {
				after = &step.Step
			}
		}
	}
	_, err = f.playTo(ctx, *cmp.Or(after, new(theEnd)))
	if err != nil && (!mayFail || f.lastStep() != *after || errors.Is(err, folder.ErrOvergrown)) {
		if r.keep != nil {
			return stored.Errorf(stored.ErrConflict, "step %d of that fork does not finish (%w)", f.lastStep(), err)
		}
		return stored.Errorf(stored.ErrBadInput, "step %d of that fork does not finish (%w); save it at an earlier --step", f.lastStep(), err)
	}
	// A program's folder is all in its changed files, so it does not matter if it words its reply anew.
	replayed := rundata.Fork{State: f.changes.rows}
	if wantsFolder && r.scenario.Mind.Program != nil && maps.Equal(replayed.DigestsOfFiles(), recorded.DigestsOfFiles()) {
		return nil
	}
	digests := map[int]string{}
	for _, step := range recorded.Steps {
		digests[step.Step] = step.Digest
	}
	for _, step := range f.record.Steps {
		if step.Digest != digests[step.Step] {
			return stored.Errorf(stored.ErrConflict, "step %d of that fork no longer replays exactly, so its state cannot be had; `forklab replay` says why", step.Step)
		}
	}
	return nil
}
