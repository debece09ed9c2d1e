package divergence

import (
	"math"
	"math/rand/v2"
)

const (
	// enoughExtremes ends a test early, since p is then known well enough (Besag and Clifford's sequential test).
	enoughExtremes = 100
	// maxTabled is the most trials for which a block's outcomes are worked out beforehand.
	maxTabled = 7
)

// term is what trials i and j of a block add to the excess. Swapping the
// variants in just one of the two flips its sign.
type term struct {
	i, j   uint8
	weight float64
}

// block is some trials of one cluster. Blocks are swapped independently.
type block struct {
	trials int
	terms  []term
}

// excess has a bit of swaps set for each trial that is swapped.
func (b block) excess(swaps uint64) (sum float64) {
	for _, t := range b.terms {
		flip := (swaps>>t.i ^ swaps>>t.j) << 63
		sum += math.Float64frombits(math.Float64bits(t.weight) ^ flip)
	}
	return sum
}

// permutationP is the share of random swaps whose excess is at least the one observed.
func permutationP(blocks []block, draws int, seed uint64) float64 {
	var observed, scale float64
	tables := make([][]float64, len(blocks))
	for k, b := range blocks {
		observed += b.excess(0)
		for _, t := range b.terms {
			scale += math.Abs(t.weight)
		}
		if b.trials > maxTabled {
			continue
		}
		// Swapping every trial changes nothing, so the last one can stay.
		tables[k] = make([]float64, 1<<(b.trials-1))
		for swaps := range tables[k] {
			tables[k][swaps] = b.excess(uint64(swaps))
		}
	}
	random, extremes := rand.NewPCG(seed, hashStart), 0
	for draw := 1; draw <= draws; draw++ {
		sum := 0.0
		for k, table := range tables {
			if swaps := random.Uint64(); table != nil {
				sum += table[swaps&uint64(len(table)-1)]
			} else {
				sum += blocks[k].excess(swaps)
			}
		}
		if sum >= observed-1e-9*scale {
			if extremes++; extremes == enoughExtremes {
				return enoughExtremes / float64(draw)
			}
		}
	}
	return float64(extremes+1) / float64(draws+1)
}
