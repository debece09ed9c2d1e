package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// Confusion counts forks by a scorer's verdict and a person's.
type Confusion struct{ TruePass, TrueFail, FalsePass, FalseFail int }

// Add counts one fork.
func (c *Confusion) Add(scorer, person bool) {
	switch {
	case scorer && person:
		c.TruePass++
	case scorer:
		c.FalsePass++
	case person:
		c.FalseFail++
	default:
		c.TrueFail++
	}
}

// Size is the number of forks.
func (c Confusion) Size() int { return c.TruePass + c.TrueFail + c.FalsePass + c.FalseFail }

// Agreement is the share of forks on which the two agree.
func (c Confusion) Agreement() float64 { return float64(c.TruePass+c.TrueFail) / float64(c.Size()) }

// Kappa is Cohen's. It is undefined where both gave every fork one and the same verdict.
func (c Confusion) Kappa() float64 {
	scorer := float64(c.TruePass+c.FalsePass) / float64(c.Size())
	person := float64(c.TruePass+c.FalseFail) / float64(c.Size())
	chance := scorer*person + (1-scorer)*(1-person)
	return (c.Agreement() - chance) / (1 - chance)
}

// DrawTest is the exact two-sided p-value of so many hits among those drawn at random from a total, of which some are marked.
func DrawTest(hits, drawn, marked, total int) float64 {
	ways := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	var fewer, more float64
	for k := max(drawn+marked-total, 0); k <= min(drawn, marked); k++ {
		chance := math.Exp(ways(marked, k) + ways(total-marked, drawn-k) - ways(total, drawn))
		if k <= hits {
			fewer += chance
		}
		if k >= hits {
			more += chance
		}
	}
	return min(2*fewer, 2*more, 1)
}
