package harness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// answers are the replies to one step's calls. Parallel calls end in any order,
// so nothing that is read from them depends on the order that they are in.
type answers []answer

type answer struct {
	wire.Reply
	requestSize int
	hash        string
	n           int
}

// shortfall is refused, truncated or unknown_finish if the step's reply suffers from a call
// that was: it holds that call's text, is blank, or has no sound call behind it.
func (all answers) shortfall(reply string) string {
	sound := slices.ContainsFunc(all, func(a answer) bool { return a.Outcome == wire.OK && a.Text != "" })
	reply = strings.TrimSpace(reply)
	if reply != "" && slices.ContainsFunc(all, func(a answer) bool { return a.Outcome == wire.OK && strings.TrimSpace(a.Text) == reply }) {
		return ""
	}
	for _, outcome := range []string{wire.Refused, wire.Truncated, wire.UnknownFinish} {
		if slices.ContainsFunc(all, func(a answer) bool {
			text := strings.TrimSpace(a.Text)
			return a.Outcome == outcome && (!sound || reply == "" || text != "" && strings.Contains(reply, text))
		}) {
			return outcome
		}
	}
	return ""
}

// toolCalls go by the size of their request, which in a conversation is the order that they were made in.
func (all answers) toolCalls() (actions []rundata.Action) {
	slices.SortFunc(all, func(a, b answer) int {
		return cmp.Or(a.requestSize-b.requestSize, cmp.Compare(a.hash, b.hash), a.n-b.n)
	})
	for _, a := range all {
		for _, call := range a.ToolCalls {
			actions = append(actions, rundata.Action{Name: call.Name, Arguments: call.Arguments})
		}
	}
	return actions
}
