package sheet

import (
	"iter"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
)

// maxRowsAbove is how many rows may stand above the header.
const maxRowsAbove = 200

// records are the rows of a CSV file or a worksheet, each with its line.
type records = iter.Seq2[int, []string]

type header struct {
	line  int
	names []string // in lower case, without the empty ones at the end
	found int      // how many of the needed columns it has
}

// Serves reports whether a name is the column's, or reaches into it.
func Serves(column, name string) bool {
	rest, found := strings.CutPrefix(name, column)
	return found && (rest == "" || rest[0] == '.')
}

func trimmed(record []string) []string {
	for i, cell := range record {
		record[i] = strings.TrimSpace(cell)
	}
	for len(record) > 0 && record[len(record)-1] == "" {
		record = record[:len(record)-1]
	}
	return record
}

func asHeader(line int, record, needed []string) header {
	h := header{line: line}
	for _, name := range trimmed(record) {
		h.names = append(h.names, strings.ToLower(name))
	}
	for _, name := range needed {
		if slices.ContainsFunc(h.names, func(column string) bool { return Serves(column, name) }) {
			h.found++
		}
	}
	return h
}

// findHeader returns the row with most of the needed columns. It has no names if there are no rows.
func (t *table) findHeader(rows records) (best header) {
	needed := t.Needed
	if len(needed) == 0 {
		needed = []string{"id"}
	}
	above := 0
	for line, record := range rows {
		h := asHeader(line, record, needed)
		// A lone cell above a wider row with the same names is a title.
		underTitle := h.found == best.found && len(best.names) == 1 && len(h.names) > 1
		if len(h.names) > 0 && (best.names == nil || h.found > best.found || underTitle) {
			best = h
		}
		above++
		if above > maxRowsAbove {
			break
		}
	}
	return best
}

// checkBelow refuses a table whose header stands lower than findHeader looks.
func (t *table) checkBelow(rows records) error {
	seen := 0
	for line, record := range rows {
		if asHeader(line, record, t.Needed).found == len(t.Needed) {
			return t.problem(line, "remove the rows above it", "this header has more rows above it than the limit of %d", maxRowsAbove)
		}
		seen++
		if seen > maxPackedRows {
			break
		}
	}
	return nil
}

// readRows gives add the rows below the header. tooWide is the mend for a row with cells beyond it.
func (t *table) readRows(rows records, h header, tooWide string, add func(*tree.Node)) error {
	var count int64
	for line, record := range rows {
		cells := trimmed(record)
		if line <= h.line || len(cells) == 0 {
			continue
		}
		count++
		if err := t.checkRows(count); err != nil {
			return err
		}
		switch {
		case len(cells) > len(h.names):
			return t.problem(line, tooWide, "this row has %d cells and the header on line %d has %d", len(cells), h.line, len(h.names))
		case len(cells) > 1 && slices.EqualFunc(cells, h.names, strings.EqualFold):
			return t.problem(line, "remove it", "this row repeats the header")
		case add != nil:
			add(h.row(record[:min(len(record), len(h.names))], t.Path, line))
		}
	}
	return nil
}

// row leaves out columns with no name, such as a data frame's index.
func (h header) row(cells []string, file string, line int) *tree.Node {
	row := &tree.Node{Kind: tree.Map, File: file, Line: line, Keys: make([]string, 0, len(cells)), Items: make([]*tree.Node, 0, len(cells))}
	for i, cell := range cells {
		if h.names[i] != "" {
			row.Keys = append(row.Keys, h.names[i])
			row.Items = append(row.Items, row.NewText(cell))
		}
	}
	return row
}
