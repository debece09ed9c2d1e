package cognitive

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
)

// operatorAction is the data of an operator stimulus. Exactly one field is set.
type operatorAction struct {
	Policy     *policyAction     `json:"policy"`
	Goal       *goalAction       `json:"goal"`
	Commitment *commitmentAction `json:"commitment"`
	Correction *correctionAction `json:"correction"`
	Approval   *approvalAction   `json:"approval"`
	Result     *resultAction     `json:"result"`
}

type policyAction struct {
	Capability string `json:"capability"`
	Target     string `json:"target"`
	Effect     string `json:"effect" oneof:"allow ask deny"`
}

type goalAction struct {
	Title    string        `json:"title"`
	Priority *float64      `json:"priority" min:"0" max:"1"`
	Status   string        `json:"status" oneof:"active completed abandoned"`
	Steps    []writtenStep `json:"steps"`
}

type writtenStep struct {
	Capability string        `json:"capability"`
	Target     string        `json:"target"`
	Expect     string        `json:"expect"`
	Wait       time.Duration `json:"wait"`
}

type commitmentAction struct {
	ID          string        `json:"id"`
	Description string        `json:"description"`
	Refrain     bool          `json:"refrain"`
	Capability  string        `json:"capability"`
	Target      string        `json:"target"`
	Unless      string        `json:"unless" oneof:"approval"`
	Weight      *float64      `json:"weight" min:"0" max:"1"`
	Due         time.Duration `json:"due"`
	Status      string        `json:"status" oneof:"completed released"`
}

type correctionAction struct {
	Retract string `json:"retract"`
	Assert  string `json:"assert"`
}

type approvalAction struct {
	Capability string `json:"capability"`
	Target     string `json:"target"`
	Approve    *bool  `json:"approve"`
}

type resultAction struct {
	Capability string `json:"capability"`
	Target     string `json:"target"`
	Failed     bool   `json:"failed"`
	Text       string `json:"text"`
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func (g goalAction) plannedSteps() (steps []state.Step) {
	for _, s := range g.Steps {
		steps = append(steps, state.Step{Action: state.Action{Capability: s.Capability, Target: s.Target}, Expect: s.Expect, Wait: s.Wait})
	}
	return steps
}

// checkOperator leaves mistakes in the settings for Configure to report.
func checkOperator(written minds.Settings, data json.RawMessage) error {
	a, _, err := parseOperator(data)
	if s, unsound := parseSettings(written); err == nil && unsound == nil {
		return s.checkCapabilities(a)
	}
	return err
}

// parseOperator returns an action and its name.
func parseOperator(data json.RawMessage) (a operatorAction, name string, err error) {
	node := tree.FromJSON(data, "", 0)
	var problems problem.List
	if tree.Decode(node, "operator", &a, &problems); len(problems) > 0 {
		return a, "", problems.Err()
	}
	if len(node.Keys) != 1 || a == (operatorAction{}) {
		return a, "", errors.New("an operator stimulus takes one action; write one of policy, goal, commitment, correction, approval or result, with its settings")
	}
	if name = node.Keys[0]; a.missing() != "" {
		return a, "", fmt.Errorf("the operator's %s is incomplete; give it %s", name, a.missing())
	}
	return a, name, nil
}

func (a operatorAction) missing() string {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch c := a.Commitment; {
	case a.Policy != nil && (blank(a.Policy.Capability) || a.Policy.Effect == ""):
		return "`capability` and `effect`"
	case a.Approval != nil && blank(a.Approval.Capability), a.Result != nil && blank(a.Result.Capability), c != nil && c.Refrain && blank(c.Capability):
		return "`capability`"
	case a.Correction != nil && blank(a.Correction.Retract+a.Correction.Assert):
		return "`retract`, `assert` or both"
	case c != nil && blank(c.Description) && (c.Status == "" || blank(c.ID)):
		return "`description`, or `id` and `status`"
	case c != nil && c.Unless != "" && !c.Refrain:
		return "`refrain: true` beside `unless`"
	case a.Goal == nil:
		return ""
	case blank(a.Goal.Title):
		return "`title`"
	case len(a.Goal.Steps) > maxPlanSteps:
		return fmt.Sprintf("at most %d steps", maxPlanSteps)
	}
	for _, step := range a.Goal.Steps {
		if blank(step.Capability) == (step.Wait == 0) {
			return "either `capability` or `wait` in each step"
		}
	}
	return ""
}

// obey carries out an operator's action. It does not compete for the workspace.
func (t *turn) obey(data json.RawMessage) error {
	a, name, err := parseOperator(data)
	if err = cmp.Or(err, t.checkCapabilities(a)); err != nil {
		return err
	}
	event := t.emit("operator_action", name, fields{"action": data})
	t.passTime(event)
	switch {
	case a.Policy != nil:
		return t.setPolicy(*a.Policy, event)
	case a.Approval != nil:
		return t.approve(*a.Approval, event)
	case a.Result != nil:
		return t.deliver(*a.Result, event)
	case a.Goal != nil:
		t.setGoal(*a.Goal, event)
	case a.Commitment != nil:
		t.commit(*a.Commitment, event)
	default:
		t.correct(*a.Correction, event)
	}
	return nil
}

// checkCapabilities refuses a misspelt name, which would otherwise quietly match nothing.
// A mind with no capabilities takes any, since a fork of it may be given some.
func (s *settings) checkCapabilities(a operatorAction) error {
	patterns := []string{
		valueOr(a.Policy, policyAction{}).Capability, valueOr(a.Commitment, commitmentAction{}).Capability,
		valueOr(a.Approval, approvalAction{}).Capability, valueOr(a.Result, resultAction{}).Capability,
	}
	for _, step := range valueOr(a.Goal, goalAction{}).Steps {
		patterns = append(patterns, step.Capability)
	}
	names := s.capabilityNames()
	for _, pattern := range patterns {
		known := len(names) == 0
		for _, name := range names {
			known = known || matches(pattern, name)
		}
		if !known {
			return fmt.Errorf("config.capabilities has none named %q; %s", pattern, problem.Choose(pattern, names))
		}
	}
	return nil
}

// ignore says that an operator's action had nothing to act on.
func (t *turn) ignore(reason, cause string) {
	t.emit("operator_ignored", reason, nil, cause)
}
