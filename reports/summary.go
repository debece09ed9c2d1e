package reports

import (
	"context"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/canon"
	"github.com/forklab/forklab/runs"
)

// summary is a run's report as data, and the form of `report --format json`.
type summary struct {
	Run             string             `json:"run"`
	Scenario        string             `json:"scenario"`
	Hypothesis      string             `json:"hypothesis,omitempty"`
	Status          string             `json:"status"`
	Totals          runs.Totals        `json:"totals"`
	Reproducibility string             `json:"reproducibility,omitempty"`
	Compatibility   string             `json:"compatibility,omitempty"`
	IdentityChanges []canon.Difference `json:"identity_changes,omitempty"`
	Scores          []scoreRow         `json:"scores"`
	Usage           []usageRow         `json:"usage"`
	Partings        []partingRow       `json:"partings"`
	Failures        []failureRow       `json:"failures"`
	Labels          []labelRow         `json:"labels"`
	Mismatches      []mismatchRow      `json:"mismatches"`

	run *runs.Run
}

type scoreRow struct {
	Variant string   `json:"variant"`
	Metric  string   `json:"metric"`
	Planned int      `json:"planned"`
	Scored  int      `json:"scored"`
	Errored int      `json:"errored"`
	Mean    *float64 `json:"mean"`
	SE      *float64 `json:"se"`
	Lo      *float64 `json:"lo"`
	Hi      *float64 `json:"hi"`
}

type usageRow struct {
	Variant    string   `json:"variant"`
	Phase      string   `json:"phase"`
	Live       int64    `json:"live"`
	Recorded   int64    `json:"recorded"`
	Shared     int64    `json:"shared"`
	Truncated  int      `json:"truncated"`
	Empty      int      `json:"empty"`
	Refused    int      `json:"refused"`
	Input      *int64   `json:"input_tokens"`
	CacheRead  *int64   `json:"cache_read_tokens"`
	CacheWrite *int64   `json:"cache_write_tokens"`
	Output     *int64   `json:"output_tokens"`
	Cost       *float64 `json:"cost"`
	Spent      *float64 `json:"spent"`
}

type partingRow struct {
	A         string `json:"a"`
	B         string `json:"b"`
	Compared  int    `json:"compared"`
	Parted    int    `json:"parted"`
	FirstStep *int   `json:"first_step"`
	Case      string `json:"case_id"`
	Trial     int    `json:"trial"`
	ReplyA    string `json:"reply_a"`
	ReplyB    string `json:"reply_b"`
}

type failureRow struct {
	Status string `json:"status"`
	Forks  int    `json:"forks"`
	Error  string `json:"error"`
}

type labelRow struct {
	Label string `json:"label"`
	Steps int    `json:"steps"`
}

type mismatchRow struct {
	Phase        string `json:"phase"`
	Variant      string `json:"variant"`
	Case         string `json:"case_id"`
	Trial        int    `json:"trial"`
	Step         int    `json:"step"`
	Label        string `json:"label"`
	Reason       string `json:"reason"`
	Path         string `json:"path"`
	Recorded     string `json:"recorded"`
	Replayed     string `json:"replayed"`
	OnlyRecorded string `json:"only_recorded"`
	OnlyReplayed string `json:"only_replayed"`
	Components   string `json:"components"`
	Forks        int    `json:"forks"`
}

const partingsQuery = `
WITH firsts AS (
	SELECT a, b, count(*) AS compared, count(first_step) AS parted, min(first_step) AS first_step,
		min((first_step, case_id, trial)) FILTER (first_step IS NOT NULL) AS example
	FROM partings WHERE a = ? GROUP BY a, b
)
SELECT a, b, compared, parted, first_step, x.case_id, x.trial, x.reply AS reply_a, y.reply AS reply_b
FROM firsts JOIN variants v ON v.variant = b
LEFT JOIN steps x ON x.phase = 'main' AND x.variant = a AND x.step = example[1] AND x.case_id = example[2] AND x.trial = example[3]
LEFT JOIN steps y ON y.phase = 'main' AND y.variant = b AND y.step = example[1] AND y.case_id = example[2] AND y.trial = example[3]
ORDER BY v.position`

const mismatchesQuery = `
SELECT *, count(*) OVER cause AS forks FROM mismatches
WINDOW cause AS (PARTITION BY label, reason, path)
QUALIFY row_number() OVER (cause ORDER BY phase DESC, step, case_id, trial, variant) = 1
ORDER BY phase DESC, step, case_id, trial, variant LIMIT 3`

func summarise(ctx context.Context, db *analysis.DB, run *runs.Run) (*summary, error) {
	s := &summary{
		Run: run.ID, Scenario: run.Name, Hypothesis: run.Hypothesis, Status: run.Status, Totals: run.Totals,
		Reproducibility: run.Reproducibility, Compatibility: run.Compatibility, IdentityChanges: run.IdentityChanges, run: run,
	}
	q := &querier{ctx: ctx, db: db}
	s.Scores = load[scoreRow](q, true, "FROM scores")
	s.Usage = load[usageRow](q, true, "FROM usage ORDER BY phase DESC, variant")
	s.Partings = load[partingRow](q, len(run.Plan.Variants) > 1, partingsQuery, run.Plan.Variants[0].Name)
	s.Failures = load[failureRow](q, run.Totals.Done < run.Totals.Planned,
		"SELECT status, count(*) AS forks, min(error) AS error FROM forks WHERE status <> 'done' GROUP BY status, failure ORDER BY forks DESC, error")
	s.Labels = load[labelRow](q, run.Totals.Label != "", "FROM labels")
	s.Mismatches = load[mismatchRow](q, run.Totals.Label != "" && run.Totals.Label != runs.Exact, mismatchesQuery)
	return s, q.err
}

// querier runs queries until one fails.
type querier struct {
	ctx context.Context
	db  *analysis.DB
	err error
}

func load[T any](q *querier, wanted bool, query string, args ...any) []T {
	rows := []T{}
	if wanted && q.err == nil {
		rows, q.err = analysis.Select[T](q.ctx, q.db, query, args...)
	}
	return rows
}
