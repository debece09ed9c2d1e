package divergence

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// ForkParting is where one pair of forks first differs, tool uses included.
type ForkParting struct {
	Pair
	moves.Point
	Case  string
	Trial int
}

// PointCount counts the pairs of forks that first differ at one point, or at none, and has the first of them.
type PointCount struct {
	ForkParting
	Undecided bool
	Pairs     int
	// c is the position of the example's case.
	c int
	// Replies are that pair's at the step, and Uses its tool use at the point or the text beside it.
	Replies, Uses [2]string
}

// ToolStep is a step at which two forks' digests are equal and their tool uses are not.
type ToolStep struct {
	Pair
	Step int
}

var noMoves moves.Moves

func (s *step) made() *moves.Moves {
	if s.moves == nil {
		return &noMoves
	}
	return s.moves
}

func (s *step) making() *moves.Moves {
	if s.moves == nil {
		s.moves = &moves.Moves{}
	}
	return s.moves
}

func (t *trace) step(number int) *step {
	i, found := slices.BinarySearchFunc(t.steps, int32(number), func(s step, n int32) int { return int(s.number - n) })
	if !found {
		return nil
	}
	return &t.steps[i]
}

func (s *slab) loadUses() error {
	// A side of a contrast may come from a recording, which keeps no tool uses.
	if s.run.Command == "contrast" || !s.hasActions && !rundata.StoresToolUses(s.run) {
		return nil
	}
	return s.scanTraces("tool_uses", useColumns, func(t *trace, v []rundata.Vector, row int) {
		seq, use := useAt(v, row)
		if step := t.step(use.Step); step != nil && v[0].Text(row) == rundata.Main {
			step.making().AddUse(seq, use, s.byShape)
			s.hasUses = true
		}
	})
}

const useColumns = "phase step seq name arguments result failed call text"

// useAt gives a use whose texts last only as long as the visit.
func useAt(v []rundata.Vector, row int) (seq int, use rundata.ToolUse) {
	use = rundata.ToolUse{Step: int(v[1].Int(row)), Name: v[3].Text(row), Arguments: v[4].TextOrNone(row), Failed: v[6].Bool(row), Text: v[8].TextOrNone(row)}
	if !v[5].IsNull(row) {
		use.Result = new(v[5].Text(row))
	}
	if !v[7].IsNull(row) {
		use.Call = int(v[7].Int(row))
	}
	return int(v[2].Int(row)), use
}

func (s *slab) loadCalls() error {
	table, err := s.results.Table("calls")
	if err != nil || !slices.Contains(table.Columns, rundata.Column{Name: "text_digest"}) {
		return err
	}
	return s.scanTraces("calls", "scope step seq text_digest", func(t *trace, v []rundata.Vector, row int) {
		if v[0].Text(row) != rundata.MindScope || v[1].IsNull(row) {
			return
		}
		if step := t.step(int(v[1].Int(row))); step != nil {
			step.making().AddCall(int(v[2].Int(row)), v[3].TextOrNone(row))
		}
	})
}

// points gathers the partings of a run.
type points struct {
	Forks     []ForkParting
	Points    []PointCount
	ToolSteps map[ToolStep]int
	index     map[pointKey]int
}

type pointKey struct {
	Pair
	moves.Point
	undecided bool
}

func newPoints() points { return points{ToolSteps: map[ToolStep]int{}, index: map[pointKey]int{}} }

// add takes whether the digests left the two forks undecided.
func (p *points) add(pair Pair, x, y *trace, undecided bool, caseID string, at *trial) {
	parting := ForkParting{Pair: pair, Case: caseID, Trial: at.number + 1}
	for i := range x.steps {
		a := &x.steps[i]
		b := y.step(int(a.number))
		if b == nil || parting.Step > 0 && a.digest != b.digest {
			continue
		}
		point, differs := moves.Part(int(a.number), a.made(), b.made(), a.digest != b.digest)
		if differs && a.digest == b.digest {
			p.ToolSteps[ToolStep{pair, point.Step}]++
		}
		if parting.Step == 0 {
			parting.Point = point
		}
	}
	if pair.A != pair.B && parting.Call+parting.Use > 0 {
		p.Forks = append(p.Forks, parting)
	}
	key := pointKey{pair, parting.Point, undecided && parting.Step == 0}
	if _, known := p.index[key]; !known {
		p.index[key] = len(p.Points)
		p.Points = append(p.Points, PointCount{ForkParting: parting, Undecided: key.undecided, c: at.c})
	}
	count := &p.Points[p.index[key]]
	count.Pairs++
	if at.c < count.c {
		count.ForkParting = parting
		count.c = at.c
	}
}

// quoteUses gives the examples that part at a tool use, or at the text beside one, what each side has there.
func (s *study) quoteUses(all []PointCount) error {
	type target struct {
		moves.Point
		text *string
	}
	wanted := map[int][]target{}
	for i := range all {
		if p := &all[i]; p.Call+p.Use > 0 {
			for side, fork := range s.example(p.Pair, p.Case, p.Trial) {
				wanted[fork] = append(wanted[fork], target{p.Point, &p.Uses[side]})
			}
		}
	}
	if len(wanted) == 0 || !s.hasUses {
		return nil
	}
	return s.scanForks("tool_uses", useColumns, func(fork int, v []rundata.Vector, row int) {
		for _, target := range wanted[fork] {
			seq, use := useAt(v, row)
			switch {
			case use.Step != target.Step || v[0].Text(row) != rundata.Main:
			case seq == target.Use:
				*target.text = strings.Clone(use.Describe(target.Differs == moves.Result))
			case target.Use == 0 && use.Call == target.Call && use.Text != "":
				*target.text = strings.Clone(use.Text)
			}
		}
	})
}
