package sheet

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

const separators = ",;\t"

// layout is one way to read a CSV file.
type layout struct {
	header
	separator rune
}

// readCSV reads a table as spreadsheets save it: separated by commas,
// semicolons or tabs, perhaps with titles above the header and empty rows.
func (t *table) readCSV(text []byte) error {
	// Excel's CSV for the Macintosh ends rows with CR, and the lines within a cell with LF.
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.Contains(bytes.TrimRight(first, "\r"), []byte("\r")) {
		text = []byte(textfile.Lines(text))
	}
	if err := t.checkWidth(text); err != nil {
		return err
	}
	layouts := t.bestLayouts(text)
	if len(t.Needed) > 0 && (layouts == nil || layouts[0].found < len(t.Needed)) {
		for _, separator := range separators {
			if err := t.checkBelow(csvRecords(text, separator)); err != nil {
				return err
			}
		}
	}
	// Several separators fit only a header of one column. Its rows then settle it.
	var firstErr error
	for _, l := range layouts {
		tooWide := fmt.Sprintf("put quotes around a cell that holds %q, or name the column", l.separator)
		rows := csvRecords(text, l.separator)
		err := t.checkQuotes(text, l)
		if err == nil {
			err = t.readRows(rows, l.header, tooWide, nil)
		}
		if err == nil {
			return t.readRows(rows, l.header, tooWide, t.add)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// checkWidth keeps from the parser a packed line that is too long, or has millions of cells.
func (t *table) checkWidth(text []byte) error {
	if !t.isPacked {
		return nil
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(line) > maxPackedRow {
			return t.rowTooLong(number)
		}
		if len(line) < tree.MaxValues {
			continue
		}
		for _, separator := range []byte(separators) {
			if bytes.Count(line, []byte{separator}) >= tree.MaxValues {
				return t.problem(number, "unpack the file", "on this line, %v", tree.ErrTooManyValues)
			}
		}
	}
	return nil
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	reader.ReuseRecord = true
	return reader
}

func csvRecords(text []byte, separator rune) records {
	return func(yield func(int, []string) bool) {
		reader := newReader(text, separator)
		// With lazy quotes and rows of any width, the only error is the end.
		reader.LazyQuotes = true
		for {
			record, err := reader.Read()
			if err != nil {
				return
			}
			line, _ := reader.FieldPos(0)
			if !yield(line, record) {
				return
			}
		}
	}
}

func (t *table) bestLayouts(text []byte) (best []layout) {
	for _, separator := range separators {
		l := layout{t.findHeader(csvRecords(text, separator)), separator}
		switch {
		case l.names == nil:
		case len(best) == 0 || l.found > best[0].found || l.found == best[0].found && len(l.names) > len(best[0].names):
			best = []layout{l}
		case l.found == best[0].found && len(l.names) == 1 && len(best[0].names) == 1:
			best = append(best, l)
		}
	}
	return best
}

// checkQuotes finds an open quote, which would swallow the rows below it.
func (t *table) checkQuotes(text []byte, l layout) error {
	if !bytes.Contains(text, []byte(`"`)) {
		return nil
	}
	strict := newReader(text, l.separator)
	for {
		_, err := strict.Read()
		var bad *csv.ParseError
		if errors.As(err, &bad) && errors.Is(err, csv.ErrQuote) && bad.Line >= l.line {
			return t.problem(bad.StartLine, `put quotes around the whole cell, and double ("") those inside it`, "a cell starts with a quote but does not end with one")
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}
