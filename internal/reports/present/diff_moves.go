package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// A turn is a call by the mind and the uses that followed it. Uses before any call have no call.
type turn struct {
	call move
	uses []move
}

func turnsOf(fork *rundata.Fork, step int) (turns []turn) {
	for _, m := range timeline(fork, step) {
		switch {
		case m.call != nil && fork.IsMinds(*m.call):
			turns = append(turns, turn{call: m})
		case m.use != nil && turns == nil:
			turns = []turn{{uses: []move{m}}}
		case m.use != nil:
			turns[len(turns)-1].uses = append(turns[len(turns)-1].uses, m)
		}
	}
	return turns
}

func (t turn) text() (text string) {
	if t.call.call != nil {
		text = t.call.call.Text
	}
	if len(t.uses) > 0 {
		text = cmp.Or(text, t.uses[0].use.Text)
	}
	return text
}

func at[T any](items []T, i int) (item T) {
	if i < len(items) {
		return items[i]
	}
	return item
}

// describeMoves sets the two forks' turns in a step beside each other. A lone call with no tool is the step itself.
func (f forkDiff) describeMoves(d *document, names [2]string, step int, brief *shortener) {
	aTurns, bTurns := turnsOf(f.A, step), turnsOf(f.B, step)
	count := max(len(aTurns), len(bTurns))
	if count == 1 && !slices.ContainsFunc(slices.Concat(aTurns, bTurns), func(t turn) bool { return t.uses != nil }) {
		return
	}
	for i := range count {
		a, b := at(aTurns, i), at(bTurns, i)
		if a.call.call != nil || b.call.call != nil {
			d.add(callPair(names, a.call, b.call))
		}
		switch aText, bText := a.text(), b.text(); {
		case aText == bText && aText != "":
			d.add(quotation{"text", brief.text(aText)})
		case aText != "" && bText != "":
			d.add(comparison{names[0] + " text", aText, names[1] + " text", bText})
		case aText != "":
			d.add(quotation{names[0] + " text", brief.text(aText)})
		case bText != "":
			d.add(quotation{names[1] + " text", brief.text(bText)})
		}
		for j := range max(len(a.uses), len(b.uses)) {
			d.add(usePair(names, at(a.uses, j), at(b.uses, j), brief)...)
			d.add(driftBlocks(names[0], at(a.uses, j).use)...)
			d.add(driftBlocks(names[1], at(b.uses, j).use)...)
		}
	}
}

// pairLabel numbers two moves that stand beside each other, either of which may be absent.
func pairLabel(noun string, names [2]string, a, b move) string {
	var numbers [2]string
	for side, m := range []move{a, b} {
		if m.number > 0 {
			numbers[side] = fmt.Sprint(m.number)
		}
	}
	label := noun + suffix(" ", eitherOrBoth(numbers[0], numbers[1]))
	switch {
	case a.seq == 0:
		return label + ", only in " + names[1]
	case b.seq == 0:
		return label + ", only in " + names[0]
	}
	return label
}

func eitherOrBoth(a, b string) string {
	if a == b || a == "" || b == "" {
		return cmp.Or(a, b)
	}
	return a + " | " + b
}

func callPair(names [2]string, a, b move) block {
	var about [2]string
	for side, m := range []move{a, b} {
		if m.call != nil {
			about[side] = fmt.Sprintf("%s → %s, %s", m.call.Role, m.call.Model, m.call.Outcome)
		}
	}
	return quotation{pairLabel("call", names, a, b), eitherOrBoth(about[0], about[1])}
}

func usePair(names [2]string, a, b move, brief *shortener) []block {
	var sources [2]string
	for side, m := range []move{a, b} {
		if m.use != nil {
			sources[side] = cmp.Or(m.use.Source, "not sent")
		}
	}
	label := fmt.Sprintf("%s (%s)", pairLabel("tool use", names, a, b), eitherOrBoth(sources[0], sources[1]))
	x, y := cmp.Or(a.use, b.use), cmp.Or(b.use, a.use)
	var blocks []block
	if x.Name == y.Name && moves.Canonical(x.Arguments) == moves.Canonical(y.Arguments) {
		blocks = []block{quotation{label, brief.text(x.Describe(false))}}
	} else {
		blocks = []block{quotation{label, "different"}, comparison{names[0], x.Describe(false), names[1], y.Describe(false)}}
	}
	xResult, yResult := resultText(x), resultText(y)
	if xResult == yResult {
		return append(blocks, quotation{"result", brief.text(xResult)})
	}
	brief.hasCut = brief.hasCut || max(len(xResult), len(yResult)) > 2*keptAround
	return append(blocks, comparison{names[0] + " result", xResult, names[1] + " result", yResult})
}

func resultText(use *rundata.ToolUse) string {
	switch {
	case use.Result == nil:
		return nothingThere
	case use.Failed:
		return "FAILED: " + *use.Result
	}
	return *use.Result
}
