package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/harness/scripts"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// Prepare makes the folder of a run without starting a fork, for Resume or
// another machine to carry out.
func (l Lab) Prepare(s *scenarios.Scenario, options Options) (*runs.Run, error) {
	j, err := newJob("run", s, options)
	defer j.close()
	if err != nil {
		return nil, err
	}
	p, err := j.settle(s)
	if err != nil {
		return nil, err
	}
	return l.prepare(p, j)
}

// prepare journals the forks that have left the scenario, which no part of the plan could tell.
func (l Lab) prepare(p *plan, j *job) (*runs.Run, error) {
	if name := batchedModel(p.Scenario, j); name != "" {
		return nil, fmt.Errorf("%s: the model %q has `batch: true`, which leaves a fleet nothing to do but wait, in smaller batches; run it on one machine", p.Path, name)
	}
	writer, err := l.create(p, j)
	if err != nil {
		return nil, err
	}
	err = j.reportRemoved(p, writer)
	run, leaveErr := writer.Leave(nil)
	return run, cmp.Or(err, leaveErr)
}

func (l Lab) handOver(ctx context.Context, p *plan, j *job, carrier remote.Carrier) (*runs.Run, error) {
	run, err := l.prepare(p, j)
	if err != nil {
		return nil, err
	}
	if j.options.Started != nil {
		j.options.Started(run.ID)
	}
	needs := remote.Needs{Files: scripts.Files(p.Scenario)}
	for _, dir := range j.reusedDirs {
		dir, _ = filepath.Abs(dir)
		needs.Reused = append(needs.Reused, dir)
	}
	return carrier.Begin(ctx, run, needs)
}

// goOnElsewhere lets no check vouch for code that has been edited since the workers got it.
func (l Lab) goOnElsewhere(ctx context.Context, run *runs.Run, s *scenarios.Scenario, carrier remote.Carrier) (*runs.Run, error) {
	if run.Command == "check" {
		if changes := codeChanges(&run.Manifest, codeNow(run, s), func(key string) bool { return key == agentKey }); changes != nil {
			return nil, fmt.Errorf("%w, since the run %s began: %s; put that back, or check again", ErrMixedCode, run.ID, strings.Join(changes, ", "))
		}
	}
	return carrier.GoOn(ctx, run)
}

// Gather ends a prepared run with the results that fill writes, in place of any
// that it had. Forks that are still missing count as stopped, for the given reason.
// A run that goes until it is decided may release its next round, which is then missing too.
func (l Lab) Gather(run *runs.Run, stopReason string, fill func(*rundata.Writer) error) (*runs.Run, error) {
	writer, err := rundata.Restart(run)
	if err != nil {
		return nil, err
	}
	err = fill(writer)
	if err == nil && run.Plan.Sequence != nil {
		err = l.advanceGathered(writer)
	}
	if err == nil {
		err = noteEffects(writer)
	}
	gathered, finishErr := writer.Finish(stopReason, l.judgeReproducibility)
	if err = cmp.Or(err, finishErr); err != nil {
		return nil, &BrokenError{run.ID, err}
	}
	return gathered, nil
}

func (l Lab) advanceGathered(w *rundata.Writer) error {
	s, err := l.restore(&w.Run)
	if err != nil {
		return err
	}
	defer closeKinds(s)
	p := &plan{Scenario: s}
	if err := p.resumeSequence(&w.Run); err != nil {
		return err
	}
	if err := rundata.EachFork(w, p.study.see); err != nil {
		return err
	}
	_, err = p.study.advance(w)
	return err
}

// noteEffects warns of switches and injections that came to nothing, which takes all of a variant's forks.
func noteEffects(w *rundata.Writer) error {
	p := &plan{Scenario: &scenarios.Scenario{}}
	if err := json.Unmarshal(w.Scenario, p.Scenario); err != nil {
		return err
	}
	if !slices.ContainsFunc(p.Variants, func(v scenarios.Variant) bool { return v.Switch != nil || v.Inject != nil }) {
		return nil
	}
	cases, err := rundata.Cases(&w.Run)
	if err != nil {
		return err
	}
	p.Cases = loadedCases(cases)
	effects := newEffectWatch()
	if err := rundata.EachFork(w, effects.see); err != nil {
		return err
	}
	addNotes(&w.Manifest, effects.warnings(p))
	return nil
}
