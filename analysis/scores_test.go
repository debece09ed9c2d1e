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
	// The clusters' residuals are ±0.75, so se = √(2 × 1.125) / 4.
	want(t, s.open(t), "FROM scores", row{"mean": 0.75, "se": 0.375})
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
		row{"a": "a", "b": "b", "p": 0.0215, "p_holm": 0.0645, "verdict": "inconclusive", "cases_needed": 24},
		row{"a": "a", "b": "c", "diff": 0, "p_holm": 1, "cases_needed": nil}, row{"a": "b", "b": "c", "diff": -0.4, "p_holm": 0.0645})
}

func TestAConstantDifferenceIsNotCertain(t *testing.T) {
	db := study{variants: two, cases: 3, trials: 1, fork: func(v, c, _ int) *rundata.Fork { return scored(0.1*float64(c+1) + 0.3*float64(v)) }}.open(t)
	want(t, db, "SELECT *, lo < 0 AS open FROM comparisons", row{"se": 0, "test": "sign", "p": 0.25, "verdict": "inconclusive", "open": true, "cases_needed": 6})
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
