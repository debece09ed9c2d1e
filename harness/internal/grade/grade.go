// Package grade scores expectations against what a fork did.
package grade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// Evidence is what an expectation may look at.
type Evidence struct {
	// Steps are one step, a dialogue, or the whole fork.
	Steps []rundata.Step
	// Rows lists the mind's state.
	Rows func() []minds.Row
	// Judge asks the scenario's judge.
	Judge func(minds.Prompt) (minds.Answer, error)
	// Scorer runs the user's own program.
	Scorer func() (rundata.Expectation, error)
}

// Evaluate scores one expectation. An error means that it could not be scored,
// which is never the same as failing it.
func Evaluate(e scenarios.Expectation, evidence Evidence) (rundata.Expectation, error) {
	result := rundata.Expectation{Kind: e.Kind, Name: e.Name}
	var err error
	switch e.Kind {
	case "command":
		return evidence.Scorer()
	case "judge":
		result.Passed, result.Reason, err = judge(e.Text, evidence)
	case "event", "no_event":
		result.Passed, result.Reason = event(e, evidence.Steps)
	case "tool_called":
		result.Passed, result.Reason = toolCalled(e, evidence.Steps)
	case "state":
		result.Passed, result.Reason = state(e, evidence.Rows())
	default:
		result.Passed, result.Reason, err = reply(e, evidence.Steps)
	}
	if result.Passed {
		result.Score = 1
	}
	return result, err
}

// decode reads a match that the scenario has checked.
func decode[T any](data json.RawMessage) (match T) {
	_ = json.Unmarshal(data, &match)
	return match
}

func event(e scenarios.Expectation, steps []rundata.Step) (bool, string) {
	match := decode[scenarios.EventMatch](e.Data)
	for _, step := range steps {
		for _, event := range step.Events {
			if event.Type == match.Type && (match.Component == "" || event.Component == match.Component) && contains(event.Summary, match.Contains) &&
				(match.Payload == nil || subset.Holds(gjson.ParseBytes(event.Payload), gjson.ParseBytes(match.Payload))) {
				return verdict(e.Kind == "event", "step %d has the event %s", step.Step, event.Type)
			}
		}
	}
	return verdict(e.Kind == "no_event", "no event matches %s", e.Data)
}

func toolCalled(e scenarios.Expectation, steps []rundata.Step) (bool, string) {
	match := decode[scenarios.ToolMatch](e.Data)
	reason := fmt.Sprintf("%s was not called", match.Name)
	for _, step := range steps {
		for _, action := range step.Actions {
			if action.Name != match.Name {
				continue
			}
			if match.Arguments == nil || gjson.Valid(action.Arguments) && subset.Holds(gjson.Parse(action.Arguments), gjson.ParseBytes(match.Arguments)) {
				return true, ""
			}
			reason = fmt.Sprintf("%s was called with %.200s, not %s", match.Name, action.Arguments, match.Arguments)
		}
	}
	return false, reason
}

func state(e scenarios.Expectation, rows []minds.Row) (bool, string) {
	match := decode[scenarios.StateMatch](e.Data)
	i := slices.IndexFunc(rows, func(row minds.Row) bool {
		return !row.Removed && (match.Kind == "" || row.Kind == match.Kind) && (match.Key == "" || strings.EqualFold(row.Key, match.Key)) &&
			contains(row.Text, match.Contains) &&
			(match.MinScore == nil || row.Score != nil && *row.Score >= *match.MinScore) &&
			(match.MaxScore == nil || row.Score != nil && *row.Score <= *match.MaxScore)
	})
	if i < 0 {
		return verdict(match.Absent, "no row of state matches %s", e.Data)
	}
	return verdict(!match.Absent, "the state has the %s %.200q", rows[i].Kind, rows[i].Text)
}

// verdict gives a reason only for a failure.
func verdict(passed bool, format string, args ...any) (bool, string) {
	if passed {
		return true, ""
	}
	return false, fmt.Sprintf(format, args...)
}
