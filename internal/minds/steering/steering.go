// Package steering has the settings that change a fork in the middle of a step.
package steering

import "github.com/forklab/forklab/internal/recorder/wire"

// Switch routes the mind's calls anew from one of them on.
type Switch struct {
	Call  int               `json:"call" min:"1"`
	Roles map[string]string `json:"llm_roles"`
}

// Injection replaces the result of a tool.
type Injection struct {
	Tool string `json:"tool"`
	// Use counts the fork's uses of that tool, from 1. Zero stands for all of them.
	Use    int    `json:"use,omitempty" min:"1"`
	Result string `json:"result"`
	Failed bool   `json:"failed,omitempty"`
}

// Covers reports whether the nth use of its tool is replaced.
func (i Injection) Covers(n int) bool { return i.Use == 0 || i.Use == n }

// Source is a stored fork that every fork of a scenario repeats, up to its variant's Cut.
type Source struct {
	// Dir is the folder of its run, where its answers are under Variant and Trial.
	Dir     string `json:"dir"`
	Variant string `json:"variant"`
	Trial   int    `json:"trial"`
	// MindTrial is the trial that its mind was told, and that its seed came from.
	MindTrial int `json:"mind_trial"`
	// Calls are in the order in which they ended.
	Calls []Call `json:"calls"`
	// Digests are those of its steps, by their numbers.
	Digests map[int]string `json:"digests"`
}

// Call is one of a Source's calls, to a model or to a tool.
type Call struct {
	Step  int    `json:"step"`
	Scope string `json:"scope"`
	Hash  string `json:"hash"`
	// N is its occurrence, or zero if it got no answer.
	N int `json:"n"`
	// Number is set for an answered call of the mind to a model.
	Number int `json:"number,omitempty"`
}

// Cut says where a variant leaves its Source. The zero Cut never does.
type Cut struct {
	// Call is the number of the first call that does not come from the source.
	Call int `json:"call,omitempty"`
	// Reply, if set, is the answer to that call.
	Reply *Reply `json:"reply,omitempty"`
}

// Reply is an answer that the user wrote.
type Reply struct {
	Text      string          `json:"text,omitempty"`
	ToolCalls []wire.ToolCall `json:"tool_calls,omitempty"`
}

// Count returns the number of the source's last call.
func (s *Source) Count() (last int) {
	for _, call := range s.Calls {
		last = max(last, call.Number)
	}
	return last
}

// Before returns the calls that come from the source under a cut.
func (s *Source) Before(cut Cut) (before []Call) {
	if cut.Call == 0 {
		return s.Calls
	}
	lastNumbered := -1
	for i, call := range s.Calls {
		if call.Number > 0 {
			lastNumbered = i
		}
	}
	isPast := false
	for i, call := range s.Calls {
		// A judge who grades the whole fork is asked again even after the last call.
		isPast = isPast || call.Number >= cut.Call || i > lastNumbered && call.Scope == "judge"
		if call.Number == 0 && !isPast || call.Number > 0 && call.Number < cut.Call {
			before = append(before, call)
		}
	}
	return before
}

// Repeats reports whether a step had ended before the cut.
func (s *Source) Repeats(step int, cut Cut) bool {
	for _, call := range s.Calls {
		if cut.Call > 0 && call.Number >= cut.Call && call.Step <= step {
			return false
		}
	}
	return true
}
