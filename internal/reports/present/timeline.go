package present

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// The most characters of a tool's arguments or result that a terminal, and a report's file, are given.
const (
	maxShown = 500
	maxFiled = 4000
)

// nothingThere stands for a use or a result that only the other fork has.
const nothingThere = "(none)"

// A move is a call or a tool use, with its `seq`.
type move struct {
	seq int
	// number is what a reader is shown: a use's seq, or the number that `branch --call` takes, if the call has one.
	number int
	call   *rundata.Call
	use    *rundata.ToolUse
}

// timeline has a transcript's calls and tool uses of one step, in order.
func timeline(fork *rundata.Fork, step int) (all []move) {
	for i, number := range fork.Numbers() {
		if fork.Calls[i].Step == step {
			all = append(all, move{seq: i + 1, number: number, call: &fork.Calls[i]})
		}
	}
	for i := range fork.ToolUses {
		if fork.ToolUses[i].Step == step {
			all = append(all, move{seq: i + 1, number: i + 1, use: &fork.ToolUses[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b move) int { return a.callSeq() - b.callSeq() })
	return all
}

func (m move) callSeq() int {
	if m.use != nil {
		return m.use.Call
	}
	return m.seq
}

// otherActions are those of a step that are no tool use, such as a capability.
func otherActions(fork *rundata.Fork, step rundata.Step) []rundata.Action {
	return slices.DeleteFunc(slices.Clone(step.Actions), func(action rundata.Action) bool {
		return slices.ContainsFunc(fork.ToolUses, func(use rundata.ToolUse) bool { return use.Step == step.Step && use.Name == action.Name })
	})
}

func useBlocks(m move, brief *shortener) (blocks []block) {
	if m.use.Text != "" {
		blocks = append(blocks, quotation{"text", m.use.Text})
	}
	name := fmt.Sprintf("tool use %d (%s)", m.seq, cmp.Or(m.use.Source, "not sent"))
	blocks = append(blocks, quotation{name, brief.text(m.use.Describe(false))})
	switch {
	case m.use.Result == nil:
		return append(blocks, quotation{"no result", map[bool]string{true: "no later request held one", false: "the tool gave no answer"}[m.use.Source == rundata.Seen]})
	case m.use.Failed:
		return append(blocks, quotation{"FAILED", brief.text(*m.use.Result)})
	}
	return append(blocks, quotation{"result", brief.text(*m.use.Result)})
}

// shortener cuts long texts, and remembers that it did.
type shortener struct{ full, hasCut bool }

func (s *shortener) text(text string) string {
	if s.full || utf8.RuneCountInString(text) <= maxShown {
		return text
	}
	s.hasCut = true
	return withoutMiddle(text, maxShown, "")
}

func (s *shortener) explain(d *document) {
	if s.hasCut {
		d.add(heading("Long texts are shortened; `forklab show --full` prints them whole."))
	}
}

func withoutMiddle(text string, limit int, note string) string {
	runes := []rune(text)
	kept := limit * 2 / 5
	return fmt.Sprintf("%s [… %d characters left out%s …] %s", string(runes[:kept]), len(runes)-2*kept, note, string(runes[len(runes)-kept:]))
}

// shortenForFile keeps a transcript small. A digest stands for what is cut, so texts that differ still do.
func shortenForFile(fork *rundata.Fork) {
	cut := func(text string) string {
		if utf8.RuneCountInString(text) <= maxFiled {
			return text
		}
		return withoutMiddle(text, maxFiled, "; digest "+canon.Digest(text)+"; `forklab show --full` has them")
	}
	for i, step := range fork.Steps {
		fork.Steps[i].Actions = otherActions(fork, step)
		for j, event := range step.Events {
			// The chat mind's events repeat its tools' results.
			if event.Component == "tools" && utf8.RuneCountInString(event.Summary) > maxShown {
				step.Events[j].Summary = withoutMiddle(event.Summary, maxShown, "")
			}
		}
	}
	for i, call := range fork.Calls {
		fork.Calls[i].Text = cut(call.Text)
	}
	for i := range fork.ToolUses {
		use := &fork.ToolUses[i]
		use.Arguments = cut(use.Arguments)
		if use.Result != nil {
			use.Result = new(cut(*use.Result))
		}
		if use.RecordedResult != nil {
			use.RecordedResult = new(cut(*use.RecordedResult))
		}
	}
	shortenDiffs(fork)
}
