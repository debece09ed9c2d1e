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

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// branchArrow follows the original's name in that of a branch.
const branchArrow = " → "

// ancestors names the variants that a branch comes from, the nearest first.
func ancestors(branch string) (names []string) {
	for end := strings.LastIndex(branch, branchArrow); end >= 0; end = strings.LastIndex(branch[:end], branchArrow) {
		names = append(names, branch[:end])
	}
	return names
}

// Branch says where a run is to go on in another way: at a Step, or at a Call of one
// Trial. A variant, a case or a trial may be left out where the run has only one.
type Branch struct {
	Variant string `json:"variant,omitempty"`
	Case    string `json:"case,omitempty"`
	Step    int    `json:"step"`
	Trial   int    `json:"trial,omitempty"`
	Call    int    `json:"call,omitempty"`
	// Reply, with a Call, is the answer to it: plain text, a JSON object with `text` and `tool_calls`, or a response in its API.
	Reply string `json:"reply,omitempty"`
	// Model is one of the variant's, and serves the calls that Replace would
	// have. That is by default the first model that the mind called from Step on,
	// or the one that it called most from Call on. With a Call, Model may be left out.
	Model   string `json:"model"`
	Replace string `json:"replace,omitempty"`
}

// Branch runs every trial of one case again, as it was and with the branch's
// model. Answers that the run has are reused, so the steps before are the same.
// At a Call it repeats one fork, options.Trials times, and stops if the calls before that one differ.
func (l Lab) Branch(ctx context.Context, run *runs.Run, at Branch, options Options) (*runs.Run, error) {
	if at.Call != 0 {
		return l.branchAtCall(ctx, run, at, options)
	}
	s, err := l.restore(run)
	if err == nil && s.Source != nil {
		err = errors.New("this run is a branch at a call, so it can only be branched at a call")
	}
	if err != nil {
		return nil, err
	}
	original, noVariant := pick("variant", at.Variant, s.Variants, func(v scenarios.Variant) string { return v.Name })
	row, noCase := pick("case", at.Case, s.Cases, func(c scenarios.Case) string { return c.ID })
	_, noModel := pick("model", at.Model, slices.Sorted(maps.Keys(original.Models)), func(name string) string { return name })
	if err := cmp.Or(noVariant, noCase, noModel); err != nil {
		return nil, err
	}
	at.Variant, at.Case = original.Name, row.ID
	if at.Replace, err = replacedModel(run, at); err != nil {
		return nil, err
	}
	branched := original
	branched.Axes, branched.Switches = nil, append(slices.Clone(original.Switches), scenarios.Switch{Step: at.Step, From: at.Replace, To: at.Model})
	branched.Name = fmt.Sprintf("%s%s%s at step %d", original.Name, branchArrow, at.Model, at.Step)
	s.Variants = []scenarios.Variant{original, branched}
	s.Name, s.Cases, s.Path = s.Name+"-branch", []scenarios.Case{row}, filepath.Join(run.ScenarioDir, filepath.Base(run.Path))
	s.Hypothesis = fmt.Sprintf("It matters whether %s takes over from %s at step %d of case %s in the run %s.", at.Model, at.Replace, at.Step, row.ID, run.ID)
	options.Calls, options.Reuse = Live, run
	return l.Run(ctx, s, options)
}

// replacedModel refuses a branch that could change nothing.
func replacedModel(run *runs.Run, at Branch) (string, error) {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return "", err
	}
	defer journal.Close()
	for trial := 1; trial <= run.Plan.Trials && at.Step > 0 && at.Model != ""; trial++ {
		fork, err := journal.Fork(rundata.ForkID{Phase: rundata.Main, Variant: at.Variant, Case: at.Case, Trial: trial})
		if err != nil {
			return "", err
		}
		for _, call := range cmp.Or(fork, &rundata.Fork{}).Calls {
			if call.Step >= at.Step && call.Scope == scopeMind && call.Model != at.Model && cmp.Or(at.Replace, call.Model) == call.Model {
				return call.Model, nil
			}
		}
	}
	return "", fmt.Errorf("from step %d on, that fork made no call that %q could take over; choose an earlier step, counted from 1, or another model", at.Step, at.Model)
}
