package queries

import (
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/analysis/sqltext"
)

// subquery leaves room for a comment at the statement's end.
func subquery(statement string) string { return "(" + statement + "\n)" }

// ColumnsOf has a statement's columns and no rows. It fails for one that is no SELECT.
func ColumnsOf(statement string) string { return "FROM " + subquery(statement) + " LIMIT 0" }

// AsText casts each of a statement's columns to text, and a nested one to JSON.
func AsText(statement string, nested []bool) string {
	var casts []string
	for i, isNested := range nested {
		format := "(#%d)::VARCHAR"
		if isNested {
			format = "to_json(#%d)::VARCHAR"
		}
		casts = append(casts, fmt.Sprintf(format, i+1))
	}
	return "SELECT " + strings.Join(casts, ", ") + " FROM " + subquery(statement)
}

// OneThread keeps DuckDB to the thread that asks.
const OneThread = "SET threads = 1"

// LimitMemory makes DuckDB spill what it holds beyond so many bytes. Each thread needs a part of them.
func LimitMemory(bytes, threads int) string {
	return fmt.Sprintf("SET threads = %d; SET memory_limit = '%d bytes'", threads, bytes)
}

// UnlimitMemory lifts that limit.
const UnlimitMemory = "RESET memory_limit"

// CopyToParquet writes a statement's result to a file.
func CopyToParquet(statement, path string) string {
	return "COPY (FROM " + subquery(statement) + ") TO " + sqltext.Literal(path) + " (FORMAT parquet, COMPRESSION zstd)"
}

// AttachExport starts a database file, in the oldest stable format, which opens in whichever DuckDB the reader has.
func AttachExport(path string) string {
	return "ATTACH " + sqltext.Literal(path) + " AS exported (TYPE duckdb, STORAGE_VERSION 'v1.0.0')"
}

// ExportTable copies a table or view into that file.
func ExportTable(name string) string {
	return "CREATE TABLE exported." + sqltext.Name(name) + " AS " + All(name)
}

// DescribeExported gives the copy its definition as a comment.
func DescribeExported(name, definition string) string {
	return "COMMENT ON TABLE exported." + sqltext.Name(name) + " IS " + sqltext.Literal(definition)
}

// DetachExport closes the file.
const DetachExport = "DETACH exported"
