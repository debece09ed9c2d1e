package analysis

import (
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/runs"
)

//go:embed measures/*.sql
var measureFiles embed.FS

var (
	word    = regexp.MustCompile(`\w+`)
	comment = regexp.MustCompile(`(?m)^\s*--.*$`)
	// listsCatalog finds a query that asks which tables there are.
	listsCatalog = regexp.MustCompile(`(?i)\b(show|information_schema|duckdb_\w+)\b`)
)

// loaded are the narrow tables that most measures scan, and so are read once.
var loaded = []string{"runs", "variants", "metrics", "forks"}

func names() []string {
	all := runs.TableNames()
	entries, _ := measureFiles.ReadDir("measures")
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

func (db *DB) define(ctx context.Context, name string) error {
	kind, body := "VIEW", "FROM forklab_table("+quote(name)+")"
	if source, err := measureFiles.ReadFile("measures/" + name + ".sql"); err == nil {
		body = comment.ReplaceAllString(string(source), "")
		if err := db.defineFor(ctx, body); err != nil {
			return err
		}
	} else if _, err := db.openTable(name); err != nil {
		return err
	}
	if slices.Contains(loaded, name) {
		kind = "TABLE"
	}
	if _, err := db.conn.ExecContext(ctx, fmt.Sprintf("CREATE %s %q AS %s", kind, name, body)); err != nil {
		return fmt.Errorf("defining %s: %w", name, err)
	}
	return nil
}
