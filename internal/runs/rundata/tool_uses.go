package rundata

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// IsTool is true of a declared tool's use. That is recorded and labelled as a model's call is, and is no row of `calls`.
func (c Call) IsTool() bool { return !tape.Key{Scope: c.Scope}.IsModels() }

// Seen is the source of a use that is known only from a model's traffic.
const Seen = "seen"

// ToolUse is one tool's name, arguments and result.
type ToolUse struct {
	Step int `json:"step"`
	// Call is the `seq` of the model's call that asked for it, or else of the last one before it.
	Call int    `json:"call,omitempty"`
	Name string `json:"name"`
	// Arguments is JSON, unless a model wrote something else.
	Arguments string `json:"arguments,omitempty"`
	// Result is nil if none was ever seen.
	Result *string `json:"result,omitempty"`
	Failed bool    `json:"failed,omitempty"`
	// Source is Seen, or that of a declared tool's answer. It is empty for a use that missed.
	Source string `json:"source,omitempty"`
	// Drifted says whether its result differs from the recorded one, where a match ignores that.
	Drifted *bool `json:"drifted,omitempty"`
	// RecordedResult is what it drifted from, if the recording has that text.
	RecordedResult *string `json:"recorded_result,omitempty"`
	// Text is what the model wrote beside its request. Of parallel uses, the first has it.
	Text string `json:"text,omitempty"`
	// ID is the model's for the use, and Declared the name of the declared use that served it.
	ID       string `json:"id,omitempty"`
	Declared string `json:"declared,omitempty"`
}

// Describe gives the name and the arguments, and if asked how the use ended.
func (u ToolUse) Describe(withResult bool) string {
	text := strings.TrimSpace(u.Name + " " + u.Arguments)
	switch {
	case !withResult:
		return text
	case u.Result == nil:
		return text + " → no result"
	case u.Failed:
		return text + " → failed: " + *u.Result
	}
	return text + " → " + *u.Result
}

func (u ToolUse) isOpen() bool { return u.Source == Seen && u.Result == nil }

// AwaitsResults reports whether a later request may tell how a use ended.
func (f *Fork) AwaitsResults() bool { return slices.ContainsFunc(f.ToolUses, ToolUse.isOpen) }

// ModelCalls counts its calls, without the uses of declared tools.
func (f *Fork) ModelCalls() (count int) {
	for _, call := range f.Calls {
		if !call.IsTool() {
			count++
		}
	}
	return count
}

// SeeCalls notes the uses that the fork's latest call asked for.
func (f *Fork) SeeCalls(step int, reply wire.Reply) {
	for i, call := range reply.ToolCalls {
		use := ToolUse{Step: step, Call: f.ModelCalls(), Name: call.Name, Arguments: call.Arguments, Source: Seen, ID: call.ID}
		if i == 0 {
			use.Text = reply.Text
		}
		f.ToolUses = append(f.ToolUses, use)
	}
}

// SeeResults gives open uses the results that a request holds.
func (f *Fork) SeeResults(results []wire.SentResult) {
	for row, place := range f.PlacesOfResults(results) {
		if use := &f.ToolUses[row]; use.isOpen() {
			use.Result = &results[place].Text
			use.Failed = results[place].Failed
		}
	}
}

// PlacesOfResults finds, among a request's results, those of the open uses and of the newest. Its keys index ToolUses.
func (f *Fork) PlacesOfResults(results []wire.SentResult) map[int]int {
	places := map[int]int{}
	results = slices.Clone(results)
	taken := make([]bool, len(results))
	// Some clients answer under ids of their own, which say no more than none.
	if !slices.ContainsFunc(results, f.namesLatestUse) {
		for i, result := range results {
			if result.IsNew && !slices.ContainsFunc(f.ToolUses, func(use ToolUse) bool { return use.ID == result.ID }) {
				results[i].ID = ""
			}
		}
	}
	// Some servers give every turn's calls the same ids, so the newest use takes the newest result.
	for i := len(f.ToolUses) - 1; i >= 0; i-- {
		use := &f.ToolUses[i]
		isNewest := use.Call == f.ToolUses[len(f.ToolUses)-1].Call
		for j := len(results) - 1; j >= 0 && (use.isOpen() || isNewest && use.Source != Seen); j-- {
			if taken[j] || !answers(results[j], *use, isNewest) {
				continue
			}
			taken[j] = true
			places[i] = j
			break
		}
	}
	return places
}

// namesLatestUse is true of a result with the id of a use that the latest asking call made.
func (f *Fork) namesLatestUse(result wire.SentResult) bool {
	return slices.ContainsFunc(f.ToolUses, func(use ToolUse) bool {
		return use.ID == result.ID && use.Call == f.ToolUses[len(f.ToolUses)-1].Call
	})
}

// recoverUses reads the uses of a fork that was stored without them from its calls, as far as the log has those.
func (l *Log) recoverUses(f *Fork) {
	if f.ToolUses != nil || !slices.ContainsFunc(f.Steps, func(step Step) bool { return step.Actions != nil }) {
		return
	}
	replayed := &Fork{}
	for _, call := range f.Calls {
		replayed.Calls = append(replayed.Calls, call)
		request, err := l.Request(call.Hash)
		endpoint, _ := apis.At(request.Path)
		if err != nil || endpoint == nil || endpoint.Traffic == nil || !f.IsMinds(call) {
			continue
		}
		replayed.SeeResults(endpoint.Traffic(gjson.ParseBytes(request.Body)).Results)
		if answer, ok, _ := l.Answer(f.Key(call)); ok {
			reply, _ := endpoint.Answer(answer.Status, answer.Body, rules.Of(l.Header.Identity))
			replayed.SeeCalls(call.Step, reply)
		}
	}
	f.ToolUses = replayed.ToolUses
}

// SentResults returns the tools' results that a call's request holds, if the log has that.
func (l *Log) SentResults(call Call) []wire.SentResult {
	request, err := l.Request(call.Hash)
	endpoint, _ := apis.At(request.Path)
	if err != nil || endpoint == nil || endpoint.Traffic == nil {
		return nil
	}
	return endpoint.Traffic(gjson.ParseBytes(request.Body)).Results
}

// answers goes by the place and the name where a model gave no id, since a client then makes one up or sends none.
func answers(result wire.SentResult, use ToolUse, isNewest bool) bool {
	if use.ID != "" && result.ID != "" {
		return result.ID == use.ID
	}
	return isNewest && result.IsNew && cmp.Or(result.Name, use.Name) == use.Name
}

// AddDeclared notes a declared tool's use. One that serves a seen use of the same step becomes that row.
func (f *Fork) AddDeclared(step int, used toolbox.Use, source string, answered bool) {
	i := f.served(step, used)
	if i < 0 {
		i = len(f.ToolUses)
		f.ToolUses = append(f.ToolUses, ToolUse{Step: step, Call: f.ModelCalls(), Name: used.Name, Arguments: used.Arguments})
	}
	use := &f.ToolUses[i]
	use.Declared = used.Name
	use.Source = source
	use.Failed = used.Failed
	if answered {
		use.Result = &used.Result
	}
}

// served returns the index of the open use that is most like a declared one, or -1.
func (f *Fork) served(step int, used toolbox.Use) int {
	best, bestLikeness, open := -1, -1, 0
	for i, use := range f.ToolUses {
		if use.Step != step || !use.isOpen() {
			continue
		}
		open++
		if likeness := likeness(use, used); likeness > bestLikeness {
			best = i
			bestLikeness = likeness
		}
	}
	// A function of any name may wrap a tool, but of several that are all unlike it none is known to.
	if bestLikeness == 0 && open > 1 {
		return -1
	}
	return best
}

// likeness allows for the prefix that hosts put before a server's names, and for arguments that went into a path.
func likeness(seen ToolUse, used toolbox.Use) (score int) {
	if strings.HasSuffix(seen.Name, used.Name) {
		score += 3
	}
	if !wire.IsObject([]byte(seen.Arguments)) {
		return score
	}
	if string(canon.Append(nil, []byte(seen.Arguments))) == string(canon.Append(nil, []byte(used.Arguments))) {
		return score + 2
	}
	values := gjson.Get(seen.Arguments, "@values").Array()
	isAbsent := func(value gjson.Result) bool { return !strings.Contains(used.Name+used.Arguments, value.String()) }
	if len(values) > 0 && !slices.ContainsFunc(values, isAbsent) {
		score++
	}
	return score
}
