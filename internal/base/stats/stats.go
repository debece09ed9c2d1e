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
	power = 0.8
)

// Interval is a 95% confidence interval.
type Interval struct{ Lo, Hi float64 }

// Bound returns Lo for a negative side, and else Hi.
func (i Interval) Bound(side float64) float64 {
	if side < 0 {
		return i.Lo
	}
	return i.Hi
}

// Sums are sums over clusters, each with a total score y and a total weight w.
type Sums struct{ Clusters, Y, W, YY, YW, WW float64 }

// Add counts one cluster.
func (s *Sums) Add(y, w float64) {
	*s = Sums{s.Clusters + 1, s.Y + y, s.W + w, s.YY + y*y, s.YW + y*w, s.WW + w*w}
}

// StandardError is the cluster-robust standard error of the mean Y/W.
func (s Sums) StandardError() float64 {
	if s.Clusters < 2 {
		return math.NaN()
	}
	mean := s.Y / s.W
	squares := s.YY - 2*mean*s.YW + mean*mean*s.WW
	// Rounding must not pass for spread, or a constant would test as certain.
	if squares <= 1e-13*s.YY || squares < 1e-24 {
		return 0
	}
	return math.Sqrt(s.Clusters/(s.Clusters-1)*squares) / s.W
}

// Wilson is the score interval of a share among n.
func Wilson(share, n float64) Interval {
	z := distuv.UnitNormal.Quantile(1 - Alpha/2)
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

// DifferenceInterval is the t interval of a mean difference of scores. A sample
// without spread would claim certainty. Its interval allows for the largest
// share of quite different clusters that a sample of its size could have missed.
func DifferenceInterval(diff, se, clusters float64) Interval {
	if se == 0 {
		missed := 1 - math.Pow(Alpha/2, 1/clusters)
		return Interval{diff - missed*(1+diff), diff + missed*(1-diff)}
	}
	margin := TQuantile(1-Alpha/2, clusters-1) * se
	return Interval{max(diff-margin, -1), min(diff+margin, 1)}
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

// CasesNeeded is how many cases find a difference of the size seen with 80%
// power, given its standard error over n cases in some clusters, as one of
// several tests. It is more than n, and enough for a sign test to succeed.
func CasesNeeded(diff, se, n, clusters, tests float64) float64 {
	if diff == 0 || !(tests >= 1) {
		return math.NaN()
	}
	alpha := Alpha / tests
	z := distuv.UnitNormal.Quantile(1-alpha/2) + distuv.UnitNormal.Quantile(power)
	return math.Ceil(max(z*z*se*se*n/(diff*diff), n+1, math.Ceil(math.Log2(2/alpha))*n/clusters))
}
