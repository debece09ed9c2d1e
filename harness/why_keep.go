package harness

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const (
	whyCommand   = "why"
	whySuffix    = "-why"
	blameCommand = "blame"
)

func isSearch(command string) bool { return command == whyCommand || command == blameCommand }

// searchRun keeps every answer of a search where a kill cannot lose it. It is a run without
// forks, and the search's last stage takes its place in the store, with all its answers.
type searchRun struct {
	lab    Lab
	writer *rundata.Writer
	// scratch has the runs of the candidates, which go when the search run does.
	scratch Lab
}

func (l Lab) startSearchRun(command string, s *scenarios.Scenario, variant string, row scenarios.Case, j *job) (*searchRun, error) {
	m := runs.Manifest{
		Command: command, Name: s.Name + "-" + command, Path: s.Path, Calls: string(j.options.Calls), Identity: identity(s, j.rules),
		Plan: runs.Plan{Variants: []runs.Variant{{Name: variant}}, Trials: 1, Filtered: true, ScoreBy: s.ScoreBy},
	}
	if j.options.Reuse != nil {
		m.Reuse, _ = filepath.Abs(j.options.Reuse.Dir)
	}
	writer, err := rundata.Create(l.Store, m, storedCases([]scenarios.Case{row}), nil)
	if err != nil {
		return nil, err
	}
	scratch := l
	scratch.Store = runs.Store{Dir: filepath.Join(writer.Dir, ".search")}
	return &searchRun{lab: l, writer: writer, scratch: scratch}, nil
}

// end leaves the run in the store only if it holds answers that no other run does.
func (r *searchRun) end(isWanted bool) {
	_, _ = r.writer.Leave(nil)
	if isWanted {
		_ = os.RemoveAll(r.scratch.Store.Dir)
		return
	}
	// One rename takes it out of the list, so that a kill leaves no part of a run there.
	hidden := filepath.Join(filepath.Dir(r.writer.Dir), "."+r.writer.ID)
	if os.Rename(r.writer.Dir, hidden) == nil {
		_ = os.RemoveAll(hidden)
	}
}

// liveAnswers passes on what a stage pays for, under the names that the search knows its variants by.
type liveAnswers struct {
	to    []*rundata.Writer
	names map[string]string
}

func (l liveAnswers) AppendAnswer(request tape.Request, answer tape.Answer) (err error) {
	if !answer.Live && !answer.Shared {
		return nil
	}
	name, isRenamed := l.names[answer.Variant]
	answer.Variant = cmp.Or(name, answer.Variant)
	err = l.to[0].AppendAnswer(request, answer)
	// The stage's own run has the answer already, but under the other name.
	if isRenamed && len(l.to) > 1 {
		answer.Live = false
		err = cmp.Or(err, l.to[1].AppendAnswer(request, answer))
	}
	return err
}

// probe runs a stage that is not stored.
func (r *searchRun) probe(ctx context.Context, s *scenarios.Scenario, j *job) (*runs.Run, error) {
	j.alsoJournal = liveAnswers{to: []*rundata.Writer{r.writer}}
	return r.scratch.execute(ctx, s, j)
}

// conclude runs the last stage, with the answers of those before it, and moves it into the store once it has ended.
func (r *searchRun) conclude(ctx context.Context, s *scenarios.Scenario, j *job, names map[string]string, stages []*rundata.Log) (*runs.Run, error) {
	p, err := newPlan(s, j.options)
	if err != nil {
		return nil, err
	}
	j.rules = j.chooseRules(p)
	writer, err := r.scratch.create(p, j)
	if err != nil {
		return nil, err
	}
	for _, stage := range stages {
		if err := rundata.CopyAnswers(writer, stage); err != nil {
			_, _ = writer.Leave(nil)
			return nil, err
		}
	}
	j.alsoJournal = liveAnswers{to: []*rundata.Writer{r.writer, writer}, names: names}
	run, err := r.lab.carryOut(ctx, p, j, writer)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(filepath.Dir(r.writer.Dir), run.ID)
	if err := os.Rename(run.Dir, dir); err != nil {
		return nil, err
	}
	run.Dir = dir
	return run, nil
}
