package analysis

import (
	"github.com/duckdb/duckdb-go/v2"

	"github.com/forklab/forklab/analysis/internal/reviewed"
)

// reviewRows gives what one of the views of reviews selects from.
func (db *DB) reviewRows(view string) (*computed, error) {
	for i := len(db.reviewed); i < len(db.runs); i++ {
		result, err := reviewed.Measure(db.runs[i], db.results[i], pairsOf(db.runs[i]))
		if err != nil {
			return nil, err
		}
		db.reviewed = append(db.reviewed, result)
	}
	switch view {
	case "review_agreement":
		return db.reviewAgreementRows(), nil
	case "reviewed_scores":
		return db.reviewedScoreRows(), nil
	case "reviewed_comparisons":
		return db.reviewedComparisonRows(), nil
	}
	return db.verdictRows(), nil
}

func (db *DB) verdictRows() *computed {
	c := new(computed).with(duckdb.TYPE_VARCHAR, "run", "variant", "case_id").with(duckdb.TYPE_BIGINT, "trial").with(duckdb.TYPE_BOOLEAN, "passed", "sampled")
	for i, result := range db.reviewed {
		for _, r := range result.Reviews {
			c.rows = append(c.rows, []any{db.runs[i].ID, r.Variant, r.Case, r.Trial, r.Passed, r.IsSampled})
		}
	}
	return c
}

func (db *DB) reviewAgreementRows() *computed {
	c := new(computed).with(duckdb.TYPE_VARCHAR, "run", "variant", "metric").with(duckdb.TYPE_BIGINT, "n").
		with(duckdb.TYPE_DOUBLE, "agreement", "kappa").with(duckdb.TYPE_BIGINT, "false_pass", "false_fail")
	for i, result := range db.reviewed {
		for _, s := range result.Scores {
			if s.Size() > 0 {
				c.rows = append(c.rows, []any{db.runs[i].ID, s.Variant, s.Metric, s.Size(), s.Agreement(), s.Kappa(), s.FalsePass, s.FalseFail})
			}
		}
	}
	return c
}

func (db *DB) reviewedScoreRows() *computed {
	c := new(computed).with(duckdb.TYPE_VARCHAR, "run", "variant", "metric").with(duckdb.TYPE_DOUBLE, "mean", "se", "lo", "hi").
		with(duckdb.TYPE_BIGINT, "n").with(duckdb.TYPE_DOUBLE, "df", "scorer_mean").with(duckdb.TYPE_VARCHAR, "sampling", "reason")
	for i, result := range db.reviewed {
		for _, s := range result.Scores {
			c.rows = append(c.rows, []any{db.runs[i].ID, s.Variant, s.Metric, s.Mean, s.SE, s.Lo, s.Hi, s.N, s.Degrees, s.Scorer, nonEmpty(s.Sample), nonEmpty(s.Reason)})
		}
	}
	return c
}

func (db *DB) reviewedComparisonRows() *computed {
	c := newComputed().with(duckdb.TYPE_VARCHAR, "metric", "reason").with(duckdb.TYPE_BIGINT, "n", "position").
		with(duckdb.TYPE_DOUBLE, "diff", "se", "lo", "hi", "p", "df", "scorer_diff", "bias_gap", "bias_p", "agreement_gap", "agreement_p")
	for i, result := range db.reviewed {
		for _, r := range result.Comparisons {
			c.rows = append(c.rows, []any{
				db.runs[i].ID, r.A, r.B, r.Metric, nonEmpty(r.Reason), r.N, len(c.rows),
				r.Mean, r.SE, r.Lo, r.Hi, r.P, r.Degrees, r.Scorer, r.Bias.Size, r.Bias.P, r.Agreement.Size, r.Agreement.P,
			})
		}
	}
	return c
}
