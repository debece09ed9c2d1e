package analysis

import (
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/sqltext"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// The files in measures/ are the public views. Those in parts/ are tables, and
// those in macros/ functions of a table's name, that several of them build on.
//
//go:embed measures/*.sql parts/*.sql macros/*.sql
var measureFiles embed.FS

var (
	word    = regexp.MustCompile(`\w+`)
	comment = regexp.MustCompile(`(?m)^\s*--.*$`)
	// listsCatalog finds a query that asks which tables there are.
	listsCatalog = regexp.MustCompile(`(?i)\b(show|information_schema|duckdb_\w+)\b`)
)

// loaded are the narrow tables that most measures scan, and so are read once.
var loaded = []string{"runs", "variants", "metrics", "pairs"}

func names() []string { return append(rundata.TableNames(), namesIn("measures")...) }

func namesIn(folder string) (all []string) {
	entries, _ := measureFiles.ReadDir(folder)
	for _, entry := range entries {
		all = append(all, strings.TrimSuffix(entry.Name(), ".sql"))
	}
	return all
}

// defineFor defines only what a query names, so a table that it does not use is never read.
func (db *DB) defineFor(ctx context.Context, query string) error {
	known, wanted := names(), word.FindAllString(strings.ToLower(query), -1)
	if listsCatalog.MatchString(query) {
		wanted = known
	}
	known = slices.Concat(known, namesIn("parts"), namesIn("macros"))
	for _, name := range wanted {
		if db.defined[name] || !slices.Contains(known, name) {
			continue
		}
		db.defined[name] = true
		if err := db.define(ctx, name); err != nil {
			delete(db.defined, name)
			return err
		}
	}
	return nil
}

// withoutView replaces a query for the whole of a view with the view's own, since defining it would plan it twice more.
func (db *DB) withoutView(query string) string {
	for _, name := range namesIn("measures") {
		if query == "FROM "+sqltext.Name(name) && !db.defined[name] {
			source, _ := measureFiles.ReadFile("measures/" + name + ".sql")
			return comment.ReplaceAllString(string(source), "")
		}
	}
	return query
}

// noneSpared saves DuckDB from planning three joins to find that the part is empty.
const noneSpared = "SELECT '' AS run, '' AS variant, '' AS metric, 0::BIGINT AS spared WHERE false"

func maySpare(run *runs.Run) bool {
	return len(run.Plan.Metrics) > 0 && run.Totals.Done < run.Totals.Planned
}

func (db *DB) define(ctx context.Context, name string) error {
	create := "CREATE VIEW %q AS %s"
	if slices.Contains(loaded, name) {
		create = "CREATE TABLE %q AS %s"
	}
	body := ""
	for folder, statement := range map[string]string{"measures": create, "parts": "CREATE TABLE %q AS %s", "macros": "CREATE MACRO %q(source) AS TABLE %s"} {
		if source, err := measureFiles.ReadFile(folder + "/" + name + ".sql"); err == nil {
			create, body = statement, comment.ReplaceAllString(string(source), "")
		}
	}
	if name == "spared_counts" && !slices.ContainsFunc(db.runs, maySpare) {
		body = noneSpared
	}
	err := db.defineFor(ctx, body)
	if body == "" {
		body = "FROM forklab_table(" + quote(name) + ")"
		_, err = db.openTable(name, (*rundata.Results).Table)
	}
	if err != nil {
		return err
	}
	var args []any
	if strings.HasPrefix(create, "CREATE TABLE") {
		args = []any{body}
		body = sqltext.PlannedOnce
	}
	if _, err := db.conn.ExecContext(ctx, fmt.Sprintf(create, name, body), args...); err != nil {
		return fmt.Errorf("defining %s: %w", name, err)
	}
	return nil
}
