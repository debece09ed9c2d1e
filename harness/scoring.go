package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// judge scores expectations over some steps. The judge's calls belong to the last step so far.
func (f *fork) judge(ctx context.Context, expectations []scenarios.Expectation, steps []rundata.Step, atStep int) error {
	if f.scorers == nil || len(expectations) == 0 {
		return nil
	}
	evidence := grade.Evidence{
		Steps: steps,
		Uses:  f.usesIn(steps),
		Rules: rules.From(ctx),
		Rows: func() ([]minds.Row, error) {
			_, err := f.awake(ctx)
			return f.rows(), err
		},
		Judge: func(prompt minds.Prompt) (minds.Answer, error) {
			return minds.Ask(ctx, f.newHost(f.lastStep(), scopeJudge), scenarios.JudgeRole, prompt)
		},
		Folder: func() (grade.Folder, error) { return f.folder(ctx) },
		Run:    func(e scenarios.Expectation) (child.Ending, error) { return f.runInCopy(ctx, e) },
		Scorer: func(e scenarios.Expectation) (rundata.Expectation, error) { return f.askScorer(ctx, e, steps) },
	}
	f.watch.graded(expectations, evidence, f.record.ModelCalls() > 0)
	for _, e := range expectations {
		result, err := grade.Evaluate(e, evidence)
		if err != nil {
			return fmt.Errorf("scoring %s: %w", cmp.Or(e.Name, e.Kind), err)
		}
		result.Step = atStep
		result.Digest = expectationDigest(e, f.row)
		f.record.Expectations = append(f.record.Expectations, result)
	}
	return nil
}

func (f *fork) usesIn(steps []rundata.Step) []rundata.ToolUse {
	return filter(f.record.ToolUses, func(use rundata.ToolUse) bool {
		return len(steps) > 0 && use.Step >= steps[0].Step && use.Step <= steps[len(steps)-1].Step
	})
}

// expectationDigest covers the case too where a scorer is shown it.
func expectationDigest(e scenarios.Expectation, row scenarios.Case) string {
	e.Name = ""
	filled, _ := plainJSON(e)
	if countKind([]scenarios.Expectation{e}, "command") > 0 {
		return canon.Digest(string(filled), string(canon.Append(nil, []byte(row.Row))))
	}
	return canon.Digest(string(filled))
}

func countKind(expectations []scenarios.Expectation, kind string) (n int) {
	for _, e := range expectations {
		n += countKind(e.Of, kind)
		if e.Kind == kind {
			n++
		}
	}
	return n
}

// bystanderModel keeps the params that shape a mind's answers from the judge or
// the simulated user, where one of them shares the mind's model.
func (c *class) bystanderModel(ctx context.Context, name string, model *provider.Model) *provider.Model {
	plain := model.WithoutAnswerShape()
	if plain == model || !servesMind(c.scenario, name) || rules.From(ctx).Predates(rules.JudgeOwnParams) {
		return model
	}
	return plain
}

func servesMind(s *scenarios.Scenario, model string) bool {
	roles := append([]string{"default"}, s.Kind.Spec().Roles...)
	for _, v := range s.Variants {
		for _, role := range roles {
			if provider.Route(role, v.Roles, v.Models) == model {
				return true
			}
		}
	}
	for _, stimulus := range s.Stimuli {
		if routesTo(stimulus.Route, model) {
			return true
		}
	}
	return false
}
