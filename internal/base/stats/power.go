package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	power = 0.8
	// mostExact is the number of discordant pairs from which McNemar's power is as good as normal.
	mostExact = 200
	// mostNoncentral is the degrees of freedom from which the power of t is as good as normal.
	mostNoncentral = 100
	// mostClusters is more than anyone could run.
	mostClusters = 1 << 40
)

// CasesNeeded is how many units, in clusters like those seen, would let Compare find
// a difference of the size seen with 80% power, as one of several tests. It is more than there are.
func (p Paired) CasesNeeded(tests float64) float64 {
	e := p.moments()
	if e.Mean == 0 || !(tests >= 1) || p.test(e) == "" {
		return math.NaN()
	}
	alpha := Alpha / tests
	powerOf := p.studentPower(e, alpha)
	if p.test(e) == McNemar {
		powerOf = p.mcNemarPower(alpha)
	}
	clusters, _ := p.size()
	least := clusters + 1
	if e.SE > 0 {
		reach := distuv.UnitNormal.Quantile(1-alpha/2) + distuv.UnitNormal.Quantile(power)
		ratio := reach * e.SE / e.Mean
		least = max(least, math.Ceil(clusters*ratio*ratio))
	}
	span := 1.0
	for least+span < mostClusters && powerOf(least+span) < power {
		span *= 2
	}
	if least+span >= mostClusters {
		return math.NaN()
	}
	more := sort.Search(int(span), func(more int) bool { return powerOf(least+float64(more)) >= power })
	return math.Ceil((least + float64(more)) * p.Units / clusters)
}

// studentPower gives the chance of a verdict by t, for a number of clusters.
func (p Paired) studentPower(e Estimate, alpha float64) func(clusters float64) float64 {
	seen, _ := p.size()
	return func(clusters float64) float64 {
		copies := clusters / seen
		degrees := p.degrees(copies)
		critical := TQuantile(1-alpha/2, degrees)
		shift := math.Abs(e.Mean) / p.testedSE(e) * math.Sqrt(copies)
		if degrees >= mostNoncentral || math.IsInf(shift, 0) {
			return distuv.UnitNormal.CDF((shift - critical) / math.Sqrt(1+critical*critical/(2*degrees)))
		}
		return 1 - distuv.NoncentralT{Nu: degrees, Mu: shift}.CDF(critical)
	}
}

// mcNemarPower gives the chance of a verdict by the exact test, for a number of pairs.
func (p Paired) mcNemarPower(alpha float64) func(pairs float64) float64 {
	discordance := (p.Wins + p.Losses) / p.Units
	diff := math.Abs(p.Wins-p.Losses) / p.Units
	against := min(p.Wins, p.Losses) / (p.Wins + p.Losses)
	// given has the power for each number of discordant pairs.
	var given []float64
	// allowed is the most of them that may go the other way.
	allowed := -1.0
	powerGiven := func(discordant int) float64 {
		for len(given) <= discordant {
			n := float64(len(given))
			if SignTest(n-allowed-1, allowed+1) <= alpha {
				allowed++
			}
			given = append(given, distuv.Binomial{N: n, P: against}.CDF(allowed))
		}
		return given[discordant]
	}
	return func(pairs float64) float64 {
		expected := pairs * discordance
		if expected > mostExact {
			critical := distuv.UnitNormal.Quantile(1-alpha/2)*math.Sqrt(expected) + 1
			return distuv.UnitNormal.CDF((pairs*diff - critical) / math.Sqrt(expected-pairs*diff*diff))
		}
		if discordance == 1 {
			return powerGiven(int(pairs))
		}
		total := 0.0
		for discordant := range int(min(pairs, 2*expected+20)) + 1 {
			total += distuv.Binomial{N: pairs, P: discordance}.Prob(float64(discordant)) * powerGiven(discordant)
		}
		return total
	}
}
