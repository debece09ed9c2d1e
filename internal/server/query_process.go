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

// quotedSQL is the end of DuckDB's message, which shows the wrapper and not what the user typed.
var quotedSQL = regexp.MustCompile(`(?s)\s*LINE \d+:.*`)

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
		answer.Error = quotedSQL.ReplaceAllString(err.Error(), "")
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

func (t queryTask) run(ctx context.Context) (result queryResult, err error) {
	if len(sqltext.Statements(t.SQL)) != 1 {
		return result, errors.New("send one SELECT, such as `FROM scores`")
	}
	db, err := t.openConfined(ctx)
	if err != nil {
		return result, err
	}
	defer db.Close()
	// DuckDB's query function takes a single SELECT and nothing else.
	source := "FROM query(" + sqltext.Literal(t.SQL) + ")"
	if result.Columns, err = analysis.Select[queryColumn](ctx, db, "SELECT column_name AS name, column_type AS type FROM (DESCRIBE "+source+")"); err != nil {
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
	result.Items, result.More = result.Items[:min(len(result.Items), t.Page.Limit)], len(result.Items) > t.Page.Limit
	return result, err
}
