package scenarios

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

var (
	replyKinds       = []string{"contains", "not_contains", "equals", "word", "set", "matches", "json", "judge"}
	expectationKinds = slices.Concat(replyKinds, []string{"event", "no_event", "tool_called", "state", "command"})
)

func parseExpectations(list *tree.Node, problems *problem.List) (expectations []Expectation) {
	for _, node := range list.Elements() {
		kind, ok := soleKind(node, "expectation", expectationKinds, []string{"name"}, problems)
		if !ok {
			continue
		}
		value := node.Get(kind)
		e := Expectation{Kind: kind, at: placeOf(value)}
		if tree.Decode(node.Get("name"), "name", &e.Name, problems); e.Name == "score" {
			problems.Add(node.Get("name").Problem("choose another name", "the metric `score` is the mean of all expectations"))
		}
		before := len(*problems)
		if value.Is(tree.Null) {
			problems.Add(value.Problem("give it one, in quotes if it starts with #", "%s has no value", kind))
		} else {
			e.parseValue(value, problems)
		}
		if len(*problems) == before {
			expectations = append(expectations, e)
		}
	}
	return expectations
}

func (e *Expectation) parseValue(value *tree.Node, problems *problem.List) {
	switch e.Kind {
	case "json":
		if e.Data = value.JSON(); string(e.Data) == "false" {
			problems.Add(value.Problem("write `true` or a map of fields, or use `equals` for that word", "json cannot be false"))
		}
	case "command":
		e.Data = parseScorer(value, problems)
	case "set":
		var words []string
		tree.Decode(value, e.Kind, &words, problems)
		e.Text = strings.Join(words, " ")
	case "event", "no_event":
		e.Data = parseMatch(value, e.Kind, "type", &EventMatch{}, problems)
	case "tool_called":
		e.Data = parseMatch(value, e.Kind, "name", &ToolMatch{}, problems)
	case "state":
		e.Data = parseMatch(value, e.Kind, "contains", &StateMatch{}, problems)
	default:
		tree.Decode(value, e.Kind, &e.Text, problems)
	}
}

// parseMatch reads a map, or a bare value that stands for its main key.
func parseMatch(value *tree.Node, kind, mainKey string, match any, problems *problem.List) json.RawMessage {
	if value.IsScalar() {
		value = (*tree.Node)(nil).With(mainKey, value)
	}
	before := len(*problems)
	tree.Decode(value, kind, match, problems)
	data, err := json.Marshal(match)
	required := kind != "state" && value.Get(mainKey).Is(tree.Null)
	if len(*problems) == before && (err != nil || required || string(data) == "{}") {
		problems.Add(value.Problem("add `"+mainKey+":`", "%s does not say what to look for", kind))
	}
	return data
}
