package present

import (
	"context"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/runs"
)

// smallRun is the number of forks below which DuckDB's threads cost more to coordinate than they share out.
const smallRun = 5_000

// querier runs queries until one fails.
type querier struct {
	ctx context.Context
	db  *analysis.DB
	// settings wait for the first query, since a report may need none.
	settings string
	err      error
}

func newQuerier(ctx context.Context, db *analysis.DB, run *runs.Run) *querier {
	q := &querier{ctx: ctx, db: db}
	if run.Totals.Planned < smallRun {
		q.settings = queries.OneThread
	}
	return q
}

func load[T any](q *querier, wanted bool, query string, args ...any) []T {
	rows := []T{}
	if !wanted {
		return rows
	}
	if q.settings != "" && q.err == nil {
		q.err = execute(q.ctx, q.db, q.settings)
		q.settings = ""
	}
	if len(args) == 0 {
		args = []any{query}
		query = sqltext.PlannedOnce
	}
	if q.err == nil {
		rows, q.err = analysis.Select[T](q.ctx, q.db, query, args...)
	}
	return rows
}
