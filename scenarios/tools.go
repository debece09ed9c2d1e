package scenarios

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// checkUsedTools holds the chat mind's `use_tools`, in every variant, to the tools that are declared.
func (l *loader) checkUsedTools() {
	s := l.scenario
	at := l.root.Nearest("config.use_tools")
	used := false
	for _, v := range s.Variants {
		for _, name := range gjson.GetBytes(v.Config, "use_tools").Array() {
			used = true
			switch spec := s.Tools[name.String()]; {
			case s.Mind.Name != "chat":
			case s.Tools == nil:
				l.problems.Add(at.Problem("declare it under `tools`", "use_tools names the unknown tool %q", name))
			case spec == nil:
				l.problems.Add(at.Problem(problem.Choose(name.String(), slices.Sorted(maps.Keys(s.Tools))), "use_tools names the unknown tool %q", name))
			case !spec.IsMCP():
				l.problems.Add(at.Problem("use an MCP server", "the tool %q is a plain HTTP service, which cannot tell a model what it offers", name))
			}
		}
	}
	if s.Tools != nil && s.Mind.Name == "chat" && !used && !l.isWarmup {
		l.problems.Add(l.root.Nearest("tools").Problem("add `config: {use_tools: [NAME]}`", "the chat mind uses none of the tools"))
	}
}

func parseToolCall(value *tree.Node, problems *problem.List) json.RawMessage {
	var match ToolMatch
	parseMatch(value, "tool_called", "name", &match, problems)
	if match.Times != nil {
		match.Times = parseTimes(value.Get("times"), problems)
	}
	data, _ := json.Marshal(match)
	return data
}

// parseTimes spells a number as a range of one.
func parseTimes(node *tree.Node, problems *problem.List) json.RawMessage {
	var times struct {
		Min *int `json:"min,omitempty" min:"0"`
		Max *int `json:"max,omitempty" min:"0"`
	}
	if node.IsScalar() {
		node = (*tree.Node)(nil).With("min", node).With("max", node)
	}
	before := len(*problems)
	tree.Decode(node, "times", &times, problems)
	switch {
	case len(*problems) > before:
		*problems = (*problems)[:before+1]
	case times.Max == nil && (times.Min == nil || *times.Min == 0):
		problems.Add(node.Problem("write a number, or {min: N} or {max: N}", "times allows any number of calls, so it cannot fail"))
	case times.Min != nil && times.Max != nil && *times.Min > *times.Max:
		problems.Add(node.Problem("swap them", "times has a min above its max"))
	}
	data, _ := json.Marshal(times)
	return data
}

func parseToolOrder(value *tree.Node, problems *problem.List) json.RawMessage {
	var matches []json.RawMessage
	for _, item := range value.Elements() {
		if item.Get("times") != nil {
			problems.Add(item.Problem("list the tool once for each use, or add a `tool_called`", "tools_in_order has no times"))
		}
		matches = append(matches, parseMatch(item, "tools_in_order", "name", &ToolMatch{}, problems))
	}
	if len(matches) == 0 {
		problems.Add(value.Problem("list the tools", "tools_in_order is an empty list"))
	}
	data, _ := json.Marshal(matches)
	return data
}

func (e *Expectation) parseJudge(value *tree.Node, problems *problem.List) {
	if !value.Is(tree.Map) {
		e.parseText(value, problems)
		return
	}
	var written struct {
		Rubric string   `json:"rubric"`
		Sees   []string `json:"sees" oneof:"tools"`
	}
	tree.Decode(value, "judge", &written, problems)
	e.Text = written.Rubric
	if len(written.Sees) > 0 {
		e.Sees = written.Sees
	}
}
