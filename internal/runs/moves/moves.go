// Package moves finds the call or tool use at which two forks first differ within
// a step. A step's digest cannot tell: it covers what the mind reported, and an
// outside agent need not report its tools. ui/parts/moves.js does the same in a page.
package moves

import (
	"hash/maphash"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// What can differ.
const (
	// Tool is another tool, or a use that only one fork made.
	Tool      = "tool"
	Arguments = "arguments"
	// Text is what a model wrote in a call.
	Text   = "text"
	Result = "result"
	// WholeStep is the reply, the events or the state, with no call or use to single out.
	WholeStep = "step"
)

// A Point is where two forks differ. Call and Use are a `seq` in the first fork, or in the one that has the use.
type Point struct {
	Step    int    `json:"step"`
	Call    int    `json:"call,omitempty"`
	Use     int    `json:"tool_use,omitempty"`
	Differs string `json:"differs"`
	// Number is that of a call whose text differs, where it is known: the one that `branch --call` takes.
	Number int `json:"-"`
}

// Moves are one step's calls by the mind and its tool uses, with each text reduced to a hash.
type Moves struct {
	calls []call
	uses  []use
}

type call struct {
	seq, number int
	text        uint64
}

type use struct {
	seq, call                     int
	name, arguments, text, result uint64
}

var (
	seed   = maphash.MakeSeed()
	number = regexp.MustCompile(`\d+(\.\d+)?`)
)

// ByShape reports whether a run's comparisons leave numbers out.
func ByShape(run *runs.Run) bool { return gjson.GetBytes(run.Scenario, "compare").Str == "shape" }

// AddCall notes a call. One without a digest, as in an older run, is never found to differ.
func (m *Moves) AddCall(seq int, textDigest string) {
	added := call{seq: seq}
	if textDigest != "" {
		added.text = maphash.String(seed, textDigest)
	}
	m.calls = append(m.calls, added)
}

// AddUse notes a use. Its source does not count, nor how its arguments are spaced and ordered.
func (m *Moves) AddUse(seq int, u rundata.ToolUse, byShape bool) {
	hash := func(text string) uint64 {
		if byShape {
			text = number.ReplaceAllLiteralString(text, "#")
		}
		return maphash.String(seed, text)
	}
	added := use{seq: seq, call: u.Call, name: maphash.String(seed, u.Name), arguments: hash(Canonical(u.Arguments)), text: hash(u.Text)}
	if u.Result != nil {
		added.result = hash(*u.Result)
	}
	if u.Failed {
		added.result = ^added.result
	}
	m.uses = append(m.uses, added)
}

// Canonical spells equal arguments alike.
func Canonical(arguments string) string {
	if !gjson.Valid(arguments) {
		return arguments
	}
	return string(canon.Append(nil, []byte(arguments)))
}

// Of gives the moves of one step of a transcript.
func Of(f *rundata.Fork, step int, byShape bool) *Moves {
	m := &Moves{}
	for i, number := range f.Numbers() {
		if c := f.Calls[i]; c.Step == step && f.IsMinds(c) {
			m.AddCall(i+1, c.TextDigest)
			m.calls[len(m.calls)-1].number = number
		}
	}
	for i, u := range f.ToolUses {
		if u.Step == step {
			m.AddUse(i+1, u, byShape)
		}
	}
	return m
}

// AppendUses appends a hash of each use's name, arguments and result.
func (m *Moves) AppendUses(hashes []uint64) []uint64 {
	for _, u := range m.uses {
		hashes = append(hashes, maphash.Comparable(seed, [3]uint64{u.name, u.arguments, u.result}))
	}
	return hashes
}

// Part finds where two forks first differ in a step, if their tool uses or their digests do.
func Part(step int, a, b *Moves, digestsDiffer bool) (Point, bool) {
	point, found := partInUses(a.uses, b.uses)
	if !found && !digestsDiffer {
		return Point{}, false
	}
	if i := slices.IndexFunc(a.calls, func(c call) bool { return c.seq == point.Call }); i >= 0 && point.Differs == Text {
		point.Number = a.calls[i].number
	}
	if c := partInCalls(a.calls, b.calls); c.seq > 0 && (!found || c.seq < point.Call) {
		point = Point{Call: c.seq, Number: c.number, Differs: Text}
	} else if !found {
		point = Point{Differs: WholeStep}
	}
	point.Step = step
	return point, true
}

// partInUses looks at all that a call asked for before any of the results, which came later.
func partInUses(a, b []use) (Point, bool) {
	for start := 0; start < len(a); {
		end := start + 1
		for end < len(a) && a[end].call == a[start].call {
			end++
		}
		for i := start; i < end; i++ {
			switch {
			case i == len(b) || a[i].name != b[i].name:
				return a[i].at(Tool), true
			case a[i].arguments != b[i].arguments:
				return a[i].at(Arguments), true
			}
		}
		if a[start].text != b[start].text {
			return Point{Call: a[start].call, Differs: Text}, true
		}
		for i := start; i < end; i++ {
			if a[i].result != b[i].result {
				return a[i].at(Result), true
			}
		}
		start = end
	}
	if len(b) > len(a) {
		return b[len(a)].at(Tool), true
	}
	return Point{}, false
}

func (u use) at(differs string) Point { return Point{Call: u.call, Use: u.seq, Differs: differs} }

// partInCalls goes by content, since parallel calls end in any order. A lone call is the step itself.
func partInCalls(a, b []call) call {
	isUnknown := func(c call) bool { return c.text == 0 }
	if max(len(a), len(b)) < 2 || slices.ContainsFunc(a, isUnknown) || slices.ContainsFunc(b, isUnknown) {
		return call{}
	}
	for _, sides := range [][2][]call{{a, b}, {b, a}} {
		unmatched := map[uint64]int{}
		for _, c := range sides[1] {
			unmatched[c.text]++
		}
		for _, c := range sides[0] {
			if unmatched[c.text] == 0 {
				return c
			}
			unmatched[c.text]--
		}
	}
	return call{}
}
