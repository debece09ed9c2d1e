package blame

import (
	"math"
	"math/rand/v2"
	"slices"
)

// The search believes that the chance of passing takes one of some levels at each call. From call
// to call it mostly stays, sometimes drifts to the next level, and now and then jumps to any, up or down.
var levels = [...]float64{0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98}

const (
	// drifts and jumps are how many of each a fork is expected to have.
	drifts = 3.0
	jumps  = 2.0
	// leastFall is the smallest fall that is looked for.
	leastFall = 0.25
	// curves is the number of whole curves that are drawn to stand for the belief.
	curves = 300
)

type byLevel [len(levels)]float64

// belief is a sample of the curves that could have given the trials so far. Index i is call i+1.
type belief struct {
	curves [][]float64
	// blamed has, for each curve, the call of its largest fall, or 0 if that is small.
	blamed []int
}

// believe filters forward over the calls, and draws curves backward.
func believe(tallies []Tally, random *rand.Rand) belief {
	moves := movesOver(len(tallies))
	forward := make([]byLevel, len(tallies))
	for i, tally := range tallies {
		total := 0.0
		for to, chance := range levels {
			prior := 1.0
			if i > 0 {
				prior = 0
				for from := range levels {
					prior += forward[i-1][from] * moves[from][to]
				}
			}
			forward[i][to] = prior * math.Pow(chance, float64(tally.Passed)) * math.Pow(1-chance, float64(tally.Trials-tally.Passed))
			total += forward[i][to]
		}
		for to := range levels {
			forward[i][to] /= total
		}
	}
	var b belief
	for range curves {
		curve := drawCurve(forward, moves, random)
		b.curves = append(b.curves, curve)
		b.blamed = append(b.blamed, largestFall(curve, leastFall))
	}
	return b
}

func movesOver(calls int) (moves [len(levels)]byLevel) {
	drift := min(drifts/float64(calls), 0.3)
	jump := min(jumps/float64(calls), 0.3)
	for from := range levels {
		for to := range levels {
			moves[from][to] = jump / float64(len(levels))
		}
		moves[from][from] += 1 - drift - jump
		moves[from][max(from-1, 0)] += drift / 2
		moves[from][min(from+1, len(levels)-1)] += drift / 2
	}
	return moves
}

func drawCurve(forward []byLevel, moves [len(levels)]byLevel, random *rand.Rand) []float64 {
	curve := make([]float64, len(forward))
	next := -1
	for i, weights := range slices.Backward(forward) {
		for from := range levels {
			if next >= 0 {
				weights[from] *= moves[from][next]
			}
		}
		next = draw(weights[:], random)
		curve[i] = levels[next]
	}
	return curve
}

// draw picks an index with a chance in proportion to its weight.
func draw(weights []float64, random *rand.Rand) int {
	total := 0.0
	for _, weight := range weights {
		total += weight
	}
	point := random.Float64() * total
	for i, weight := range weights {
		point -= weight
		if point < 0 {
			return i
		}
	}
	return len(weights) - 1
}

// largestFall returns 0 if every fall is below the least.
func largestFall(curve []float64, least float64) (call int) {
	largest := least
	for i := range len(curve) - 1 {
		if fall := curve[i] - curve[i+1]; fall >= largest {
			largest = fall
			call = i + 1
		}
	}
	return call
}

// shares returns the share of the curves that blame each call. Index 0 is for those that blame none.
func (b belief) shares() []float64 {
	shares := make([]float64, len(b.curves[0]))
	for _, call := range b.blamed {
		shares[call] += 1.0 / curves
	}
	return shares
}

// shareFalling is that of the curves which fall by some amount or more at one call.
func (b belief) shareFalling(amount float64) (share float64) {
	for _, curve := range b.curves {
		if largestFall(curve, amount) > 0 {
			share += 1.0 / curves
		}
	}
	return share
}

func (b belief) chanceAt(call int) (mean float64) {
	for _, curve := range b.curves {
		mean += curve[call-1] / curves
	}
	return mean
}

// information is how much one more trial at a call would tell about which call is to blame.
func (b belief) information(call int, shares []float64) float64 {
	passing := make([]float64, len(shares))
	for i, curve := range b.curves {
		passing[b.blamed[i]] += curve[call-1] / curves
	}
	information := entropy(b.chanceAt(call))
	for blamed, share := range shares {
		if share > 0 {
			information -= share * entropy(passing[blamed]/share)
		}
	}
	return max(information, 0)
}

func entropy(chance float64) float64 {
	return -chance*math.Log(chance) - (1-chance)*math.Log(1-chance)
}
