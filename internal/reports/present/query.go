package present

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/reports/terminal"
)

// Query runs SQL, and writes the result of its last statement as a table, as
// csv, as one json array of objects, or as parquet.
func Query(ctx context.Context, out io.Writer, db *analysis.DB, query string, style Style) error {
	if style.Format == "parquet" {
		return queryParquet(ctx, out, db, query)
	}
	c, err := openCursor(ctx, db, query)
	if err != nil {
		return err
	}
	// The writers leave errors to buffered, which remembers its first.
	buffered := bufio.NewWriter(out)
	switch style.Format {
	case "json":
		err = c.writeJSON(buffered)
	case "csv":
		err = c.writeCSV(buffered)
	default:
		err = c.writeTable(buffered)
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func (c cursor) writeJSON(out *bufio.Writer) error {
	separator, ending := "[\n", "[]\n"
	err := c.each(func(cells []sql.NullString) bool {
		row := []byte("{")
		for i, column := range c.columns {
			row = append(append(append(canon.AppendString(row, column.Name), ':'), column.json(cells[i])...), ',')
		}
		fmt.Fprintf(out, "%s%s}", separator, terminal.Safe(string(row[:len(row)-1])))
		separator, ending = ",\n", "\n]\n"
		return true
	})
	fmt.Fprint(out, ending)
	return err
}

func (c cursor) writeCSV(out *bufio.Writer) error {
	writer, record := csv.NewWriter(out), make([]string, len(c.columns))
	defer writer.Flush()
	for i, column := range c.columns {
		record[i] = inertCell(column.Name)
	}
	_ = writer.Write(record)
	return c.each(func(cells []sql.NullString) bool {
		for i, column := range c.columns {
			if record[i] = cells[i].String; !column.Number {
				record[i] = inertCell(record[i])
			}
		}
		if len(record) == 1 && record[0] == "" {
			// Readers skip a blank line, and the row would be lost.
			writer.Flush()
			fmt.Fprintln(out, `""`)
			return true
		}
		return writer.Write(record) == nil
	})
}

var (
	plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	formula     = regexp.MustCompile(`^[\s\pZ\x{FEFF}]*[-=+@＝＋－＠]`)
	// innerFormula starts a cell in a spreadsheet that cuts lines at semicolons or tabs.
	innerFormula = regexp.MustCompile(`([;\t][ "]*)(=|[-+@][^\s\d]|[-+@][^;\t]*[(|!])`)
)

// inertCell keeps a spreadsheet from running text as a formula.
func inertCell(text string) string {
	text = innerFormula.ReplaceAllString(terminal.Safe(text), "$1'$2")
	if formula.MatchString(text) && !plainNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

func (c cursor) writeTable(out *bufio.Writer) error {
	g := resultGrid(c.columns)
	err := c.each(func(cells []sql.NullString) bool {
		row := make([]string, len(cells))
		for i, cell := range cells {
			if row[i] = "NULL"; cell.Valid {
				row[i] = cell.String
			}
		}
		g.rows = append(g.rows, row)
		return true
	})
	fmt.Fprint(out, strings.TrimRight(textGrid(g), "\n")+"\n")
	return err
}

// resultGrid aligns right the columns of numbers that end a result.
func resultGrid(columns []column) (g grid) {
	for i, column := range columns {
		if g.header = append(g.header, column.Name); !column.Number {
			g.numeric = i + 1
		}
	}
	return g
}
