package sheet

import (
	"archive/zip"
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

// failureMark starts a cell that has a spreadsheet's error, or alone a formula with no stored result.
const failureMark = "\ufdd1"

type worksheet struct {
	name   string
	header header
	rows   [][]string
}

// readWorkbook reads the sheet that has the needed columns as it would a CSV file.
func (t *table) readWorkbook(file *os.File) error {
	book, err := t.openWorkbook(file)
	if err != nil {
		return err
	}
	defer func() { _ = book.Close() }()
	s, err := t.chooseSheet(book)
	if err != nil {
		return err
	}
	if s.header.found < len(t.Needed) {
		if err := t.checkBelow(s.records); err != nil {
			return err
		}
	}
	if err := t.checkFailures(s); err != nil {
		return err
	}
	// Cells beside the table belong to no column, and unlike in CSV they are no sign of a misread row.
	for i, record := range s.rows {
		s.rows[i] = record[:min(len(record), len(s.header.names))]
	}
	return t.readRows(s.records, s.header, "", func(row *tree.Node) {
		for _, column := range row.Keys {
			t.spend(len(column))
		}
		t.add(row)
	})
}

func (t *table) openWorkbook(file *os.File) (*excelize.File, error) {
	archive, err := zip.NewReader(file, t.size)
	if err != nil {
		return nil, textfile.Damaged(t.Path, err)
	}
	left := uint64(t.limit)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return nil, textfile.TooLargeUnpacked(t.Path, t.limit)
		}
		left -= part.UncompressedSize64
	}
	if !slices.ContainsFunc(archive.File, func(part *zip.File) bool { return strings.HasPrefix(part.Name, "xl") }) {
		return nil, t.problem(0, saveAsTable, "this is a zip archive, and no Excel workbook")
	}
	book, err := excelize.OpenReader(file, excelize.Options{UnzipSizeLimit: t.limit, UnzipXMLSizeLimit: t.limit})
	if err != nil {
		return nil, textfile.Damaged(t.Path, err)
	}
	markFailures(book)
	if err := usePlainFormats(book); err != nil {
		return nil, textfile.Damaged(t.Path, err)
	}
	return book, nil
}

// markFailures marks the cells that the library would give as text, or as empty:
// errors, and formulas that a script wrote and no spreadsheet has worked out.
func markFailures(book *excelize.File) {
	uncalculated := regexp.MustCompile(`(<c r="\w+"(?: s="\d+")?><f>[^<]*</f>)(?:<v ?/>|<v></v>)</c>|(<c [^>]*><f>[^<]*</f>)</c>`)
	failed := regexp.MustCompile(` t="e"[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>`)
	for name, content := range book.Pkg.Range {
		part, _ := content.([]byte)
		if bytes.Contains(part, []byte("<f>")) || bytes.Contains(part, []byte(` t="e"`)) {
			part = uncalculated.ReplaceAll(part, []byte("${1}${2}<v>"+failureMark+"</v></c>"))
			book.Pkg.Store(name, failed.ReplaceAll(part, []byte("${0}"+failureMark)))
		}
	}
}

// checkFailures refuses marked cells in the needed columns, and takes the mark off the others.
func (t *table) checkFailures(s worksheet) error {
	for r, record := range s.rows {
		line := r + 1
		for i, cell := range record {
			shown, isMarked := strings.CutPrefix(cell, failureMark)
			record[i] = shown
			if !isMarked || line <= s.header.line || i >= len(s.header.names) {
				continue
			}
			switch column := s.header.names[i]; {
			case !slices.ContainsFunc(t.Needed, func(name string) bool { return Serves(column, name) }):
			case shown == "":
				return t.problem(line, "open the file in a spreadsheet and save it", "the formula in the column %q has never been calculated", column)
			default:
				return t.problem(line, "mend its formula, or enter it as text", "the column %q has the error %s", column, shown)
			}
		}
	}
	return nil
}

// chooseSheet takes the visible sheet with most of the needed columns, and does not guess between two that have them all.
func (t *table) chooseSheet(book *excelize.File) (best worksheet, err error) {
	names := book.GetSheetList()
	if t.Sheet != "" {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, t.Sheet) }) {
			return best, t.problem(0, problem.Choose(t.Sheet, names), "the workbook has no sheet %q", t.Sheet)
		}
		return t.readSheet(book, t.Sheet)
	}
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		s, err := t.readSheet(book, name)
		switch {
		case err != nil:
			return best, err
		case best.header.names == nil || s.header.found > best.header.found:
			best = s
		case len(t.Needed) > 0 && s.header.found == len(t.Needed):
			return best, t.problem(0, "keep one, or in a scenario write `cases: {file: …, sheet: NAME}`", "the sheets %q and %q both have the columns", best.name, name)
		}
	}
	return best, nil
}

func (t *table) readSheet(book *excelize.File, name string) (worksheet, error) {
	s := worksheet{name: name}
	rows, err := t.sheetRows(book, name, excelize.Options{})
	if err != nil {
		return s, err
	}
	s.rows = rows
	if err := t.spellBooleans(book, s); err != nil {
		return s, err
	}
	s.header = t.findHeader(s.records)
	return s, nil
}

func (t *table) sheetRows(book *excelize.File, name string, options excelize.Options) (all [][]string, err error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, textfile.Damaged(t.Path, err)
	}
	const cellCost = 16
	for rows.Next() {
		record, err := rows.Columns(options)
		if err != nil {
			return nil, textfile.Damaged(t.Path, err)
		}
		for i, cell := range record {
			t.spend(max(len(cell), cellCost))
			record[i] = trimPercent(cell)
		}
		all = append(all, record)
		if len(all) > excelize.TotalRows {
			return nil, t.checkRows(int64(len(all)))
		}
	}
	if err := rows.Close(); err != nil {
		return nil, textfile.Damaged(t.Path, err)
	}
	return all, nil
}

// spellBooleans writes them as JSON does. Only a cell's raw value tells TRUE from the text "TRUE".
func (t *table) spellBooleans(book *excelize.File, s worksheet) error {
	looksBoolean := func(cell string) bool { return cell == "TRUE" || cell == "FALSE" }
	if !slices.ContainsFunc(s.rows, func(record []string) bool { return slices.ContainsFunc(record, looksBoolean) }) {
		return nil
	}
	raw, err := t.sheetRows(book, s.name, excelize.Options{RawCellValue: true})
	if err != nil {
		return err
	}
	for r, record := range s.rows {
		for c, cell := range record {
			if looksBoolean(cell) && raw[r][c] != cell {
				record[c] = strings.ToLower(cell)
			}
		}
	}
	return nil
}

// records has the empty cells at a row's end too, which a workbook does not store.
func (s worksheet) records(yield func(int, []string) bool) {
	for i, record := range s.rows {
		if missing := len(s.header.names) - len(record); missing > 0 && len(record) > 0 {
			record = append(record, make([]string, missing)...)
		}
		if !yield(i+1, record) {
			return
		}
	}
}
