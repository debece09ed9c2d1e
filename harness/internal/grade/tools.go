package grade

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/reading"
	"github.com/forklab/forklab/internal/base/subset"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// ToolsAskedFor lists, in order, what the mind's events ask for, and the tool uses that they do not speak of.
func (evidence Evidence) ToolsAskedFor() (all []rundata.ToolUse) {
	for _, step := range evidence.Steps {
		all = append(all, evidence.askedIn(step)...)
	}
	return all
}

func (evidence Evidence) usesIn(step rundata.Step) []rundata.ToolUse {
	return slices.DeleteFunc(slices.Clone(evidence.Uses), func(use rundata.ToolUse) bool { return use.Step != step.Step })
}

// askedIn puts a mind's own account in place of the uses of the same name, one for one.
func (evidence Evidence) askedIn(step rundata.Step) []rundata.ToolUse {
	uses := evidence.usesIn(step)
	reports := slices.ContainsFunc(step.Events, func(e rundata.Event) bool { return e.Type == minds.CapabilityRequested })
	if !reports && len(uses) > 0 {
		return uses
	}
	var asked []rundata.ToolUse
	for _, action := range step.Actions {
		use := rundata.ToolUse{Step: step.Step, Name: action.Name, Arguments: action.Arguments}
		if i := slices.IndexFunc(uses, func(seen rundata.ToolUse) bool { return seen.Name == action.Name }); i >= 0 {
			asked = append(asked, uses[:i]...)
			use.Declared = uses[i].Declared
			uses = uses[i+1:]
		}
		asked = append(asked, use)
	}
	return append(asked, uses...)
}

// requestEvents are the step's own events, and one for each tool use that they leave out.
func (evidence Evidence) requestEvents(step rundata.Step) []rundata.Event {
	events := slices.Clone(step.Events)
	for _, use := range evidence.usesIn(step) {
		if slices.ContainsFunc(step.Events, func(e rundata.Event) bool {
			return e.Type == minds.CapabilityRequested && (e.Summary == use.Name || gjson.GetBytes(e.Payload, "name").Str == use.Name)
		}) {
			continue
		}
		arguments := []byte(use.Arguments)
		if !reading.IsJSON(use.Arguments) {
			arguments = canon.AppendString(nil, use.Arguments)
		}
		payload := fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, canon.AppendString(nil, use.Name), arguments)
		events = append(events, rundata.Event{Event: minds.Event{Type: minds.CapabilityRequested, Component: "tools", Summary: use.Name, Payload: payload}})
	}
	return events
}

func isNamed(use rundata.ToolUse, name string) bool { return use.Name == name || use.Declared == name }

func fits(use rundata.ToolUse, match scenarios.ToolMatch) bool {
	return isNamed(use, match.Name) &&
		(match.Arguments == nil || reading.IsJSON(use.Arguments) && subset.Holds(gjson.Parse(use.Arguments), gjson.ParseBytes(match.Arguments)))
}

func describeMatch(match scenarios.ToolMatch) string {
	if match.Arguments == nil {
		return match.Name
	}
	return fmt.Sprintf("%s with %s", match.Name, match.Arguments)
}

func toolCalled(e scenarios.Expectation, uses []rundata.ToolUse) finding {
	match := decode[scenarios.ToolMatch](e.Data)
	count := 0
	var other *rundata.ToolUse
	for i, use := range uses {
		if fits(use, match) {
			count++
		} else if isNamed(use, match.Name) {
			other = &uses[i]
		}
	}
	least, most := gjson.GetBytes(match.Times, "min"), gjson.GetBytes(match.Times, "max")
	switch {
	case count == 0 && match.Times == nil && other != nil:
		return found(false, "%s was called with %.200s, not %s", match.Name, other.Arguments, match.Arguments)
	case count == 0 && match.Times == nil:
		return found(false, "%s was not called", match.Name)
	case float64(count) < least.Num:
		return found(false, "%s was called %s, and the least is %s", describeMatch(match), times(count), least.Raw)
	case most.Exists() && float64(count) > most.Num:
		return found(false, "%s was called %s, and the most is %s", describeMatch(match), times(count), most.Raw)
	}
	return found(true, "%s was called %s", describeMatch(match), times(count))
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

func toolsInOrder(e scenarios.Expectation, uses []rundata.ToolUse) finding {
	wanted := decode[[]scenarios.ToolMatch](e.Data)
	var names []string
	met := 0
	for _, use := range uses {
		names = append(names, use.Name)
		if met < len(wanted) && fits(use, wanted[met]) {
			met++
		}
	}
	called := fmt.Sprintf("the tools called were %.300s", strings.Join(names, ", "))
	switch {
	case met == len(wanted):
		return found(true, "%s", called)
	case len(uses) == 0:
		return found(false, "no tool was called")
	case met == 0:
		return found(false, "%s was not called; %s", describeMatch(wanted[0]), called)
	}
	return found(false, "%s was not called after %s; %s", describeMatch(wanted[met]), describeMatch(wanted[met-1]), called)
}

// ToolsNamed lists the tools that expectations speak of.
func ToolsNamed(expectations []scenarios.Expectation) (names []string) {
	for _, e := range expectations {
		names = append(names, ToolsNamed(e.Of)...)
		switch e.Kind {
		case "tool_called":
			names = append(names, gjson.GetBytes(e.Data, "name").Str)
		case "tools_in_order":
			for _, match := range decode[[]scenarios.ToolMatch](e.Data) {
				names = append(names, match.Name)
			}
		case "event", "no_event":
			if name := gjson.GetBytes(e.Data, "payload.name"); name.Exists() && gjson.GetBytes(e.Data, "type").Str == minds.CapabilityRequested {
				names = append(names, name.Str)
			}
		}
	}
	return names
}

// HasBlindJudge reports whether some judge is shown no tools.
func HasBlindJudge(expectations []scenarios.Expectation) bool {
	return slices.ContainsFunc(expectations, func(e scenarios.Expectation) bool { return e.Kind == "judge" && e.Sees == nil || HasBlindJudge(e.Of) })
}

// shownIn prefers the uses, which have results, to what a mind says that it asked for.
func (evidence Evidence) shownIn(step rundata.Step) []rundata.ToolUse {
	if uses := evidence.usesIn(step); len(uses) > 0 {
		return uses
	}
	return evidence.askedIn(step)
}

// appendUses shows a judge what a step did. All that a model or a tool wrote is quoted.
func appendUses(prompt []byte, uses []rundata.ToolUse) []byte {
	if len(uses) == 0 {
		return append(prompt, "\nNo tool was used."...)
	}
	for _, use := range uses {
		if text := reading.WithoutReasoning(use.Text); !reading.IsBlank(text) {
			prompt = canon.AppendString(append(prompt, "\nSaid before using tools: "...), text)
		}
		prompt = canon.AppendString(append(prompt, "\nTool used: "...), use.Name)
		prompt = canon.AppendString(append(prompt, "\nArguments: "...), use.Arguments)
		switch {
		case use.Result == nil:
			prompt = append(prompt, "\nNo result was seen."...)
		case use.Failed:
			prompt = canon.AppendString(append(prompt, "\nIt failed: "...), *use.Result)
		default:
			prompt = canon.AppendString(append(prompt, "\nResult: "...), *use.Result)
		}
	}
	return prompt
}
