// Package reviewed sets a run's scorer beside people's reviews: how often they agree, and
// the scores and differences that people would give. An undefined figure is NaN.
package reviewed

import (
	"math"
	"slices"

	"github.com/forklab/forklab/analysis/internal/divergence"
	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Result has every figure of one run. It is empty if the run has no reviews.
type Result struct {
	Reviews     []Review
	Scores      []Score
	Comparisons []Comparison
}

// Review is a person's verdict. IsSampled says that it is part of a random sample.
type Review struct {
	reviews.Review
	IsSampled bool
}

// Score is one variant by one metric.
type Score struct {
	Variant, Metric string
	// Confusion has all the reviews, and the Estimate those of the N cases of a random sample.
	stats.Confusion
	stats.Estimate
	N int
	// Scorer is the share of forks that the scorer passed.
	Scorer float64
	// Sample says why the reviews count as random, and Reason why a figure is absent.
	Sample, Reason string
}

// Comparison is B less A by one metric.
type Comparison struct {
	A, B, Metric string
	stats.Comparison
	N      int
	Scorer float64
	// Bias is the scorer's passes less people's, and Agreement the share on which they agree.
	Bias, Agreement Gap
	Reason          string
}

// Gap is how much a figure of B exceeds that of A.
type Gap struct{ Size, P float64 }

var nan = math.NaN()

var absent = stats.Estimate{Mean: nan, SE: nan, Degrees: nan, Interval: stats.Interval{Lo: nan, Hi: nan}}

type study struct {
	run      *runs.Run
	verdicts map[reviews.ID]reviews.Review
	clusters map[string]string
	chosen   map[string]selection
	sampled  map[reviews.ID]bool
}

// Measure reads no table of a run without reviews.
func Measure(run *runs.Run, results *rundata.Results, pairs []divergence.Pair) (*Result, error) {
	book, err := reviews.Read(run)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	if len(book.Reviews) == 0 {
		return result, nil
	}
	grades, err := gradesOf(run, results)
	if err != nil {
		return nil, err
	}
	s := study{run: run, verdicts: book.ByFork(), chosen: map[string]selection{}, sampled: map[reviews.ID]bool{}}
	if s.clusters, err = clustersOf(results); err != nil {
		return nil, err
	}
	s.choose(book, grades[overall])
	for _, review := range book.Reviews {
		result.Reviews = append(result.Reviews, Review{review, s.sampled[review.ID]})
	}
	for _, metric := range slices.Concat([]string{overall}, run.Plan.Metrics) {
		forks := byVariant(grades[metric])
		sides := make([]side, len(run.Plan.Variants))
		for i, variant := range run.Plan.Variants {
			sides[i] = s.sideOf(variant.Name, forks[variant.Name])
			result.Scores = append(result.Scores, s.score(sides[i], metric))
		}
		for _, pair := range pairs {
			result.Comparisons = append(result.Comparisons, s.compare(sides[pair.A], sides[pair.B], metric))
		}
	}
	return result, nil
}

func byVariant(grades []grade) map[string][]grade {
	forks := map[string][]grade{}
	for _, g := range grades {
		forks[g.Variant] = append(forks[g.Variant], g)
	}
	return forks
}

func (s study) choose(book *reviews.Book, finished []grade) {
	selector, forks := newSelector(book, finished), byVariant(finished)
	for _, variant := range s.run.Plan.Variants {
		chosen := selector.choose(variant.Name, forks[variant.Name])
		s.chosen[variant.Name] = chosen
		for _, id := range chosen.forks {
			s.sampled[id] = true
		}
	}
}

func (s study) score(v side, metric string) Score {
	chosen := s.chosen[v.name]
	score := Score{Variant: v.name, Metric: metric, Confusion: v.confusion, Estimate: absent, Sample: chosen.kind, Reason: chosen.reason}
	units := make([]stats.Unit, len(v.units))
	for i, u := range v.units {
		units[i] = u.Unit
		score.Scorer += u.passes
		score.N += min(u.Reviews, 1)
	}
	score.Scorer /= float64(len(units))
	if !v.isGraded {
		score.Scorer = nan
	}
	switch {
	case score.Reason != "":
	case score.N < 2:
		score.Reason = "fewer than two " + s.unitsName() + " were reviewed"
	default:
		score.Estimate, score.Reason = s.valid(stats.Correct(units))
	}
	return score
}

func (s study) compare(a, b side, metric string) Comparison {
	c := Comparison{A: a.name, B: b.name, Metric: metric, Comparison: stats.Comparison{Estimate: absent, P: nan}, Bias: Gap{nan, nan}, Agreement: Gap{nan, nan}}
	var units, biases, agreements []stats.Unit
	for _, x := range a.units {
		place, isPaired := b.places[x.key]
		if !isPaired {
			continue
		}
		y := b.units[place]
		diff := y.Minus(x.Unit)
		units = append(units, diff)
		c.Scorer += y.passes - x.passes
		if diff.Reviews > 0 {
			c.N++
			biases = append(biases, stats.Unit{Cluster: diff.Cluster, Reviews: diff.Reviews, Verdict: y.bias - x.bias})
			agreements = append(agreements, stats.Unit{Cluster: diff.Cluster, Reviews: diff.Reviews, Verdict: y.agreement - x.agreement})
		}
	}
	c.Scorer /= float64(len(units))
	switch {
	case s.chosen[a.name].reason != "":
		c.Reason = a.name + " has no corrected score"
	case s.chosen[b.name].reason != "":
		c.Reason = b.name + " has no corrected score"
	case c.N < 2:
		c.Reason = "fewer than two " + s.unitsName() + " were reviewed in both"
	default:
		c.Comparison = stats.CorrectDifference(units)
		c.Estimate, c.Reason = s.valid(c.Estimate)
		if c.Reason != "" {
			c.P = nan
		}
		c.Bias.Size, c.Bias.P = stats.TestVerdicts(biases)
		c.Agreement.Size, c.Agreement.P = stats.TestVerdicts(agreements)
	}
	if !a.isGraded || !b.isGraded {
		c.Scorer = nan
		c.Bias = Gap{nan, nan}
		c.Agreement = Gap{nan, nan}
	}
	return c
}

func (s study) unitsName() string {
	if s.run.Plan.Cases == 1 {
		return "trials"
	}
	return "cases"
}

// valid keeps what holds of an estimate, and says why that has no interval.
func (s study) valid(e stats.Estimate) (_ stats.Estimate, reason string) {
	switch {
	case s.run.Plan.Sequence != nil:
		bare := absent
		bare.Mean = e.Mean
		return bare, "the run took cases until the scorer had decided, and an interval needs a number fixed beforehand"
	case math.IsNaN(e.Lo):
		return e, "the reviewed cases are one cluster, and an interval needs at least two"
	}
	return e, ""
}
