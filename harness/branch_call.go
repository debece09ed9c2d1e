package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// stem is a stored fork, ready to be branched at any of its calls.
type stem struct {
	run     *runs.Run
	journal *rundata.Log
	fork    *rundata.Fork
	// scenario has the fork's case alone, and the fork as its Source.
	scenario *scenarios.Scenario
	variant  scenarios.Variant
}

// openStem takes the first fork that fits id and is wanted. Close its journal.
func (l Lab) openStem(run *runs.Run, id rundata.ForkID, isWanted func(*rundata.Fork) bool) (*stem, error) {
	s, err := l.restore(run)
	if err != nil {
		return nil, err
	}
	st := &stem{run: run, scenario: s}
	if st.journal, err = rundata.OpenJournal(run); err != nil {
		return nil, err
	}
	if err := st.find(id, isWanted); err != nil {
		st.journal.Close()
		return nil, err
	}
	source := &steering.Source{Variant: st.fork.Variant, Trial: st.fork.Trial, MindTrial: st.fork.Trial, Digests: map[int]string{}}
	source.Dir, _ = filepath.Abs(run.Dir)
	if s.Source != nil {
		source.MindTrial = s.Source.MindTrial
	}
	source.Calls = numberedCalls(st.fork)
	for _, step := range st.fork.Steps {
		if step.Digest != "" && step.Outcome != runs.Error && step.Outcome != runs.Stopped {
			source.Digests[step.Step] = step.Digest
		}
	}
	s.Source = source
	s.Independent = true
	s.Path = filepath.Join(run.ScenarioDir, filepath.Base(run.Path))
	return st, nil
}

var errNoSuchFork = errors.New("the run has no such fork; `forklab query 'select * from forks'` lists them")

func (st *stem) find(id rundata.ForkID, isWanted func(*rundata.Fork) bool) error {
	s := st.scenario
	variants, noVariant := allOrNamed("variant", id.Variant, s.Variants, func(v scenarios.Variant) string { return v.Name })
	cases, noCase := allOrNamed("case", id.Case, s.Cases, func(c scenarios.Case) string { return c.ID })
	if err := cmp.Or(noVariant, noCase); err != nil {
		return err
	}
	for _, v := range variants {
		for _, row := range cases {
			for trial := max(id.Trial, 1); trial <= cmp.Or(id.Trial, s.Trials); trial++ {
				fork, err := st.journal.Fork(mainFork(v.Name, row, trial))
				if err != nil {
					return err
				}
				if fork != nil && isWanted(fork) {
					st.fork = fork
					st.variant = v
					s.Cases = []scenarios.Case{row}
					return nil
				}
			}
		}
	}
	return errNoSuchFork
}

func allOrNamed[T any](noun, name string, items []T, nameOf func(T) string) ([]T, error) {
	if name == "" {
		return items, nil
	}
	item, err := pick(noun, name, items, nameOf)
	return []T{item}, err
}

// original is the variant that repeats the fork to its end.
func (st *stem) original() scenarios.Variant {
	v := st.variant
	v.Axes = nil
	v.Branch = &steering.Cut{}
	return v
}

// cutAt is the variant whose first live call has a number.
func (st *stem) cutAt(call int) scenarios.Variant {
	v := st.original()
	v.Name = fmt.Sprintf("%s%sagain at call %d", v.Name, branchArrow, call)
	v.Branch = &steering.Cut{Call: call}
	return v
}

// call returns the fork's call with a number, which it must have.
func (st *stem) call(number int) rundata.Call {
	return st.fork.Calls[slices.Index(st.fork.Numbers(), number)]
}

// branchAtCall is Branch for one fork, from one of its calls on.
func (l Lab) branchAtCall(ctx context.Context, run *runs.Run, at Branch, options Options) (*runs.Run, error) {
	_, noVariant := pick("variant", at.Variant, run.Plan.Variants, func(v runs.Variant) string { return v.Name })
	switch {
	case noVariant != nil:
		return nil, noVariant
	case at.Trial == 0 && run.Plan.Trials > 1:
		return nil, fmt.Errorf("the run has %d trials; add --trial", run.Plan.Trials)
	case at.Case == "" && run.Totals.Planned > len(run.Plan.Variants)*run.Plan.Trials:
		return nil, errors.New("the run has more than one case; add --case")
	}
	st, err := l.openStem(run, rundata.ForkID{Variant: at.Variant, Case: at.Case, Trial: at.Trial}, func(*rundata.Fork) bool { return true })
	if err != nil {
		return nil, err
	}
	defer st.journal.Close()
	s := st.scenario
	if count := s.Source.Count(); at.Call < 1 || at.Call > count {
		return nil, fmt.Errorf("there is no call %d: that fork's mind made %d, and `forklab show` prints their numbers", at.Call, count)
	}
	branched, err := st.changedAt(at)
	if err != nil {
		return nil, err
	}
	s.Name += "-branch"
	s.Variants = []scenarios.Variant{st.original(), branched}
	s.Trials = cmp.Or(options.Trials, 1)
	s.Hypothesis = fmt.Sprintf("Case %s, trial %d, of the run %s can end otherwise from call %d on.", st.fork.Case, st.fork.Trial, run.ID, at.Call)
	s.Notes = st.notes()
	options.Calls = Live
	j := &job{command: "run", options: options, repeats: st.journal}
	defer j.close()
	return l.execute(ctx, s, j)
}

func (st *stem) notes() []string {
	return []string{fmt.Sprintf("Every trial of %s repeats one stored fork, so its rate is no measure of the model.", st.variant.Name)}
}

// changedAt is cutAt with the branch's model and reply.
func (st *stem) changedAt(at Branch) (scenarios.Variant, error) {
	v := st.cutAt(at.Call)
	var changes []string
	if at.Reply != "" {
		reply, err := st.replyFor(at.Call, at.Reply)
		if err != nil {
			return v, err
		}
		v.Branch.Reply = reply
		changes = append(changes, "edited")
	}
	if at.Model != "" {
		if _, err := pick("model", at.Model, slices.Sorted(maps.Keys(v.Models)), func(name string) string { return name }); err != nil {
			return v, err
		}
		earlier := filter(v.Switches, func(s scenarios.Switch) bool { return s.Call < at.Call })
		v.Switches = append(earlier, scenarios.Switch{Call: at.Call, From: cmp.Or(at.Replace, st.busiestFrom(at.Call)), To: at.Model})
		changes = append(changes, at.Model)
	}
	if changes != nil {
		v.Name = fmt.Sprintf("%s%s%s at call %d", st.variant.Name, branchArrow, strings.Join(changes, ", then "), at.Call)
	}
	return v, nil
}

// busiestFrom names the model that answered most calls from one on, so that titles and embeddings stay with their own.
func (st *stem) busiestFrom(first int) (busiest string) {
	counts := map[string]int{}
	for i, number := range st.fork.Numbers() {
		call := st.fork.Calls[i]
		if number < first {
			continue
		}
		name := call.Model
		if name == dispatch.Edited {
			request, _ := st.journal.Request(call.Hash)
			name = request.Model
		}
		counts[name]++
		if counts[name] > counts[busiest] {
			busiest = name
		}
	}
	return busiest
}

// refuseCopies keeps the answers of one fork, which a branch has once for each trial, from passing for many.
func refuseCopies(reused *runs.Run) error {
	if reused == nil || reused.Command != blameCommand && !gjson.GetBytes(reused.Scenario, "source").Exists() {
		return nil
	}
	return fmt.Errorf("the trials of the run %s all repeat one fork, so only `forklab blame` can reuse it; name the run that it came from", reused.ID)
}
