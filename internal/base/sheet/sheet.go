// Package sheet reads tables: CSV, JSON, YAML, Excel, Parquet and Arrow, and the
// text ones also packed. Each row becomes a map from column names to cells.
//
// It does not guess from the data. A file's name gives its format. Where titles
// may stand above the header, the caller names the columns that it needs, and
// the header is the first row that has them all.
package sheet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

const (
	// maxPackedRows bounds a table whose size on disk says nothing of its rows.
	maxPackedRows = 1_000_000
	// maxPackedRow bounds one row of it, which is copied several times as it is read.
	maxPackedRow = 64 << 20
	// maxPackedYAML is low because YAML's parser takes a hundred times its input.
	maxPackedYAML = 4 << 20

	saveAsTable = "save it as .csv, .tsv, .jsonl, .json, .yaml, .xlsx, .parquet or .arrow"
)

// textFormats and binaryFormats are the tables that can be read, by extension.
var (
	textFormats = map[string]func(*table, []byte) error{
		".csv": (*table).readCSV, ".tsv": (*table).readCSV,
		".json": (*table).readJSON, ".jsonl": (*table).readJSON, ".ndjson": (*table).readJSON,
		".yaml": (*table).readYAML, ".yml": (*table).readYAML,
	}
	binaryFormats = map[string]struct {
		kind textfile.Kind
		read func(*table, *os.File) error
	}{
		".xlsx":    {textfile.Zip, (*table).readWorkbook},
		".parquet": {textfile.Parquet, (*table).readParquet},
		".arrow":   {textfile.Arrow, (*table).readArrow},
		".feather": {textfile.Arrow, (*table).readArrow},
	}
	packings = map[string]textfile.Kind{".gz": textfile.Gzip, ".zst": textfile.Zstd}
)

// documents are the kinds of file that their first bytes do not tell apart.
var documents = map[string]textfile.Kind{
	".xls": "an Excel 97-2003 workbook", ".xlsb": "a binary Excel workbook", ".xlsm": "an Excel workbook with macros",
	".ods": "an OpenDocument spreadsheet", ".numbers": "a Numbers spreadsheet", ".docx": "a Word document",
	".pkl": "a Python pickle", ".duckdb": "a DuckDB database", ".orc": "an ORC file", ".xml": "an XML file",
}

// Source is a table's file, and how to find the table in it.
type Source struct {
	Path string
	// Needed are names in lower case. The column "a" also serves the name "a.b".
	Needed []string
	// Sheet chooses among the sheets of a workbook. It may be empty.
	Sheet string
}

// Format returns the extensions that give a file's format and its packing, in lower case.
func Format(path string) (format, packing string) {
	path = strings.ToLower(path)
	last := filepath.Ext(path)
	if packings[last] == "" {
		return last, ""
	}
	return filepath.Ext(strings.TrimSuffix(path, last)), last
}

// IsTable reports whether a file's name is that of a table.
func IsTable(path string) bool {
	format, packing := Format(path)
	return textFormats[format] != nil || packing == "" && binaryFormats[format].read != nil
}

// Read calls add with each row. A row's Line is its line in a text file, and
// otherwise its number. Errors are of type problem.Problem or problem.List.
func Read(source Source, add func(row *tree.Node)) error {
	format, packing := Format(source.Path)
	t := &table{Source: source, add: add, isPacked: packing != ""}
	if source.Sheet != "" && format != ".xlsx" {
		return t.problem(0, "remove `sheet`", "only an .xlsx file has sheets")
	}
	if textFormats[format] != nil {
		text, err := Text(source.Path)
		if err != nil {
			return err
		}
		return textFormats[format](t, text)
	}
	file, size, err := open(source.Path, textfile.MaxTable)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	t.isPacked = true
	t.size = size
	t.limit = textfile.UnpackLimit(size)
	return t.readBinary(file, binaryFormats[format].read)
}

// Text returns what a text table's file holds, unpacked if need be.
func Text(path string) ([]byte, error) {
	format, packing := Format(path)
	isYAML := format == ".yaml" || format == ".yml"
	maxBytes := int64(textfile.MaxTable)
	if isYAML {
		maxBytes = textfile.MaxYAML
	}
	file, size, err := open(path, maxBytes)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	switch {
	case packing == "":
		return textfile.ReadAll(file, maxBytes)
	case isYAML:
		return textfile.Unpack(file, packings[packing], maxPackedYAML)
	}
	return textfile.Unpack(file, packings[packing], textfile.UnpackLimit(size))
}

// open refuses a file that is no table, or not the kind that its name says, as what it is.
func open(path string, maxBytes int64) (*os.File, int64, error) {
	file, info, err := textfile.Open(path, maxBytes)
	if err != nil {
		return nil, 0, err
	}
	what, mend := mismatch(path, textfile.KindOfFile(file))
	if info.IsDir() {
		what, mend = "this is a folder", "name one file in it"
	}
	if what != "" {
		_ = file.Close()
		return nil, 0, problem.Problem{File: path, What: what, Mend: mend}
	}
	return file, info.Size(), nil
}

func mismatch(path string, found textfile.Kind) (what, mend string) {
	format, packing := Format(path)
	wanted := binaryFormats[format].kind
	if packing != "" {
		wanted = packings[packing]
	}
	switch {
	case found == textfile.LFSPointer:
		return "this is a Git LFS pointer, and not the table itself", "fetch it with `git lfs pull`"
	case IsTable(path) && found == wanted:
		return "", ""
	case IsTable(path) && found == "":
		return fmt.Sprintf("this is not %s, as a %s file must be", wanted, filepath.Ext(path)), "give it the ending of its format, or copy it again"
	case IsTable(path):
		return fmt.Sprintf("this is %s, though its name ends in %s", found, filepath.Ext(path)), "give it the ending of its format, or " + saveAsTable
	case packing != "":
		return fmt.Sprintf("the name does not say that this %s file holds a text table", packing), "unpack it, or name it like cases.jsonl" + packing
	case documents[format] != "":
		found = documents[format]
	case found == "" && format != "":
		found = textfile.Kind("a " + format + " file")
	case found == "":
		return "the name has no ending to tell the table's format", saveAsTable
	}
	return fmt.Sprintf("this is %s, which cannot be read as a table under this name", found), saveAsTable
}

func (t *table) readYAML(text []byte) error {
	var problems problem.List
	for _, row := range tree.ParseYAML(text, t.Path, &problems).Elements() {
		t.add(row)
	}
	return problems.Err()
}
