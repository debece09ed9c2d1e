// Package divergence measures how far variants' forks lie apart, against the
// noise between their own trials. measures/divergence.sql has the definitions.
// The work is linear in cases and in trials.
package divergence

import (
	"cmp"
	"math"
	"strings"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// maxBlock is the most trials that are all compared with each other. More are split into even blocks.
const maxBlock = 32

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
	r := &Result{}
	if len(pairs) == 0 && run.Plan.Trials == 1 {
		return r, nil
	}
	s, err := load(run, results)
	if err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		t := &tally{study: s, pair: pair}
		r.Partings = append(r.Partings, t.sameTrials()...)
		t.acrossTrials()
		for facet := range facets {
			if facet != tools || s.hasUses {
				r.Facets = append(r.Facets, t.conclude(facet, len(pairs), uint64(run.Plan.Seed)))
			}
		}
	}
	for variant := range run.Plan.Variants {
		r.Partings = append(r.Partings, s.ownPartings(variant)...)
	}
	r.Forks = s.points.Forks
	r.Points = s.points.Points
	r.ToolSteps = s.points.ToolSteps
	return r, cmp.Or(s.quoteReplies(r), s.quoteUses(r.Points))
}

// example returns two forks of a case: of one trial, or for a variant against itself of that and the next.
func (s *study) example(pair Pair, caseID string, trial int) []*trace {
	c, otherTrial := s.caseAt[caseID], trial-1
	if pair.A == pair.B {
		otherTrial++
	}
	return []*trace{s.at(c, trial-1, pair.A), s.at(c, otherTrial, pair.B)}
}

// quoteReplies reads the examples' replies in a pass of their own, so that no trace holds text.
func (s *study) quoteReplies(r *Result) error {
	type place struct {
		fork *trace
		step int
	}
	wanted := map[place][]*string{}
	want := func(forks []*trace, step int, replies *[2]string) {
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
	return s.scanForks("steps", "phase step reply", func(t *trace, v []rundata.Vector, row int) {
		if targets := wanted[place{t, int(v[1].Int(row))}]; targets != nil && v[0].Text(row) == rundata.Main {
			reply := strings.Clone(v[2].Text(row))
			for _, target := range targets {
				*target = reply
			}
		}
	})
}

type partings []Parting

func (p *partings) add(pair Pair, g gap, caseID string, trial int) {
	for i := range *p {
		if known := &(*p)[i]; known.FirstStep == g.firstStep && known.Undecided == g.undecided {
			known.Pairs++
			return
		}
	}
	*p = append(*p, Parting{Pair: pair, FirstStep: g.firstStep, Undecided: g.undecided, Pairs: 1, Case: caseID, Trial: trial + 1})
}

func (s *study) ownPartings(variant int) (found partings) {
	for c, id := range s.cases {
		for trial := range s.trials - 1 {
			if x, y := s.at(c, trial, variant), s.at(c, trial+1, variant); bothRan(x, y) {
				g := compare(x, y)
				found.add(Pair{variant, variant}, g, id, trial)
				s.points.add(Pair{variant, variant}, x, y, g.undecided, id, trial)
			}
		}
	}
	return found
}

// bothRan is false for a fork that did not finish, and for an imported one, which has no steps.
func bothRan(x, y *trace) bool { return len(x.steps) > 0 && len(y.steps) > 0 }

// tally gathers one pair's figures. Its means are over cases.
type tally struct {
	*study
	pair      Pair
	firstStep int
	shown     [facets]bool

	sameTrial, between, withinA, withinB [facets]mean
	blocks                               [facets][]block
	// freedom is the number of swaps that can change the excess, and used the clusters that have forks to compare.
	freedom, used int
}

func (t *tally) forks(c, trial int) (a, b *trace) {
	return t.at(c, trial, t.pair.A), t.at(c, trial, t.pair.B)
}

func (t *tally) sameTrials() (found partings) {
	for c, id := range t.cases {
		var own [facets]mean
		for trial := range t.trials {
			a, b := t.forks(c, trial)
			if !bothRan(a, b) {
				continue
			}
			g, inA, inB := compare(a, b), a.shows(), b.shows()
			t.points.add(t.pair, a, b, g.undecided, id, trial)
			if found.add(t.pair, g, id, trial); g.firstStep > 0 && (t.firstStep == 0 || g.firstStep < t.firstStep) {
				t.firstStep = g.firstStep
			}
			for f := range facets {
				own[f].add(g.distance[f])
				t.shown[f] = t.shown[f] || inA[f] || inB[f]
			}
		}
		for f := range facets {
			t.sameTrial[f].add(own[f].value())
		}
	}
	return found
}

// acrossTrials swaps a cluster's cases together, since those of one setup share a state in each trial.
func (t *tally) acrossTrials() {
	parts := (t.trials + maxBlock - 1) / maxBlock
	// weights has, for each facet, block and two of its trials, their term of the excess.
	size := (t.trials + parts - 1) / parts
	weights := make([][facets]float64, parts*size*size)
	for _, cluster := range t.clusters {
		clear(weights)
		finished := make([]bool, t.trials)
		for _, c := range cluster {
			t.addCase(c, parts, size, weights, finished)
		}
		t.addBlocks(parts, size, weights, finished)
	}
}

// addCase deals the trials to the blocks in turn: trial i of block k is number k + i*parts.
func (t *tally) addCase(c, parts, size int, weights [][facets]float64, finished []bool) {
	var between, withinA, withinB [facets]mean
	for first := range t.trials {
		a1, b1 := t.forks(c, first)
		if !bothRan(a1, b1) {
			continue
		}
		finished[first] = true
		for second := first + parts; second < t.trials; second += parts {
			a2, b2 := t.forks(c, second)
			if !bothRan(a2, b2) {
				continue
			}
			ab, ba, aa, bb := compare(a1, b2).distance, compare(b1, a2).distance, compare(a1, a2).distance, compare(b1, b2).distance
			weight := &weights[(first%parts*size+first/parts)*size+second/parts]
			for f := range facets {
				between[f].add(ab[f])
				between[f].add(ba[f])
				withinA[f].add(aa[f])
				withinB[f].add(bb[f])
				if excess := ab[f] + ba[f] - aa[f] - bb[f]; !math.IsNaN(excess) {
					weight[f] += excess
				}
			}
		}
	}
	for f := range facets {
		t.between[f].add(between[f].value())
		t.withinA[f].add(withinA[f].value())
		t.withinB[f].add(withinB[f].value())
	}
}

func (t *tally) addBlocks(parts, size int, weights [][facets]float64, finished []bool) {
	trials := 0
	for _, ok := range finished {
		if ok {
			trials++
		}
	}
	if trials > 0 {
		t.freedom, t.used = t.freedom+max(trials-parts, 0), t.used+1
	}
	for f := range facets {
		for k := range parts {
			b := block{trials: size}
			for at, weight := range weights[k*size*size : (k+1)*size*size] {
				if math.Abs(weight[f]) > 1e-12 {
					b.terms = append(b.terms, term{uint8(at / size), uint8(at % size), weight[f]})
				}
			}
			if b.terms != nil {
				t.blocks[f] = append(t.blocks[f], b)
			}
		}
	}
}

func (t *tally) conclude(f, tests int, seed uint64) Facet {
	nan := math.NaN()
	result := Facet{Pair: t.pair, Name: facetNames[f], Distance: nan, Noise: nan, P: nan, FirstStep: t.firstStep}
	if !t.shown[f] {
		return result
	}
	// The smallest p that n free swaps can give is 2^-n.
	if needed := int(math.Ceil(math.Log2(float64(tests) / stats.Alpha))); t.freedom < needed {
		result.TrialsNeeded = max((needed+t.used-1)/t.used, t.trials-1) + 1
	}
	if t.between[f].n == 0 {
		result.Distance, result.Cases = t.sameTrial[f].value(), t.sameTrial[f].n
		return result
	}
	result.Distance, result.Cases = t.between[f].value(), t.between[f].n
	if result.Noise = (t.withinA[f].value() + t.withinB[f].value()) / 2; !math.IsNaN(result.Noise) {
		// Enough draws for the smallest p to outlast Holm's correction.
		result.P = permutationP(t.blocks[f], max(1000, 40*tests)-1, seed)
	}
	return result
}
