package stats

import (
	"math"
	"slices"
)

// A Sample sums up the scores of units, such as cases, that lie in independent clusters.
type Sample struct {
	Groups []Group
	Units  float64
	// Binary says that every trial scored 0 or 1, and Single that each cluster is one trial.
	Binary, Single bool
}

// A Group is the clusters of one weight. A cluster's total is the weighted sum of its scores.
type Group struct{ Weight, Clusters, Totals, Squares float64 }

// Add counts one cluster.
func (s *Sample) Add(total, weight float64) {
	i := slices.IndexFunc(s.Groups, func(g Group) bool { return g.Weight == weight })
	if i < 0 {
		i = len(s.Groups)
		s.Groups = append(s.Groups, Group{Weight: weight})
	}
	s.Groups[i].Clusters++
	s.Groups[i].Totals += total
	s.Groups[i].Squares += total * total
}

func (s Sample) size() (clusters, weight float64) {
	for _, g := range s.Groups {
		clusters += g.Clusters
		weight += g.Clusters * g.Weight
	}
	return clusters, weight
}

// An Estimate is a mean with its standard error, the degrees of freedom of that, and its interval.
type Estimate struct {
	Mean, SE, Degrees float64
	Interval
}

// moments has the bias-reduced (CR2) standard error, and no interval yet.
func (s Sample) moments() Estimate {
	e := Estimate{SE: math.NaN(), Degrees: s.degrees(1), Interval: Interval{math.NaN(), math.NaN()}}
	clusters, weight := s.size()
	for _, g := range s.Groups {
		e.Mean += g.Totals
	}
	e.Mean /= weight
	if math.Abs(e.Mean) < tiny {
		e.Mean = 0
	}
	if clusters < 2 {
		return e
	}
	variance := 0.0
	for _, g := range s.Groups {
		expected := e.Mean * g.Weight
		squares := g.Squares - 2*expected*g.Totals + g.Clusters*expected*expected
		// Rounding must not pass for spread.
		if squares > 1e-13*g.Squares && math.Sqrt(squares) > tiny*g.Weight {
			variance += squares / (1 - g.Weight/weight)
		}
	}
	e.SE = math.Sqrt(variance) / weight
	return e
}

// degrees are Bell and McCaffrey's degrees of freedom, (tr M)² / tr(M²), for so
// many copies of the design. With weights that add up to 1, tr M is 1.
func (s Sample) degrees(copies float64) float64 {
	clusters, weight := s.size()
	if clusters*copies < 2 {
		return math.NaN()
	}
	if len(s.Groups) == 1 {
		return clusters*copies - 1
	}
	var trace, earlier float64
	for _, g := range s.Groups {
		count := g.Clusters * copies
		share := g.Weight / (weight * copies)
		term := share * share / (1 - share)
		trace += count*share*share + count*(count-1)*term*term + 2*count*term*earlier
		earlier += count * term
	}
	return max(1/trace, 1)
}

// Estimate gives the mean of scores that lie between 0 and 1.
func (s Sample) Estimate() Estimate {
	e := s.moments()
	switch {
	case s.Binary && s.Single && len(s.Groups) == 1:
		e.Interval = Wilson(e.Mean, s.Groups[0].Clusters)
	case math.IsNaN(e.SE):
	case e.SE == 0 && s.Binary:
		e.Interval = clopperPearson(e.Mean, e.Degrees+1)
	case e.SE == 0:
		// The t interval would claim certainty.
		e.Interval = Wilson(e.Mean, e.Degrees+1)
	default:
		e.Interval = tInterval(e, 0)
		if s.Binary && isNearAnEnd(e.Mean) {
			e.Interval = e.hull(skewedInterval(e))
		}
	}
	return e
}

// tInterval is cut to the range from lowest to 1.
func tInterval(e Estimate, lowest float64) Interval {
	margin := TQuantile(1-Alpha/2, e.Degrees) * e.SE
	return Interval{max(e.Mean-margin, lowest), min(e.Mean+margin, 1)}
}

// nearAnEnd is the distance from 0 or 1 within which a mean of 0/1 trials is too skewed for t.
const nearAnEnd = 0.3

func isNearAnEnd(share float64) bool { return min(share, 1-share) < nearAnEnd-tiny }

// skewedInterval is Clopper and Pearson's, on as many independent trials as would
// give the standard error, and at least one for each effective cluster.
//
// Near an end, a sample may have missed the rare clusters that fail or pass whole,
// and then its spread is far too small. So the spread is drawn towards that of such
// clusters, the more the nearer the end. The constants were chosen by simulation.
func skewedInterval(e Estimate) Interval {
	clusters := e.Degrees + 1
	unseen := 3 * math.Pow(2*e.Mean-1, 6)
	widest := clusters*e.Mean*(1-e.Mean) + unseen
	seen := clusters*clusters*e.SE*e.SE + unseen
	trials := clusters * widest / seen * z / TQuantile(1-Alpha/2, e.Degrees)
	return clopperPearson(e.Mean, max(trials, clusters))
}
