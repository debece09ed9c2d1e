package analysis

import (
	"fmt"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

var one, two = []string{"a"}, []string{"a", "b"}

func TestScoresHaveTheirTextbookValues(t *testing.T) {
	db := study{variants: []string{"ramp", "all", "most"}, cases: 10, trials: 1, fork: func(v, c, _ int) *rundata.Fork {
		return scored([]float64{float64(c) / 10, 1, bit(c < 8)}[v])
	}}.open(t)
	want(t, db, "FROM scores", row{"mean": 0.45, "se": 0.0957, "lo": 0.2334, "hi": 0.6666, "n": 10}, row{"lo": 0.722, "hi": 1}, row{"lo": 0.490, "hi": 0.943})
	want(t, db, "FROM pass_rates", row{"mean": 0, "lo": 0}, row{"mean": 1}, row{"mean": 0.8, "lo": 0.490})
}

func TestClustersAndTrialsAreNotIndependentEvidence(t *testing.T) {
	s := study{variants: one, cases: 4, trials: 50, fork: func(_, c, _ int) *rundata.Fork { return scored(bit(c < 2)) }}
	want(t, s.open(t), "FROM scores", row{"se": 0.2887, "n": 4, "scored": 200})
	s.cluster = func(c int) string { return fmt.Sprint(c / 2) }
	want(t, s.open(t), "FROM scores", row{"se": 0.5})
	s.cluster = func(int) string { return "all" }
	want(t, s.open(t), "FROM scores", row{"mean": 0.5, "se": nil, "lo": nil, "hi": nil})
}

func TestASingleCaseHasItsTrialsAsTheSample(t *testing.T) {
	db := study{variants: two, cases: 1, trials: 10, fork: func(v, _, trial int) *rundata.Fork { return scored(bit(v == 0 && trial <= 8)) }}.open(t)
	want(t, db, "FROM scores WHERE variant = 'a'", row{"n": 10, "lo": 0.490, "hi": 0.943})
	want(t, db, "FROM comparisons", row{"n": 10, "diff": -0.8, "p": 0.0078, "verdict": "worse"})
}

func TestScoreByExpectationWeighsQuestions(t *testing.T) {
	s := study{variants: one, cases: 2, trials: 2, fork: func(_, c, _ int) *rundata.Fork { return scored([][]float64{{1, 1, 1}, {0}}[c]...) }}
	want(t, s.open(t), "FROM scores", row{"mean": 0.5})
	s.scoreBy = "expectation"
	// The clusters' residuals are ±0.75, so se = 0.75 × √(1/(1 − 3/4) + 1/(1 − 1/4)) / 4.
	want(t, s.open(t), "FROM scores", row{"mean": 0.75, "se": 0.433, "df": 1})
}

func TestForksThatDidNotFinishAreCountedApart(t *testing.T) {
	db := study{variants: two, cases: 10, trials: 1, metrics: []string{"fact"}, fork: func(v, c, _ int) *rundata.Fork {
		f := scored(1)
		if f.Expectations[0].Name = "fact"; v == 1 {
			return nil
		} else if c > 0 {
			f.Status, f.Score, f.Passed = runs.Error, nil, nil
		}
		return f
	}}.open(t)
	first, none := row{"planned": 10, "scored": 1, "errored": 9, "at_least": 0.1, "at_most": 1}, row{"scored": 0, "errored": 10, "mean": nil, "lo": nil}
	want(t, db, "FROM scores", first, none, first, none)
	want(t, db, "FROM comparisons WHERE metric = 'fact'", row{"n": 0, "diff": nil, "p": nil, "verdict": "inconclusive"})
	want(t, db, "FROM pass_k", row{"cases": 1, "errored": 9}, row{"pass_all": nil, "cases": 0})
	want(t, db, "FROM usage WHERE variant = 'b'", row{"calls": 0, "input_tokens": 0, "cost": 0})
}

func TestPassK(t *testing.T) {
	db := study{variants: one, cases: 1, trials: 5, fork: func(_, _, trial int) *rundata.Fork {
		if trial == 5 {
			return nil
		}
		return scored(bit(trial <= 2))
	}}.open(t)
	want(t, db, "FROM pass_k", row{"k": 1, "pass_all": 0.5, "pass_any": 0.5}, row{"pass_all": 1.0 / 6, "pass_any": 5.0 / 6},
		row{"pass_all": 0, "pass_any": 1}, row{"pass_all": 0}, row{"k": 5, "pass_all": nil, "pass_any": nil})
}

func TestAVerdictNeedsHolmsCorrection(t *testing.T) {
	s := study{variants: two, cases: 20, trials: 1, fork: func(v, c, _ int) *rundata.Fork { return scored(bit(v == 1 && c < 9 || v != 1 && c == 9)) }}
	want(t, s.open(t), "FROM comparisons", row{"diff": 0.4, "test": "mcnemar", "wins": 9, "losses": 1, "p": 0.0215, "verdict": "better", "cases_needed": nil})
	s.variants = []string{"a", "b", "c"}
	want(t, s.open(t), "FROM comparisons",
		row{"a": "a", "b": "b", "p": 0.0215, "p_holm": 0.0645, "verdict": "inconclusive", "cases_needed": 31},
		row{"a": "a", "b": "c", "diff": 0, "p_holm": 1, "cases_needed": nil}, row{"a": "b", "b": "c", "diff": -0.4, "p_holm": 0.0645})
}

func TestUnequalClustersHaveFewerDegreesOfFreedom(t *testing.T) {
	db := study{variants: one, cases: 11, trials: 1, cluster: func(c int) string { return "aaaaaabbbcc"[c : c+1] },
		fork: func(_, c, _ int) *rundata.Fork { return scored(bit("11101100110"[c] == '1')) }}.open(t)
	want(t, db, "SELECT se * 100 AS se, df FROM scores", row{"se": 18.851, "df": 1.667})
}

func TestAnEvenFallIsTheStrongestOfItsDesign(t *testing.T) {
	collapse := func(v, _, _ int) *rundata.Fork { return scored(bit(v == 0)) }
	graded := func(v, c, _ int) *rundata.Fork { return scored(0.1*float64(c+5) - 0.3*float64(v)) }
	for name, c := range map[string]struct {
		study
		want row
	}{
		"clusters": {study{cases: 100, trials: 1, fork: collapse, cluster: func(c int) string { return fmt.Sprint(c % 5) }},
			row{"verdict": "worse", "se": 0, "lo": -1, "hi": -0.478}},
		"trials": {study{cases: 5, trials: 3, fork: collapse}, row{"verdict": "worse", "test": "t"}},
		"expectations": {study{cases: 5, trials: 1, fork: func(v, _, _ int) *rundata.Fork { return scored(bit(v == 0), bit(v == 0)) }},
			row{"verdict": "worse", "test": "t"}},
		"grades": {study{cases: 3, trials: 1, fork: graded}, row{"verdict": "worse"}},
		// No lesser fall gets a verdict in these.
		"coins":      {study{cases: 5, trials: 1, fork: collapse}, row{"verdict": "inconclusive", "test": "mcnemar", "p": 0.0625, "cases_needed": 6}},
		"two cases":  {study{cases: 2, trials: 2, fork: collapse}, row{"verdict": "inconclusive", "p": 0.156}},
		"two grades": {study{cases: 2, trials: 1, fork: graded}, row{"verdict": "inconclusive", "cases_needed": 3}},
	} {
		t.Run(name, func(t *testing.T) {
			c.variants = two
			want(t, c.open(t), "FROM comparisons", c.want)
		})
	}
}

func TestRepeatedTrialsNearAnEndGetAWiderIntervalThanGrades(t *testing.T) {
	db := study{variants: two, cases: 10, trials: 3, fork: func(v, c, trial int) *rundata.Fork {
		if v == 0 {
			return scored(bit(c > 0 || trial > 1))
		}
		return scored(1 - bit(c == 0)/3)
	}}.open(t)
	want(t, db, "FROM scores", row{"mean": 0.967, "se": 0.033, "lo": 0.6417, "hi": 1}, row{"mean": 0.967, "se": 0.033, "lo": 0.891, "hi": 1})
}

func TestMeansOverExpectationsAreWeighted(t *testing.T) {
	weighing := func(scale float64) func(_, c, _ int) *rundata.Fork {
		return func(_, c, _ int) *rundata.Fork {
			f := scored(1, 0, 0)
			weights := [][]float64{{3, 1, 0}, {1, 1, 0}, {0, 0, 0}}[c]
			for i, name := range []string{"fact", "fact", "aside"} {
				f.Expectations[i].Name = name
				f.Expectations[i].Weight = new(scale * weights[i])
			}
			f.Score = []*float64{new(0.75), new(0.5), nil}[c]
			return f
		}
	}
	s := study{variants: one, cases: 3, trials: 1, metrics: []string{"fact", "aside"}, fork: weighing(1)}
	byCase, none := row{"mean": 0.625, "se": 0.125, "n": 2}, row{"mean": nil, "scored": 0}
	want(t, s.open(t), "FROM scores", byCase, byCase, none)
	s.scoreBy = "expectation"
	for _, scale := range []float64{1, 0.001} {
		s.fork = weighing(scale)
		// The residuals are ±1/3, so se = √(1/(1 − 4/6) + 1/(1 − 2/6)) / 3 / 6.
		byWeight := row{"mean": 4.0 / 6, "se": 0.1179, "n": 2}
		want(t, s.open(t), "FROM scores", byWeight, byWeight, none)
	}
}

func TestAnUnfinishedForkCountsOnlyAgainstTheMetricsOfItsCase(t *testing.T) {
	// Case 0 has the name, case 1 lacks it, and no fork of case 2 finished to tell.
	db := study{variants: two, cases: 3, trials: 1, metrics: []string{"fact"}, fork: func(v, c, _ int) *rundata.Fork {
		if v == 1 || c == 2 {
			return nil
		}
		f := scored(1)
		if c == 0 {
			f.Expectations[0].Name = "fact"
		}
		return f
	}}.open(t)
	want(t, db, "FROM scores",
		row{"planned": 3, "scored": 2, "errored": 1}, row{"planned": 3, "scored": 0, "errored": 3},
		row{"planned": 2, "scored": 1, "errored": 1, "at_least": 0.5}, row{"planned": 2, "scored": 0, "errored": 2})
}

func TestBoundsWeighExpectationsAsTheMeanDoes(t *testing.T) {
	db := study{variants: two, cases: 3, trials: 1, scoreBy: "expectation", fork: func(v, c, _ int) *rundata.Fork {
		if v == 1 && c == 2 {
			return nil
		}
		return []*rundata.Fork{scored(1), scored(0, 0, 0), scored(1)}[c]
	}}.open(t)
	want(t, db, "FROM scores", row{"mean": 0.4, "at_least": 0.4, "at_most": 0.4}, row{"mean": 0.25, "at_least": nil, "at_most": nil})
}
