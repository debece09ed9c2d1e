package stats

import "math"

// The tests of a Comparison.
const (
	McNemar = "mcnemar"
	Student = "t"
)

// Paired is a sample of differences between two variants' scores on the same units.
type Paired struct {
	Sample
	// Wins and Losses count the units that differ, by sign.
	Wins, Losses float64
	// Whole says that each cluster is one unit, on which both variants scored 0 or 1.
	Whole bool
	// Step is the least by which a cluster's total can change. It is 0 for graded scores.
	Step float64
}

// A Comparison is a mean difference with its test. One cluster may allow no test.
type Comparison struct {
	Estimate
	Test string
	P    float64
}

// Compare tests whether the mean difference is zero.
func (p Paired) Compare() Comparison {
	e := p.moments()
	c := Comparison{Estimate: e, Test: p.test(e), P: math.NaN()}
	switch {
	case c.Test == McNemar:
		c.P = SignTest(p.Wins, p.Losses)
	case c.Test == Student && e.Mean == 0:
		c.P = 1
	case c.Test == Student:
		c.P = TTest(e.Mean/p.testedSE(e), e.Degrees)
	}
	if !math.IsNaN(e.SE) {
		c.Interval = p.interval(c)
	}
	return c
}

func (p Paired) test(e Estimate) string {
	if p.Whole && len(p.Groups) == 1 {
		// Where a unit could have changed by less, that lesser change would get t, and a collapse must not fare worse.
		collapsed := e.SE == 0 && e.Mean != 0 && p.Step < p.Groups[0].Weight*(1-tiny)
		if !collapsed {
			return McNemar
		}
	}
	if math.IsNaN(e.SE) {
		return ""
	}
	return Student
}

// gradedCertainty, to the power of the degrees of freedom, is the largest t of graded
// scores. It is below what two clusters need, since two grades are often alike by chance.
const gradedCertainty = 12

// testedSE is no less than if one cluster had been one step out of line. So clusters
// that all move alike are the strongest evidence of their design, and yet not certain.
func (p Paired) testedSE(e Estimate) float64 {
	if p.Step == 0 {
		return max(e.SE, math.Abs(e.Mean)/math.Pow(gradedCertainty, e.Degrees))
	}
	_, weight := p.size()
	return max(e.SE, p.Step/weight)
}

// fewDifferences is the number of units that must differ before their spread can be trusted.
const fewDifferences = 10

func (p Paired) interval(c Comparison) Interval {
	// The interval of the difference's size is mirrored for a fall.
	size := c.Estimate
	size.Mean = math.Abs(c.Mean)
	var i Interval
	switch {
	case c.SE == 0 && c.Test == Student && c.P <= Alpha:
		// The test has found the direction.
		i = Interval{withUnseen(size, 0), withUnseen(size, 1)}
	case c.SE == 0:
		i = Interval{withUnseen(size, -1), withUnseen(size, 1)}
	default:
		size.SE = p.testedSE(c.Estimate)
		i = tInterval(size, -1)
		isSparse := p.Binary && p.Wins+p.Losses < min(fewDifferences, nearAnEnd*p.Units)
		if isSparse || p.Binary && size.Mean > 1-nearAnEnd {
			i = i.hull(skewedInterval(size))
		}
		if isSparse && c.P > Alpha {
			i.Lo = min(i.Lo, withUnseen(size, -1))
		}
	}
	switch {
	case c.Mean < 0:
		return Interval{-i.Hi, -i.Lo}
	case c.Mean == 0:
		return Interval{-i.Hi, i.Hi}
	}
	return i
}

// withUnseen is the mean had the sample missed as many clusters of some value as it well could.
func withUnseen(e Estimate, value float64) float64 {
	missed := 1 - math.Pow(Alpha/2, 1/(e.Degrees+1))
	return e.Mean + missed*(value-e.Mean)
}
