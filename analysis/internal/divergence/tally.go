package divergence

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/forklab/forklab/internal/base/stats"
)

// maxBlock is the most trials that are all compared with each other. More are split into even blocks.
const maxBlock = 32

// tally gathers one pair's figures. Its means are over cases.
type tally struct {
	*study
	pair      Pair
	found     partings
	firstStep int
	shown     [facets]bool

	sameTrial, between, withinA, withinB [facets]mean
	blocks                               [facets][]block
	// freedom is the number of swaps that can change the excess, and used the clusters that have forks to compare.
	freedom, used int
}

func (t *tally) forks(at *trial) (a, b *trace) { return &at.forks[t.pair.A], &at.forks[t.pair.B] }

// groups yields the neighbours that have one key.
func groups(trials []*trial, key func(*trial) int) iter.Seq[[]*trial] {
	return func(yield func([]*trial) bool) {
		for start, end := 0, 0; start < len(trials); start = end {
			for end < len(trials) && key(trials[end]) == key(trials[start]) {
				end++
			}
			if !yield(trials[start:end]) {
				return
			}
		}
	}
}

// add takes whole clusters, and swaps a cluster's cases together, since those of one setup share a state in each trial.
func (t *tally) add(trials []*trial) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(at *trial) bool { return !bothRan(t.forks(at)) })
	parts := (t.trials + maxBlock - 1) / maxBlock
	e := excesses{parts: parts, size: (t.trials + parts - 1) / parts, weights: map[int][][facets]float64{}}
	finished := map[int]bool{}
	for cluster := range groups(trials, func(at *trial) int { return int(t.clusterOf[at.c]) }) {
		clear(e.weights)
		clear(finished)
		for ofCase := range groups(cluster, func(at *trial) int { return at.c }) {
			t.sameTrials(ofCase)
			t.acrossTrials(ofCase, e)
		}
		for _, at := range cluster {
			finished[at.number] = true
		}
		t.freedom += max(len(finished)-parts, 0)
		t.used++
		t.addBlocks(e)
	}
}

func (t *tally) sameTrials(ofCase []*trial) {
	var own [facets]mean
	for _, at := range ofCase {
		a, b := t.forks(at)
		g, inA, inB := compare(a, b), a.shows(), b.shows()
		t.points.add(t.pair, a, b, g.undecided, t.cases.ID(at.c), at)
		t.found.add(t.pair, g, t.cases.ID(at.c), at)
		if g.firstStep > 0 && (t.firstStep == 0 || g.firstStep < t.firstStep) {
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

// excesses are the terms of one cluster. Its trials are dealt to the blocks in turn: trial i of block k is number k + i*parts.
type excesses struct {
	parts, size int
	// weights has, for each block with any, two of its trials and facet, their term of the excess.
	weights map[int][][facets]float64
}

func (e excesses) weight(first, second int) *[facets]float64 {
	k := first % e.parts
	if e.weights[k] == nil {
		e.weights[k] = make([][facets]float64, e.size*e.size)
	}
	return &e.weights[k][first/e.parts*e.size+second/e.parts]
}

func (t *tally) acrossTrials(ofCase []*trial, e excesses) {
	var between, withinA, withinB [facets]mean
	for _, first := range ofCase {
		a1, b1 := t.forks(first)
		for second := first.number + e.parts; second < t.trials; second += e.parts {
			i, finished := slices.BinarySearchFunc(ofCase, second, func(at *trial, number int) int { return at.number - number })
			if !finished {
				continue
			}
			a2, b2 := t.forks(ofCase[i])
			ab, ba, aa, bb := compare(a1, b2).distance, compare(b1, a2).distance, compare(a1, a2).distance, compare(b1, b2).distance
			weight := e.weight(first.number, second)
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

func (t *tally) addBlocks(e excesses) {
	for _, k := range slices.Sorted(maps.Keys(e.weights)) {
		for f := range facets {
			b := block{trials: e.size}
			for at, weight := range e.weights[k] {
				if math.Abs(weight[f]) > 1e-12 {
					b.terms = append(b.terms, term{uint8(at / e.size), uint8(at % e.size), weight[f]})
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
