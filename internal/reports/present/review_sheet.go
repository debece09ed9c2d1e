package present

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/sheet"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// maxCell is under Excel's 32,767 UTF-16 units, past which it spills a cell into the rows below.
const maxCell = 32_000

// ReviewSheet is a sample of forks for a person to grade.
type ReviewSheet struct {
	// HasTranscripts is false of results that were imported without their replies.
	HasTranscripts bool
	// Shortened counts the cells that were too long for a spreadsheet, and Reviewed the forks that have a verdict already.
	Shortened, Reviewed int

	header []string
	rows   [][]string
}

var sheetWriters = map[string]func(*ReviewSheet, io.Writer) error{
	"":       func(s *ReviewSheet, out io.Writer) error { return s.writeCSV(out, "", ',') },
	".csv":   func(s *ReviewSheet, out io.Writer) error { return s.writeCSV(out, byteOrderMark, ',') },
	".tsv":   func(s *ReviewSheet, out io.Writer) error { return s.writeCSV(out, byteOrderMark, '\t') },
	".xlsx":  (*ReviewSheet).writeWorkbook,
	".jsonl": (*ReviewSheet).writeLines,
}

// byteOrderMark is how Excel knows UTF-8. It sticks to the name of the first column in some readers, so that one is not needed.
const byteOrderMark = "\ufeff"

// CheckSheetName refuses a file that could not be read back. An empty name is standard output.
func CheckSheetName(path string) error {
	if format, packing := sheet.Format(path); sheetWriters[format] == nil || packing != "" || format == "" && path != "" {
		return fmt.Errorf("%s: the name does not give a sheet's format; end it in .xlsx, .csv, .tsv or .jsonl", path)
	}
	return nil
}

// NewReviewSheet reads the forks of a sample.
func NewReviewSheet(run *runs.Run, sample reviews.Sample, book *reviews.Book) (*ReviewSheet, error) {
	cases, err := CasesByID(run)
	if err != nil {
		return nil, err
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	s := &ReviewSheet{header: []string{"row", "variant", "case_id", "trial", "case", "transcript", "passed", "run", "fork"}}
	verdicts := book.ByFork()
	var marks []string
	for i, drawn := range sample.Forks {
		blind, err := BlindFork(journal, drawn.ID, cases[drawn.Case])
		if err != nil {
			return nil, err
		}
		s.HasTranscripts = s.HasTranscripts || len(blind.Transcript) > 0
		s.rows = append(s.rows, []string{
			fmt.Sprint(i + 1), drawn.Variant, drawn.Case, fmt.Sprint(drawn.Trial), joinPassages(blind.Columns, "\n"), joinPassages(blind.Transcript, "\n\n"), "", run.ID, drawn.Key,
		})
		marks = append(marks, "")
		if _, has := verdicts[drawn.ID]; has {
			s.Reviewed++
			marks[i] = "already"
		}
	}
	if s.Reviewed > 0 {
		place := slices.Index(s.header, "run")
		s.header = slices.Insert(s.header, place, "reviewed")
		for i, row := range s.rows {
			s.rows[i] = slices.Insert(row, place, marks[i])
		}
	}
	return s, nil
}

// CasesByID indexes a run's cases.
func CasesByID(run *runs.Run) (map[string]rundata.Case, error) {
	cases, err := rundata.Cases(run)
	byID := make(map[string]rundata.Case, len(cases))
	for _, c := range cases {
		byID[c.ID] = c
	}
	return byID, err
}

func joinPassages(passages []Passage, gap string) string {
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.Label + ": " + p.Text
	}
	return strings.Join(texts, gap)
}

// Write writes the sheet in the format of a name that CheckSheetName has passed.
func (s *ReviewSheet) Write(out io.Writer, path string) error {
	format, _ := sheet.Format(path)
	return sheetWriters[format](s, out)
}

// fitted leaves out the middle of a text that no cell can hold.
func (s *ReviewSheet) fitted(text string) string {
	units := utf16.Encode([]rune(text))
	if len(units) <= maxCell {
		return text
	}
	s.Shortened++
	const kept = maxCell/2 - 100
	gap := fmt.Sprintf(" [… %d characters left out; the review page of forklab serve has them …] ", len(units)-2*kept)
	return string(utf16.Decode(units[:kept])) + gap + string(utf16.Decode(units[len(units)-kept:]))
}

func (s *ReviewSheet) writeCSV(out io.Writer, start string, separator rune) error {
	records := [][]string{s.header}
	for _, row := range s.rows {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = s.fitted(inertCell(cell))
		}
		records = append(records, record)
	}
	_, err := io.WriteString(out, start)
	writer := csv.NewWriter(out)
	writer.Comma = separator
	return cmp.Or(err, writer.WriteAll(records))
}

// writeLines keeps every text whole, for tools other than a spreadsheet.
func (s *ReviewSheet) writeLines(out io.Writer) error {
	var lines []byte
	for _, row := range s.rows {
		opening := byte('{')
		for i, column := range s.header {
			lines = append(lines, opening)
			lines = canon.AppendString(lines, column)
			lines = append(lines, ':')
			switch column {
			case "row", "trial":
				lines = append(lines, row[i]...)
			case "passed":
				lines = append(lines, "null"...)
			default:
				lines = canon.AppendString(lines, row[i])
			}
			opening = ','
		}
		lines = append(lines, "}\n"...)
	}
	_, err := out.Write(lines)
	return err
}

// writeWorkbook stores every cell as text, so that none is taken for a number, a date or a formula.
func (s *ReviewSheet) writeWorkbook(out io.Writer) error {
	const name = "Sheet1"
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	wrapped, err := book.NewStyle(&excelize.Style{Alignment: &excelize.Alignment{WrapText: true, Vertical: "top"}})
	if err != nil {
		return err
	}
	widths := map[string]float64{"row": 6, "trial": 6, "case": 40, "transcript": 90, "passed": 9, "run": 22, "fork": 22}
	for i, column := range s.header {
		letter := string(rune('A' + i))
		err = cmp.Or(err, book.SetColStyle(name, letter, wrapped), book.SetColWidth(name, letter, letter, cmp.Or(widths[column], 14)))
	}
	for r, row := range slices.Concat([][]string{s.header}, s.rows) {
		for i, cell := range row {
			if cell != "" {
				err = cmp.Or(err, book.SetCellStr(name, fmt.Sprintf("%c%d", 'A'+i, r+1), s.fitted(terminal.Safe(cell))))
			}
		}
	}
	choices := excelize.NewDataValidation(true)
	choices.SetSqref(fmt.Sprintf("%c2:%[1]c%d", 'A'+slices.Index(s.header, "passed"), len(s.rows)+1))
	err = cmp.Or(err, choices.SetDropList([]string{"yes", "no"}), book.AddDataValidation(name, choices),
		book.SetPanes(name, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
	if err != nil {
		return err
	}
	return book.Write(out)
}
