package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// forkFinder looks forks up in a run's journal, which has all that they did.
type forkFinder struct {
	run     *runs.Run
	journal *rundata.Log
	// ids are in the order of the plan.
	ids []rundata.ForkID
}

func newForkFinder(run *runs.Run) (*forkFinder, error) {
	cases, err := rundata.Cases(run)
	if err != nil {
		return nil, err
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	caseRank, variantRank := map[string]int{}, map[string]int{}
	for i, c := range cases {
		caseRank[c.ID] = i - len(cases)
	}
	for i, v := range run.Plan.Variants {
		variantRank[v.Name] = i - len(run.Plan.Variants)
	}
	ids := journal.Forks()
	slices.SortFunc(ids, func(a, b rundata.ForkID) int {
		return cmp.Or(caseRank[a.Case]-caseRank[b.Case], cmp.Compare(a.Case, b.Case), a.Trial-b.Trial, variantRank[a.Variant]-variantRank[b.Variant])
	})
	return &forkFinder{run, journal, ids}, nil
}

// matching lists the forks that fit want, in which an empty field fits anything.
func (f *forkFinder) matching(want rundata.ForkID) ([]rundata.ForkID, error) {
	ids := f.ids
	for _, field := range []struct {
		noun, want string
		of         func(rundata.ForkID) string
	}{
		{"phase", want.Phase, func(id rundata.ForkID) string { return id.Phase }},
		{"variant", want.Variant, func(id rundata.ForkID) string { return id.Variant }},
		{"case", want.Case, func(id rundata.ForkID) string { return id.Case }},
		{"trial", trialText(want.Trial), func(id rundata.ForkID) string { return trialText(id.Trial) }},
	} {
		if field.want == "" || want.Phase == rundata.Warmup && field.noun != "phase" {
			continue
		}
		var kept []rundata.ForkID
		var others []string
		for _, id := range ids {
			if value := field.of(id); value == field.want {
				kept = append(kept, id)
			} else {
				others = append(others, value)
			}
		}
		if ids = kept; len(others) == 0 && len(kept) == 0 {
			return nil, fmt.Errorf("no fork of the run %s has ended yet", f.run.ID)
		} else if len(kept) == 0 {
			slices.Sort(others)
			return nil, fmt.Errorf("the run %s has no fork with the %s %q; %s", f.run.ID, field.noun, field.want, problem.Choose(field.want, slices.Compact(others)))
		}
	}
	return ids, nil
}

func trialText(trial int) string {
	if trial == 0 {
		return ""
	}
	return fmt.Sprint(trial)
}

func forkName(id rundata.ForkID) string {
	switch id.Phase {
	case rundata.Warmup:
		return "the warm-up"
	case rundata.Setup:
		return fmt.Sprintf("%s, setup %s, trial %d", id.Variant, id.Case, id.Trial)
	}
	return fmt.Sprintf("%s, case %s, trial %d", id.Variant, id.Case, id.Trial)
}

func forkResult(fork *rundata.Fork) string {
	switch {
	case fork.Status != runs.Done || fork.Passed == nil:
		return fork.Status
	case *fork.Passed:
		return "passed, score " + percent(fork.Score)
	}
	return "failed, score " + percent(fork.Score)
}

func stepTitle(step rundata.Step) string {
	title := fmt.Sprintf("Step %d", step.Step)
	if step.StimulusID != fmt.Sprintf("step-%d", step.Step) {
		title += " (" + step.StimulusID + ")"
	}
	return title
}

func expectationText(e rundata.Expectation) string {
	text := map[bool]string{true: "passed ", false: "FAILED "}[e.Passed] + e.Kind
	if e.Name != "" {
		text += " (" + e.Name + ")"
	}
	if e.Score != 0 && e.Score != 1 {
		text += ", score " + percent(&e.Score)
	}
	if e.Weight != nil && *e.Weight != 1 {
		text += fmt.Sprintf(", weight %v", *e.Weight)
	}
	if e.Kind == "judge" {
		text += ", model-graded"
	}
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}
