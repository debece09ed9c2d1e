// Package analysis answers questions about runs, with DuckDB over their Arrow files.
//
// Each measure is one file in measures/, with its definition on top, and is a
// view of that name. An undefined figure is NULL, never 0 or 1.
package analysis

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/analysis/internal/divergence"
	"github.com/forklab/forklab/analysis/internal/reviewed"
	"github.com/forklab/forklab/internal/analysis/duck"
	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// DB is an in-memory database over one or more runs. One goroutine uses it at a time.
type DB struct {
	runs    []*runs.Run
	results []*rundata.Results
	// started opens DuckDB at the first query.
	started func() error
	pool    *sql.DB
	conn    *sql.Conn
	spill   string
	// defined has the tables and views that a query has needed so far.
	defined map[string]bool
	// measured is what the divergence views draw on, for each run.
	measured []*divergence.Result
	// reviewed is the same for the views of reviews.
	reviewed []*reviewed.Result
}

// Open makes the tables and views of the given runs available to SQL.
func Open(ctx context.Context, all ...*runs.Run) (*DB, error) {
	if len(all) == 0 {
		return nil, errors.New("there is no run to query; start one with `forklab run SCENARIO`")
	}
	db := &DB{runs: all, defined: map[string]bool{}}
	for _, run := range all {
		results, err := rundata.OpenResults(run)
		if err != nil {
			db.Close()
			return nil, err
		}
		db.results = append(db.results, results)
	}
	db.started = sync.OnceValue(func() error { return db.start(context.WithoutCancel(ctx)) })
	return db, nil
}

func (db *DB) start(ctx context.Context) (err error) {
	if db.spill, err = os.MkdirTemp("", "forklab-duckdb-"); err != nil {
		return err
	}
	if db.pool, err = duck.Open(); err != nil {
		return err
	}
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	// Most runs have all their scores in `forks`, and so spare a scan of `expectations`.
	weighs := slices.ContainsFunc(db.runs, func(r *runs.Run) bool { return r.Plan.ScoreBy == "expectation" })
	reads := weighs || slices.ContainsFunc(db.runs, func(r *runs.Run) bool { return len(r.Plan.Metrics) > 0 })
	settings := fmt.Sprintf("SET temp_directory = %s; SET VARIABLE reads_expectations = %t; SET VARIABLE weighs_expectations = %t",
		quote(db.spill), reads, weighs)
	if _, err := db.conn.ExecContext(ctx, settings); err != nil {
		return err
	}
	return errors.Join(db.registerTables(), db.registerComputed(), db.registerFunctions())
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Close releases the database and its files.
func (db *DB) Close() {
	if db.conn != nil {
		_ = db.conn.Close()
	}
	if db.pool != nil {
		_ = db.pool.Close()
	}
	for _, results := range db.results {
		results.Close()
	}
	_ = os.RemoveAll(db.spill)
}

// lineAtFault is the end of DuckDB's message, which quotes the query over a caret.
var lineAtFault = regexp.MustCompile(`(?s)\n+LINE \d+:.*`)

// Query runs SQL, with args for its ? placeholders. Close the rows before the next query.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := db.started(); err != nil {
		return nil, err
	}
	if err := db.defineFor(ctx, query); err != nil {
		return nil, err
	}
	if query == sqltext.PlannedOnce && len(args) == 1 {
		inner := db.withoutView(fmt.Sprint(args[0]))
		if err := db.defineFor(ctx, inner); err != nil {
			return nil, err
		}
		args = []any{inner}
	}
	// DuckDB quotes a statement from its first word on, but places the caret by the whole text.
	statement := sqltext.WithoutLead(query)
	rows, err := db.conn.QueryContext(ctx, statement, args...)
	if err == nil {
		return rows, nil
	}
	if strings.Contains(err.Error(), "Table with name") {
		message, _, _ := strings.Cut(err.Error(), "\n")
		err = fmt.Errorf("%s; there are %s%s", strings.TrimSuffix(message, "!"), strings.Join(names(), ", "), lineAtFault.FindString(err.Error()))
	}
	return nil, movedDown(err, strings.Count(strings.TrimSuffix(query, statement), "\n"))
}
