package scenarios

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
)

var stimulusKinds = []string{minds.Say, minds.Observe, minds.Operator, minds.Wait, Route, Restart, TakeSnapshot, each, Converse, minds.History}

func parseStimuli(list *tree.Node, problems *problem.List) (stimuli []Stimulus) {
	for _, node := range list.Elements() {
		if stimulus, ok := parseStimulus(node, problems); ok {
			stimuli = append(stimuli, stimulus)
		}
	}
	return stimuli
}

// soleKind finds the one key of a map that says what it is.
func soleKind(node *tree.Node, noun string, kinds, otherKeys []string, problems *problem.List) (string, bool) {
	before := len(*problems)
	tree.CheckKeys(node, "", slices.Concat(kinds, otherKeys), problems)
	found := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return node.Get(kind) == nil })
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		problems.Add(node.Problem("start each with its own dash", "one %s is both %s", noun, strings.Join(found, " and ")))
	case len(*problems) == before:
		problems.Add(node.Problem("write a map with one of "+strings.Join(kinds, ", "), "this %s has no kind", noun))
	}
	return "", false
}

func parseStimulus(node *tree.Node, problems *problem.List) (Stimulus, bool) {
	expect := parseExpectations(node.Get("expect"), problems)
	kind, ok := soleKind(node, "stimulus", stimulusKinds, []string{"id", "expect", "grant"}, problems)
	if !ok {
		return Stimulus{}, false
	}
	value := node.Get(kind)
	s := Stimulus{Kind: kind, Grant: parseGrant(node, kind, problems), Expect: expect, at: placeOf(value)}
	tree.Decode(node.Get("id"), "id", &s.ID, problems)
	before := len(*problems)
	switch {
	case value.Is(tree.Null):
		problems.Add(value.Problem("give it one, in quotes if it starts with #", "%s has no value", kind))
	case kind == minds.Operator:
		if s.Data = value.JSON(); !value.Is(tree.Map) {
			problems.Add(value.Problem("write a map that describes the action", "operator is not a map"))
		}
	case kind == minds.Say && value.Is(tree.Map):
		s.parseSay(value, problems)
	case kind == minds.History:
		s.parseHistory(value, problems)
	case kind == Route:
		tree.Decode(value, kind, &s.Route, problems)
	case kind == Restart:
		restart := true
		if tree.Decode(value, kind, &restart, problems); !restart {
			problems.Add(value.Problem("write `restart: true`, or remove the stimulus", "restart is false"))
		}
	case kind == Converse:
		written := struct {
			Dialogue
			System string `json:"system"`
		}{Dialogue: Dialogue{Role: "user", MaxTurns: 20}}
		tree.Decode(value, kind, &written, problems)
		if s.Dialogue, s.Text = &written.Dialogue, written.System; s.Text == "" {
			problems.Add(value.Problem("add `system:` with the part that the model plays", "converse has no instructions"))
		}
	default:
		tree.Decode(value, kind, &s.Text, problems)
	}
	ok = len(*problems) == before
	checkPlacement(s, problems)
	return s, ok
}

// checkPlacement refuses expectations that would have nothing to look at.
func checkPlacement(s Stimulus, problems *problem.List) {
	for _, e := range flattened(s.Expect) {
		switch {
		case s.Kind == each:
			problems.Add(e.at.problem("put it on the items that the column lists, or on the scenario", "`each` cannot have an expectation"))
		case s.Kind == minds.History && (slices.Contains(replyKinds, e.Kind) || e.Kind == "tool_called" || e.Kind == "tools_in_order"):
			problems.Add(e.at.problem("for the model's next turn, add "+nextTurn+" after it and move the expectation there", "%s looks at a reply, and a history is taken in without a call", e.Kind))
		case slices.Contains(replyKinds, e.Kind) && slices.Contains([]string{Route, Restart, TakeSnapshot}, s.Kind):
			problems.Add(e.at.problem("move it to a `say`", "%s looks at a reply, and %s has none", e.Kind, s.Kind))
		}
	}
}
