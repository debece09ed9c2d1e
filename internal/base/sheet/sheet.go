// Package sheet reads tables as spreadsheets save them: separated by commas,
// semicolons or tabs, perhaps with titles above the header and empty rows.
//
// It does not guess from the data. The caller names the columns that it needs,
// and the header is the first row that has them all.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
)

// maxRowsAbove is how far down the header is looked for.
const maxRowsAbove = 200

type header struct {
	separator rune
	line      int
	names     []string // in lower case, without the empty ones at the end
	found     int      // how many of the needed columns it has
}

// Read calls add with each row as a map from lower-case column names to text.
// If no row has all the needed columns, the one with most of them is the
// header. Errors are of type problem.Problem.
func Read(file string, text []byte, needed []string, add func(row *tree.Node)) error {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if len(needed) == 0 {
		needed = []string{"id"}
	}
	headers := bestHeaders(text, needed)
	if len(headers) == 0 {
		return nil
	}
	// Several separators fit only a header of one column. Its rows then settle it.
	var firstErr error
	for _, h := range headers {
		err := h.check(file, text)
		if err == nil {
			return h.rows(file, text, add)
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

func newReader(text []byte, separator rune, lazyQuotes bool) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, lazyQuotes
	reader.TrimLeadingSpace, reader.ReuseRecord = separator != '\t', true
	return reader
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

func bestHeaders(text []byte, needed []string) (best []header) {
	for _, separator := range ",;\t" {
		h, ok := findHeader(text, separator, needed)
		switch {
		case !ok:
		case len(best) == 0 || h.found > best[0].found || h.found == best[0].found && len(h.names) > len(best[0].names):
			best = []header{h}
		case h.found == best[0].found && len(h.names) == 1 && len(best[0].names) == 1:
			best = append(best, h)
		}
	}
	return best
}

func findHeader(text []byte, separator rune, needed []string) (best header, ok bool) {
	reader := newReader(text, separator, true)
	for range maxRowsAbove {
		record, err := reader.Read()
		if err != nil {
			break
		}
		h := header{separator: separator}
		h.line, _ = reader.FieldPos(0)
		for _, name := range trimmed(record) {
			h.names = append(h.names, strings.ToLower(name))
		}
		for _, column := range needed {
			if slices.Contains(h.names, column) {
				h.found++
			}
		}
		// A lone cell above a wider row with the same names is a title.
		underTitle := h.found == best.found && len(best.names) == 1 && len(h.names) > 1
		if len(h.names) > 0 && (!ok || h.found > best.found || underTitle) {
			best, ok = h, true
		}
	}
	return best, ok
}

// check finds rows that would be misread: an open quote, or cells beyond the header.
func (h header) check(file string, text []byte) error {
	strict := newReader(text, h.separator, false)
	for {
		_, err := strict.Read()
		var bad *csv.ParseError
		if errors.As(err, &bad) && errors.Is(err, csv.ErrQuote) && bad.Line >= h.line {
			return problem.Problem{
				File: file, Line: bad.StartLine, What: "a cell starts with a quote but does not end with one",
				Mend: `put quotes around the whole cell, and double ("") those inside it`,
			}
		}
		if errors.Is(err, io.EOF) {
			return h.rows(file, text, nil)
		}
	}
}

func (h header) rows(file string, text []byte, add func(*tree.Node)) error {
	reader := newReader(text, h.separator, true)
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return problem.Problem{File: file, What: err.Error(), Mend: "save the table again as CSV"}
		}
		line, _ := reader.FieldPos(0)
		width, cells := len(record), trimmed(record)
		wrong := func(mend, format string, args ...any) error {
			return problem.Problem{File: file, Line: line, What: fmt.Sprintf(format, args...), Mend: mend}
		}
		switch {
		case line <= h.line || len(cells) == 0:
		case len(cells) > len(h.names):
			return wrong(fmt.Sprintf("put quotes around a cell that holds %q, or name the column", h.separator), "this row has %d cells and the header on line %d has %d", len(cells), h.line, len(h.names))
		case len(cells) > 1 && slices.EqualFunc(cells, h.names, strings.EqualFold):
			return wrong("remove it", "this row repeats the header")
		case add != nil:
			add(h.row(record[:min(width, len(h.names))], file, line))
		}
	}
}

// row leaves out columns with no name, such as a data frame's index.
func (h header) row(cells []string, file string, line int) *tree.Node {
	row := &tree.Node{Kind: tree.Map, File: file, Line: line, Keys: make([]string, 0, len(cells)), Items: make([]*tree.Node, 0, len(cells))}
	for i, cell := range cells {
		if h.names[i] != "" {
			row.Keys, row.Items = append(row.Keys, h.names[i]), append(row.Items, row.NewText(cell))
		}
	}
	return row
}
