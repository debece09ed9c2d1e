package reports

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/canon"
	"github.com/forklab/forklab/internal/terminal"
)

// Query writes the result of SQL as a table, as csv, or as one json array of objects.
func Query(ctx context.Context, out io.Writer, db *analysis.DB, query string, style Style) error {
	rows, err := db.Query(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	add, finish := rowWriter(buffered, columns, style.Format)
	values, pointers := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		add(values)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	finish()
	return buffered.Flush()
}

// rowWriter leaves errors to out, which remembers its first.
func rowWriter(out *bufio.Writer, columns []string, format string) (add func([]any), finish func()) {
	switch format {
	case "json":
		separator := "[\n"
		return func(values []any) {
				fmt.Fprintf(out, "%s%s", separator, jsonRow(columns, values))
				separator = ",\n"
			}, func() {
				fmt.Fprint(out, map[string]string{"[\n": "[]\n", ",\n": "\n]\n"}[separator])
			}
	case "csv":
		writer := csv.NewWriter(out)
		_ = writer.Write(texts(columns, inertCell))
		return func(values []any) { _ = writer.Write(texts(values, csvCell)) }, writer.Flush
	default:
		g := grid{header: columns}
		cell := func(value any) string { return cmp.Or(map[bool]string{true: "NULL"}[value == nil], cellText(value)) }
		return func(values []any) { g.rows = append(g.rows, texts(values, cell)) }, func() { fmt.Fprint(out, textGrid(g)) }
	}
}

func texts[T any](values []T, text func(T) string) []string {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = text(value)
	}
	return cells
}

func jsonRow(columns []string, values []any) []byte {
	row := []byte("{")
	for i, value := range values {
		data, err := json.Marshal(value)
		if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
			data = []byte("null")
		} else if _, isText := value.(json.Marshaler); err != nil || !isText && isStringer(value) {
			data = canon.AppendString(nil, cellText(value))
		}
		row = append(append(append(canon.AppendString(row, columns[i]), ':'), data...), ',')
	}
	return append(row[:len(row)-1], '}')
}

func isStringer(value any) bool {
	_, ok := value.(fmt.Stringer)
	return ok
}

func cellText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any, map[string]any:
		data, _ := json.Marshal(value)
		return string(data)
	default:
		return fmt.Sprint(value)
	}
}

func csvCell(value any) string {
	if text, ok := value.(string); ok {
		return inertCell(text)
	}
	return cellText(value)
}

// inertCell keeps a spreadsheet from running text as a formula.
func inertCell(text string) string {
	text = terminal.Safe(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	if first := strings.TrimLeft(text, " \t\n"); first != "" && strings.Contains("=+-@", first[:1]) && notNumber != nil {
		return "'" + text
	}
	return text
}
