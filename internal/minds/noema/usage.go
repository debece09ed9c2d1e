package noema

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// policies is the table that holds authority. Nothing reads or keeps it.
const policies = "policies"

// Row is a row of a table. Reading a column notes that the column is in use.
type Row struct {
	columns fields
	used    map[string]bool
}

// Rows iterates over a table, oldest row first.
func (a *Archive) Rows(table string) iter.Seq[Row] {
	if a.used[table] == nil {
		a.used[table] = map[string]bool{"id": true, "mind_id": true, "created_at": true, "position": true}
	}
	return func(yield func(Row) bool) {
		for _, columns := range a.tables[table] {
			if !yield(Row{columns, a.used[table]}) {
				return
			}
		}
	}
}

// Get returns a column's value.
func (r Row) Get(column string) gjson.Result {
	r.used[column] = true
	return r.columns.get(column)
}

// Text returns a column's text, or "" if it holds none.
func (r Row) Text(column string) string { return strings.TrimSpace(r.Get(column).Str) }

// Share returns a column's number, held between 0 and 1.
func (r Row) Share(column string) float64 { return min(max(r.Get(column).Num, 0), 1) }

// Count returns a column's number as a count.
func (r Row) Count(column string) int { return int(min(max(r.Get(column).Num, 0), 1e9)) }

// Time returns the first of the columns that holds a time, or the zero time.
func (r Row) Time(columns ...string) time.Time {
	for _, column := range columns {
		if t, err := time.Parse(time.RFC3339Nano, r.Text(column)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

// Setting returns a value under `mind` by its dotted path, and notes that it is in use.
func (a *Archive) Setting(path string) gjson.Result {
	a.usedSettings[path] = true
	return a.mind.Get(path)
}

// Notes says what was left out, once every reader is done.
func (a *Archive) Notes() (notes []string) {
	if n := len(a.tables[policies]); n > 0 {
		notes = append(notes, fmt.Sprintf("left out, as a fork or an import does not inherit it: policy (%d)", n))
	}
	var tables, columns []string
	for _, table := range tableNames {
		if rows := a.tables[table]; table == policies || len(rows) == 0 {
			continue
		} else if a.used[table] == nil {
			tables = append(tables, fmt.Sprintf("%s (%d)", table, len(rows)))
		} else {
			columns = append(columns, a.unusedColumns(table)...)
		}
	}
	for i, unused := range [][]string{tables, columns, a.unusedSettings()} {
		const listed = 40
		if len(unused) > listed {
			unused = append(unused[:listed], fmt.Sprintf("and %d more", len(unused)-listed))
		}
		if len(unused) > 0 {
			notes = append(notes, fmt.Sprintf("%s not used, but kept for export: %s", []string{"tables", "columns", "settings"}[i], strings.Join(unused, ", ")))
		}
	}
	return notes
}

func (a *Archive) unusedColumns(table string) []string {
	unused := map[string]bool{}
	for _, row := range a.tables[table] {
		for column, value := range row {
			if !a.used[table][column] && string(value) != "null" {
				unused[table+"."+column] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(unused))
}

func (a *Archive) unusedSettings() (unused []string) {
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		within := slices.ContainsFunc(slices.Collect(maps.Keys(a.usedSettings)), func(used string) bool { return strings.HasPrefix(used, path+".") })
		switch {
		case a.usedSettings[path] || !value.Exists():
		case within && value.IsObject():
			for key, item := range value.ForEach {
				walk(fmt.Sprintf("%s.%.40s", path, key.Str), item)
			}
		default:
			unused = append(unused, path)
		}
	}
	walk("personality", a.mind.Get("personality"))
	walk("config", a.mind.Get("config"))
	return unused
}

// Kept returns all that the archive says of the mind but its policies. The rows
// that were used are there too, since no other mind holds them without loss.
func (a *Archive) Kept() (json.RawMessage, error) {
	tables := maps.Clone(a.tables)
	delete(tables, policies)
	return json.Marshal(map[string]any{"kind": Format, "source": a.source, "mind": json.RawMessage(a.mind.Raw), "tables": tables, "redacted": a.redacted})
}
