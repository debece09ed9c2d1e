package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"syscall"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
)

const (
	maxProcessBytes = 2 << 30
	maxResultBytes  = 16 << 20
	confinement     = `SET threads = 2; SET memory_limit = '1GiB'; SET temp_directory = '';
		SET autoload_known_extensions = false; SET enable_external_access = false; SET lock_configuration = true`
)

// quotedSQL is the end of DuckDB's message, which shows the line at fault.
var quotedSQL = regexp.MustCompile(`(?s)\s*LINE \d+:.*`)

var errNoSelect = errors.New("send one SELECT, such as `FROM scores`")

type queryTask struct {
	// Runs are folders.
	Runs []string
	SQL  string
	Text bool
	Page stored.Page
}

type queryAnswer struct {
	Result queryResult
	Error  string
}

// AnswerQuery is the whole work of the process that a server starts for a query.
// It limits the memory of the process for good.
func AnswerQuery(ctx context.Context, in io.Reader, out io.Writer) error {
	var task queryTask
	if err := json.NewDecoder(in).Decode(&task); err != nil {
		return err
	}
	result, err := task.run(ctx)
	answer := queryAnswer{Result: result}
	if err != nil {
		answer.Error = err.Error()
	}
	return json.NewEncoder(out).Encode(answer)
}

func (t queryTask) openConfined(ctx context.Context) (db *analysis.DB, err error) {
	chosen := make([]*runs.Run, len(t.Runs))
	for i, dir := range t.Runs {
		if chosen[i], err = runs.Open(dir); err != nil {
			return nil, err
		}
	}
	if db, err = analysis.Open(ctx, chosen...); err != nil {
		return nil, err
	}
	if _, err = analysis.Select[none](ctx, db, confinement); err == nil {
		err = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxProcessBytes, Max: maxProcessBytes})
	}
	// Some systems refuse a limit below what a process has reserved. DuckDB's own still holds there.
	if err != nil && !errors.Is(err, syscall.EINVAL) {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (t queryTask) run(ctx context.Context) (queryResult, error) {
	statements := sqltext.Statements(t.SQL)
	if len(statements) != 1 {
		return queryResult{}, errNoSelect
	}
	db, err := t.openConfined(ctx)
	if err != nil {
		return queryResult{}, err
	}
	defer db.Close()
	statement := statements[0]
	if err := checkSelect(ctx, db, statement); err != nil {
		return queryResult{}, err
	}
	result, err := t.readPage(ctx, db, "FROM "+enclose(sqltext.WithoutLead(statement)))
	if err != nil && quotedSQL.MatchString(err.Error()) {
		return result, asTyped(ctx, db, statement, err)
	}
	return result, err
}

// enclose leaves room for a comment at the statement's end.
func enclose(statement string) string { return "(" + statement + "\n)" }

// checkSelect has DuckDB's own parser decide, and runs nothing. Text that parses alone cannot close
// a bracket that it did not open, and brackets hold nothing but one query. DuckDB's function
// `query` would do the same, but refuses a PIVOT that has to look up its columns.
func checkSelect(ctx context.Context, db *analysis.DB, statement string) error {
	type verdict struct{ Alone, Enclosed bool }
	const parses = "(json_serialize_sql(?::VARCHAR) ->> 'error_type') IS DISTINCT FROM 'parser'"
	toRun := sqltext.WithoutLead(statement)
	verdicts, err := analysis.Select[verdict](ctx, db, "SELECT "+parses+" AS alone, "+parses+" AS enclosed", toRun, enclose(toRun))
	switch {
	case err != nil:
		return err
	case !verdicts[0].Alone:
		return asTyped(ctx, db, statement, errNoSelect)
	case !verdicts[0].Enclosed:
		return errNoSelect
	}
	return nil
}

// asTyped fails again without the wrapper, so that the message's line and caret are those of the user's text.
func asTyped(ctx context.Context, db *analysis.DB, statement string, wrapped error) error {
	rows, err := db.Query(ctx, statement)
	if err != nil {
		return err
	}
	_ = rows.Close()
	return errors.New(quotedSQL.ReplaceAllString(wrapped.Error(), ""))
}

func (t queryTask) readPage(ctx context.Context, db *analysis.DB, source string) (result queryResult, err error) {
	result.Columns, err = analysis.Select[queryColumn](ctx, db, "SELECT column_name AS name, column_type AS type FROM (DESCRIBE "+source+")")
	if err != nil {
		return result, err
	}
	if t.Text {
		source = "SELECT COLUMNS(*)::VARCHAR " + source
	}
	var rows bytes.Buffer
	if err := present.Query(ctx, &rows, db, fmt.Sprintf("%s LIMIT %d OFFSET %d", source, t.Page.Limit+1, t.Page.Offset), present.Style{Format: "json"}); err != nil {
		return result, err
	}
	if rows.Len() > maxResultBytes {
		return result, fmt.Errorf("the result is larger than %d MiB; select less, or use `forklab query`", maxResultBytes>>20)
	}
	err = json.Unmarshal(rows.Bytes(), &result.Items)
	result.More = len(result.Items) > t.Page.Limit
	result.Items = result.Items[:min(len(result.Items), t.Page.Limit)]
	return result, err
}
