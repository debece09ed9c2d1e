package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// bets are the shares of its wealth that each gambler stakes, on either side.
var bets = [...]float64{0.05, 0.1, 0.2, 0.35, 0.5, 0.75}

// A Draw is one independent unit of a paired comparison. Weight is at most 1, and the
// weighted sum of the unit's differences is known to lie from Least to Most.
type Draw struct{ Least, Most, Weight float64 }

// Draws counts the units that came out alike.
type Draws map[Draw]int

// AnyTime is an interval of the weighted mean difference that misses it with a
// chance of at most alpha, however often it is looked at. It holds the means
// against which betting has not multiplied the stake by 1/alpha (Waudby-Smith
// and Ramdas, "Estimating means of bounded random variables by betting").
func (d Draws) AnyTime(alpha float64) Interval {
	var up, down []wager
	// A fixed order makes the sums, and so the verdicts, the same every time.
	for _, draw := range slices.SortedFunc(maps.Keys(d), compareDraws) {
		up = append(up, wager{draw.Least, draw.Weight, float64(d[draw])})
		down = append(down, wager{-draw.Most, draw.Weight, float64(d[draw])})
	}
	return Interval{lowestMean(up, alpha), -lowestMean(down, alpha)}
}

func compareDraws(a, b Draw) int {
	return cmp.Or(cmp.Compare(a.Least, b.Least), cmp.Compare(a.Most, b.Most), cmp.Compare(a.Weight, b.Weight))
}

type wager struct{ sum, weight, times float64 }

// lowestMean bisects, since betting on a higher mean wins less the higher the mean that it is against.
func lowestMean(wagers []wager, alpha float64) float64 {
	refuted, open := -1.0, 1.0
	for range 24 {
		middle := (refuted + open) / 2
		if wealth(wagers, middle) >= 1/alpha {
			refuted = middle
		} else {
			open = middle
		}
	}
	return refuted
}

// wealth is what the half of the gamblers who bet on more than mean have made of a joint stake of 1.
func wealth(wagers []wager, mean float64) (total float64) {
	for _, bet := range bets {
		// No difference, not even -1, may ruin the gambler.
		stake := bet / (1 + max(mean, 0))
		growth := 0.0
		for _, w := range wagers {
			growth += w.times * math.Log1p(stake*(w.sum-mean*w.weight))
		}
		total += math.Exp(growth)
	}
	return total / float64(2*len(bets))
}
