// Package divergence measures how far variants' forks lie apart, against the
// noise between their own trials. measures/divergence.sql has the definitions.
// The work is linear in the forks that finished.
package divergence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Pair has the positions of two variants in the plan, from 0.
type Pair struct{ A, B int }

// Facet is one pair's divergence in one respect. An undefined figure is NaN, or 0 for a count.
type Facet struct {
	Pair
	Name                           string
	Distance, Noise, P             float64
	FirstStep, Cases, TrialsNeeded int
}

// Parting counts the pairs of forks that first differ at one step, or at none.
type Parting struct {
	Pair
	FirstStep int
	Undecided bool
	Pairs     int
	// Case and Trial are those of the first such pair, and Replies what it said at FirstStep.
	Case    string
	Trial   int
	Replies [2]string
	// c is the position of that case.
	c int
}

// Result is all that is measured of one run.
type Result struct {
	Facets   []Facet
	Partings []Parting
	// Forks has the pairs of two variants' forks that part at a call or a tool use.
	Forks  []ForkParting
	Points []PointCount
	// ToolSteps counts pairs of forks.
	ToolSteps map[ToolStep]int
}

// Measure compares the given pairs of variants, and each variant with itself.
func Measure(run *runs.Run, results *rundata.Results, pairs []Pair) (*Result, error) {
	if len(pairs) == 0 && run.Plan.Trials == 1 {
		return &Result{}, nil
	}
	slabs, err := slabsFor(results)
	if err != nil {
		return nil, err
	}
	return MeasureIn(slabs, run, results, pairs)
}

// MeasureIn is Measure in a given number of slabs, which changes its memory and not its result.
func MeasureIn(slabs int, run *runs.Run, results *rundata.Results, pairs []Pair) (*Result, error) {
	s, err := newStudy(run, results, slabs)
	if err != nil {
		return nil, err
	}
	defer s.slabs.close()
	tallies, own := make([]tally, len(pairs)), make([]partings, len(s.variants))
	for i, pair := range pairs {
		tallies[i] = tally{study: s, pair: pair}
	}
	for index := range slabs {
		slab, err := s.load(index)
		if err != nil {
			return nil, err
		}
		for i := range tallies {
			tallies[i].add(slab.sorted)
		}
		for variant := range own {
			s.addOwnPartings(&own[variant], variant, slab.sorted)
		}
	}
	r := &Result{Forks: s.points.Forks, Points: s.points.Points, ToolSteps: s.points.ToolSteps}
	for i := range tallies {
		r.Partings = append(r.Partings, tallies[i].found...)
		for facet := range facets {
			if facet != tools || s.hasUses {
				r.Facets = append(r.Facets, tallies[i].conclude(facet, len(pairs), uint64(run.Plan.Seed)))
			}
		}
	}
	r.Partings = append(r.Partings, slices.Concat(own...)...)
	return r, cmp.Or(s.quoteReplies(r), s.quoteUses(r.Points))
}

// quoteReplies reads the examples' replies in a pass of their own, so that no trace holds text.
func (s *study) quoteReplies(r *Result) error {
	type place struct{ fork, step int }
	wanted := map[place][]*string{}
	want := func(forks []int, step int, replies *[2]string) {
		for side, fork := range forks {
			at := place{fork, step}
			wanted[at] = append(wanted[at], &replies[side])
		}
	}
	for i, p := range r.Partings {
		if p.FirstStep > 0 {
			want(s.example(p.Pair, p.Case, p.Trial), p.FirstStep, &r.Partings[i].Replies)
		}
	}
	for i, p := range r.Points {
		if p.Step > 0 {
			want(s.example(p.Pair, p.Case, p.Trial), p.Step, &r.Points[i].Replies)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return s.scanForks("steps", "phase step reply", func(fork int, v []rundata.Vector, row int) {
		if targets := wanted[place{fork, int(v[1].Int(row))}]; targets != nil && v[0].Text(row) == rundata.Main {
			reply := strings.Clone(v[2].Text(row))
			for _, target := range targets {
				*target = reply
			}
		}
	})
}

type partings []Parting

func (p *partings) add(pair Pair, g gap, caseID string, at *trial) {
	example := Parting{Pair: pair, FirstStep: g.firstStep, Undecided: g.undecided, Pairs: 1, Case: caseID, Trial: at.number + 1, c: at.c}
	for i := range *p {
		if known := &(*p)[i]; known.FirstStep == g.firstStep && known.Undecided == g.undecided {
			known.Pairs++
			// Clusters take their cases out of order.
			if at.c < known.c {
				example.Pairs = known.Pairs
				*known = example
			}
			return
		}
	}
	*p = append(*p, example)
}

func (s *study) addOwnPartings(found *partings, variant int, trials []*trial) {
	for i := 1; i < len(trials); i++ {
		at, next := trials[i-1], trials[i]
		if x, y := &at.forks[variant], &next.forks[variant]; next.c == at.c && next.number == at.number+1 && bothRan(x, y) {
			g := compare(x, y)
			found.add(Pair{variant, variant}, g, s.cases.ID(at.c), at)
			s.points.add(Pair{variant, variant}, x, y, g.undecided, s.cases.ID(at.c), at)
		}
	}
}

// bothRan is false for a fork that did not finish, and for an imported one, which has no steps.
func bothRan(x, y *trace) bool { return len(x.steps) > 0 && len(y.steps) > 0 }
