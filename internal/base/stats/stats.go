// Package stats holds the formulas behind intervals and tests. Intervals are at
// 95%, tests are two-sided, and an undefined figure is NaN.
package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Alpha is the level of every test.
	Alpha = 0.05
	// tiny is a difference of scores that only rounding makes.
	tiny = 1e-12
)

// z is the normal quantile of an interval.
var z = distuv.UnitNormal.Quantile(1 - Alpha/2)

// Interval is a 95% confidence interval.
type Interval struct{ Lo, Hi float64 }

// Bound returns Lo for a negative side, and else Hi.
func (i Interval) Bound(side float64) float64 {
	if side < 0 {
		return i.Lo
	}
	return i.Hi
}

// hull is the least interval that holds both.
func (i Interval) hull(other Interval) Interval {
	return Interval{min(i.Lo, other.Lo), max(i.Hi, other.Hi)}
}

// Wilson is the score interval of a share among n.
func Wilson(share, n float64) Interval {
	centre, margin := share+z*z/(2*n), z*math.Sqrt(max(share*(1-share), 0)/n+z*z/(4*n*n))
	i := Interval{(centre - margin) / (1 + z*z/n), (centre + margin) / (1 + z*z/n)}
	if share <= 0 {
		i.Lo = 0
	}
	if share >= 1 {
		i.Hi = 1
	}
	return i
}

// clopperPearson is the exact interval of a share among n, which need not be whole.
func clopperPearson(share, n float64) Interval {
	hits := share * n
	i := Interval{0, 1}
	if share > tiny {
		i.Lo = mathext.InvRegIncBeta(hits, n-hits+1, Alpha/2)
	}
	if share < 1-tiny {
		i.Hi = mathext.InvRegIncBeta(hits+1, n-hits, 1-Alpha/2)
	}
	return i
}

// TQuantile is the quantile of Student's t distribution.
func TQuantile(p, degrees float64) float64 {
	if !(p > 0 && p < 1 && degrees >= 1) {
		return math.NaN()
	}
	return distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(p)
}

// TTest is the p-value of a t statistic.
func TTest(t, degrees float64) float64 {
	if math.IsNaN(t) || !(degrees >= 1) {
		return math.NaN()
	}
	return mathext.RegIncBeta(degrees/2, 0.5, degrees/(degrees+t*t))
}

// SignTest is the exact p-value of so many wins and losses under a fair coin.
// On the discordant pairs of 0/1 scores it is McNemar's test.
func SignTest(wins, losses float64) float64 {
	switch {
	case !(wins >= 0 && losses >= 0):
		return math.NaN()
	case wins == losses:
		return 1
	}
	return min(2*mathext.RegIncBeta(max(wins, losses), min(wins, losses)+1, 0.5), 1)
}
