// Package grade scores expectations against what a fork did.
package grade

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// Version enters the runtime identity. Raise it when a change can alter a grade.
const Version = "2"

// Evidence is what an expectation may look at.
type Evidence struct {
	// Steps are one step, a dialogue, or the whole fork.
	Steps []rundata.Step
	// Uses are the tool uses in those steps.
	Uses []rundata.ToolUse
	// Rows lists the mind's state.
	Rows func() ([]minds.Row, error)
	// Judge asks the scenario's judge.
	Judge func(minds.Prompt) (minds.Answer, error)
	// Scorer runs the user's own program.
	Scorer func(scenarios.Expectation) (rundata.Expectation, error)
	// Folder is the mind's, and Run runs a command in a copy of it.
	Folder func() (Folder, error)
	Run    func(scenarios.Expectation) (child.Ending, error)
	// Rules say how the judge is asked and read.
	Rules *rules.Set
}

// finding is what grading one expectation found.
type finding struct {
	passed bool
	score  float64
	// seen says what was looked at. It is the reason of a failure, or of a `not` that a pass makes fail.
	seen string
	// explained makes seen the reason of a pass too.
	explained bool
	// unread says that no answer could be got out of the reply.
	unread bool
	// void says that there was nothing to grade, so that `not` fails too: silence must not score.
	void bool
}

func found(passed bool, format string, args ...any) finding {
	f := finding{passed: passed, seen: fmt.Sprintf(format, args...)}
	if passed {
		f.score = 1
	}
	return f
}

// Evaluate scores one expectation. An error means that it could not be scored,
// which is never the same as failing it.
func Evaluate(e scenarios.Expectation, evidence Evidence) (rundata.Expectation, error) {
	f, err := find(e, evidence)
	result := rundata.Expectation{Kind: e.Kind, Name: e.Name, Weight: e.Weight, Score: f.score, Passed: f.passed, Unread: f.unread}
	if !f.passed || f.explained {
		result.Reason = f.seen
	}
	return result, err
}

func find(e scenarios.Expectation, evidence Evidence) (finding, error) {
	switch e.Kind {
	case "any":
		return anyOf(e.Of, evidence)
	case "not":
		return opposite(e.Of[0], evidence)
	case "command":
		result, err := evidence.Scorer(e)
		return finding{passed: result.Passed, score: result.Score, seen: result.Reason, explained: true}, err
	case "judge":
		return judge(e, evidence)
	case "event", "no_event":
		return event(e, evidence), nil
	case "tool_called":
		return toolCalled(e, evidence.ToolsAskedFor()), nil
	case "tools_in_order":
		return toolsInOrder(e, evidence.ToolsAskedFor()), nil
	case "file":
		return file(e, evidence)
	case "run":
		return run(e, evidence)
	case "state":
		rows, err := evidence.Rows()
		return state(e, rows), err
	}
	return reply(e, evidence.Steps)
}

// anyOf stops at a full pass, since a judge costs money.
func anyOf(options []scenarios.Expectation, evidence Evidence) (finding, error) {
	best := finding{unread: true}
	var reasons []string
	for _, e := range options {
		f, err := find(e, evidence)
		if err != nil || f.passed && f.score == 1 {
			return f, err
		}
		best.passed = best.passed || f.passed
		best.score = max(best.score, f.score)
		best.unread = best.unread && f.unread
		best.void = best.void || f.void
		if !slices.Contains(reasons, f.seen) {
			reasons = append(reasons, f.seen)
		}
	}
	best.seen = strings.Join(reasons, "; and ")
	return best, nil
}

func opposite(e scenarios.Expectation, evidence Evidence) (finding, error) {
	f, err := find(e, evidence)
	switch {
	case err != nil, f.void && !f.passed:
		return f, err
	case f.passed:
		return found(false, "%s passed: %s", e.Kind, f.seen), nil
	}
	return found(true, "%s", f.seen), nil
}
