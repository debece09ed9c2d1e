package sheet

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/klauspost/compress/zstd"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// rowsOf returns each row as JSON.
func rowsOf(source Source) (rows []string, err error) {
	err = Read(source, func(row *tree.Node) { rows = append(rows, string(row.JSON())) })
	return rows, err
}

func readSaved(dir, name string, data []byte, needed ...string) ([]string, error) {
	path := filepath.Join(dir, name)
	check(os.WriteFile(path, data, 0o644))
	return rowsOf(Source{Path: path, Needed: needed})
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	check(w.Close())
	return out.Bytes()
}

var zstdEncoder = must(zstd.NewWriter(nil))

func zstdPacked(data []byte) []byte { return zstdEncoder.EncodeAll(data, nil) }

// The writers below make a table whose one column, q, has these texts.

func asJSONL(texts []string) (data []byte) {
	for _, text := range texts {
		data = fmt.Appendf(data, "%s\n", must(json.Marshal(map[string]string{"q": text})))
	}
	return data
}

func asParquet(texts []string) []byte {
	values := make([]parquet.ByteArray, len(texts))
	for i, text := range texts {
		values[i] = []byte(text)
	}
	var out bytes.Buffer
	root := must(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{schema.NewByteArrayNode("q", parquet.Repetitions.Required, -1)}, -1))
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStats(false))))
	group := w.AppendRowGroup()
	must(must(group.NextColumn()).(*file.ByteArrayColumnChunkWriter).WriteBatch(values, nil, nil))
	check(group.Close())
	check(w.Close())
	return out.Bytes()
}

func asArrow(texts []string) []byte {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(texts, nil)
	return arrowStream(builder.NewArray())
}

func arrowStream(column arrow.Array) []byte {
	var out bytes.Buffer
	fields := arrow.NewSchema([]arrow.Field{{Name: "q", Type: column.DataType()}}, nil)
	w := ipc.NewWriter(&out, ipc.WithSchema(fields))
	check(w.Write(array.NewRecord(fields, []arrow.Array{column}, int64(column.Len()))))
	check(w.Close())
	return out.Bytes()
}

func workbook(fill func(*excelize.File)) []byte {
	book := excelize.NewFile()
	fill(book)
	return must(book.WriteToBuffer()).Bytes()
}

func asWorkbook(texts []string) []byte {
	return workbook(func(book *excelize.File) {
		check(book.SetSheetCol("Sheet1", "A1", new(append([]string{"q"}, texts...))))
	})
}

var writers = map[string]func([]string) []byte{
	"t.jsonl.gz":  func(texts []string) []byte { return gzipped(asJSONL(texts)) },
	"t.JSONL.ZST": func(texts []string) []byte { return zstdPacked(asJSONL(texts)) },
	"t.parquet":   asParquet,
	"t.arrow":     asArrow,
	"t.xlsx":      asWorkbook,
}

func TestEveryFormatGivesTheSameTexts(t *testing.T) {
	dir := t.TempDir()
	cell := rapid.OneOf(rapid.StringMatching(`[\pL\pN"<&=,;][\pL\pN"<&\n\t ,]{0,9}[\pL\pN"]`), rapid.SampledFrom([]string{"007", "TRUE", "1e3", "1.50", "=1+1"}))
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(cell, 1, 6).Draw(t, "texts")
		want := must(readSaved(dir, "t.jsonl", asJSONL(texts)))
		for name, write := range writers {
			if got, err := readSaved(dir, name, write(texts), "q"); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s: got %s, %v, want %s", name, got, err, want)
			}
		}
	})
}

func TestAFileCutShortIsNeverAShorterTable(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	for name, write := range writers {
		data := write([]string{"one", "two", "three"})
		for range 100 {
			end := random.IntN(len(data))
			if rows, err := readSaved(dir, name, data[:end], "q"); err == nil {
				t.Fatalf("%s cut at %d of %d gave %s", name, end, len(data), rows)
			}
		}
	}
}

func TestAPageWithTooFewLevelsIsRefused(t *testing.T) {
	var out bytes.Buffer
	root := must(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{schema.NewByteArrayNode("q", parquet.Repetitions.Optional, -1)}, -1))
	w := file.NewParquetWriter(&out, root)
	group := w.AppendRowGroup()
	must(must(group.NextColumn()).(*file.ByteArrayColumnChunkWriter).WriteBatch(nil, make([]int16, 40), nil))
	check(group.Close())
	check(w.Close())
	// The levels are two bytes: one run of 40 nulls, which becomes a run of 20.
	damaged := bytes.Replace(out.Bytes(), []byte{2, 0, 0, 0, 40 << 1, 0}, []byte{2, 0, 0, 0, 20 << 1, 0}, 1)
	if _, err := readSaved(t.TempDir(), "t.parquet", damaged); !strings.Contains(fmt.Sprint(err), "fewer levels than values") {
		t.Errorf("got %v", err)
	}
}

func TestTablesFromPyarrowAndDuckDB(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command(testenv.Python(t, "pyarrow", "duckdb"), "testdata/write_tables.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want := must(rowsOf(Source{Path: filepath.Join(dir, "want.json")}))
	for _, entry := range must(os.ReadDir(dir)) {
		got, err := rowsOf(Source{Path: filepath.Join(dir, entry.Name())})
		if err != nil || len(got) != len(want) {
			t.Errorf("%s: got %d rows, %v", entry.Name(), len(got), err)
			continue
		}
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("%s, row %d:\ngot  %s\nwant %s", entry.Name(), i+1, got[i], want[i])
				break
			}
		}
	}
}

func TestWorkbookCellsLoseNothingToTheirFormat(t *testing.T) {
	moment := time.Date(2024, 2, 3, 4, 5, 6, 0, time.UTC)
	for _, c := range []struct {
		value any
		style excelize.Style
		want  string
	}{
		{1234.5678, excelize.Style{NumFmt: 4}, "1234.5678"},
		{123456789012345, excelize.Style{NumFmt: 11}, "123456789012345"},
		{0.00001, excelize.Style{}, "0.00001"},
		{-5, excelize.Style{CustomNumFmt: new(`0 "days";[Red]\(0\)`)}, "-5"},
		{7, excelize.Style{CustomNumFmt: new("000")}, "007"},
		{0.5, excelize.Style{NumFmt: 9}, "50%"},
		{0.125, excelize.Style{NumFmt: 9}, "12.5%"},
		{moment, excelize.Style{NumFmt: 14}, "2024-02-03"},
		{moment, excelize.Style{CustomNumFmt: new("[$-407]D. MMMM YY")}, "2024-02-03"},
		{moment, excelize.Style{NumFmt: 22}, "2024-02-03T04:05:06"},
		{moment, excelize.Style{CustomNumFmt: new("h:mm AM/PM")}, "04:05:06"},
		{true, excelize.Style{}, "true"},
	} {
		data := workbook(func(book *excelize.File) {
			check(book.SetSheetCol("Sheet1", "B1", &[]any{"A title", nil, " Q ", c.value}))
			check(book.SetCellValue("Sheet1", "C3", "note"))
			check(book.SetCellValue("Sheet1", "F4", "beside the table"))
			check(book.SetCellStyle("Sheet1", "B4", "B4", must(book.NewStyle(&c.style))))
		})
		want := fmt.Sprintf(`[{"q":%q,"note":""}]`, c.want)
		if got, err := readSaved(t.TempDir(), "t.xlsx", data, "q"); fmt.Sprint(got) != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
}

func TestTheSheetWithTheColumnsIsRead(t *testing.T) {
	dir := t.TempDir()
	data := workbook(func(book *excelize.File) {
		check(book.SetCellValue("Sheet1", "A1", "Notes"))
		for _, name := range []string{"dev", "test"} {
			must(book.NewSheet(name))
			check(book.SetSheetRow(name, "A1", &[]string{"q", name}))
			check(book.SetSheetRow(name, "A2", &[]string{name, "x"}))
		}
	})
	if got, err := readSaved(dir, "t.xlsx", data, "q", "test"); fmt.Sprint(got) != `[{"q":"test","test":"x"}]` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := readSaved(dir, "t.xlsx", data, "q"); !strings.Contains(fmt.Sprint(err), `"dev" and "test" both`) {
		t.Errorf("got %v", err)
	}
	if got, err := rowsOf(Source{Path: filepath.Join(dir, "t.xlsx"), Needed: []string{"q"}, Sheet: "dev"}); fmt.Sprint(got) != `[{"q":"dev","dev":"x"}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func zipOf(header zip.FileHeader) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	must(w.CreateRaw(&header))
	check(w.Close())
	return out.Bytes()
}

func TestRefusalsNameTheCause(t *testing.T) {
	one := []string{"a"}
	mebibyte := bytes.Repeat([]byte("a"), 1<<20)
	indices := array.NewInt8Data(array.NewData(arrow.PrimitiveTypes.Int8, 300, []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, 300))}, nil, 0, 0))
	long := must(json.Marshal([]string{string(mebibyte)}))
	words, _, _ := array.FromJSON(memory.DefaultAllocator, arrow.BinaryTypes.String, bytes.NewReader(long))
	repeated := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: indices.DataType(), ValueType: words.DataType()}, indices, words)
	formula := workbook(func(book *excelize.File) {
		check(book.SetCellValue("Sheet1", "A1", "q"))
		check(book.SetCellFormula("Sheet1", "A2", "1+1"))
		check(book.UpdateLinkedValue())
	})
	failed := workbook(func(book *excelize.File) {
		book.Sheet.Clear()
		book.Pkg.Store("xl/worksheets/sheet1.xml", []byte(`<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>q</v></c></row>`+
			`<row r="2"><c r="A2" t="e"><f>1/0</f><v>#DIV/0!</v></c></row></sheetData></worksheet>`))
	})
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"t.csv", asParquet(one), "this is a Parquet file, though its name ends in .csv"},
		{"t.jsonl", gzipped(asJSONL(one)), "this is a gzip file"},
		{"t.jsonl.gz", asJSONL(one), "this is not a gzip file"},
		{"t.jsonl.gz", gzipped(asParquet(one)), "this holds a Parquet file"},
		{"t.gz", gzipped(asJSONL(one)), "name it like cases.jsonl.gz"},
		{"t.parquet", []byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
		{"t.xls", []byte("\xd0\xcf\x11\xe0"), "an Excel 97-2003 workbook"},
		{"t.xlsx", []byte("\xd0\xcf\x11\xe0"), "password-protected"},
		{"t.xlsx", zipOf(zip.FileHeader{Name: "a.csv"}), "no Excel workbook"},
		{"t.db", []byte("SQLite format 3\x00"), "a SQLite database"},
		{"t.xlsx", failed, `t.xlsx:2: the column "q" has the error #DIV/0!`},
		{"t.xlsx", formula, `t.xlsx:2: the formula in the column "q" has never been calculated`},
		{"t.csv", []byte(strings.Repeat("title\n", 201) + "q\na\n"), "t.csv:202: this header has more rows above it than the limit of 200"},
		{"t.jsonl.zst", bytes.Repeat(zstdPacked(mebibyte), 9<<10), "the limit of 256 MiB"},
		{"t.csv.gz", bytes.Repeat(gzipped(mebibyte), 1<<10), "the limit of 256 MiB"},
		{"t.csv.zst", bytes.Repeat(zstdPacked(mebibyte), 65), "longer than the limit of 64 MiB"},
		{"t.jsonl.zst", append(zstdPacked([]byte(`{"q":"`)), bytes.Repeat(zstdPacked(mebibyte), 65)...), "longer than the limit of 64 MiB"},
		{"t.yaml.gz", bytes.Repeat(gzipped(mebibyte), 5), "the limit of 4 MiB"},
		{"t.xlsx", zipOf(zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: 9 << 30}), "the limit of 256 MiB"},
		{"t.arrow", arrowStream(repeated), "the limit of 256 MiB"},
		{"t.arrow", arrowStream(array.NewNull(1 << 40)), "more rows than the limit of 1000000"},
		{"t.csv.gz", gzipped(bytes.Repeat([]byte(","), 2<<20)), "more values than the limit"},
		{"t.jsonl", []byte(`{"q":[` + strings.Repeat("0,", tree.MaxValues) + "0]}"), "more values than the limit"},
		{"t.jsonl", []byte(`{"q":` + strings.Repeat("[", 1<<20)), "deeper than the limit of 500"},
		{"t.jsonl", []byte(`{"q":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}"), "deeper than the limit of 500"},
		{"t.yaml", []byte("- q: " + strings.Repeat("[", 1<<20)), "deeper than the limit of 500"},
		{"t.yaml", []byte("- q: " + strings.Repeat("[", 500) + strings.Repeat("]", 500)), "deeper than the limit of 500"},
		{"t.yaml", fmt.Appendf(nil, "- q: &a %s\n- q: [%s]", mebibyte[:50_000], strings.Repeat("*a,", 2000)), "the limit of 64 MiB of text"},
		{"t.yaml", fmt.Appendf(nil, "- &a {? %s : 1}\n- q: [%s]", mebibyte[:50_000], strings.Repeat("*a,", 2000)), "the limit of 64 MiB of text"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		check(os.WriteFile(path, c.data, 0o644))
		if err := Read(Source{Path: path, Needed: []string{"q"}}, func(*tree.Node) {}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gave: %v\nwant: %s", c.name, err, c.want)
		}
	}
}

func TestAHeaderAtTheLimitIsFound(t *testing.T) {
	if got, err := readSaved(t.TempDir(), "t.csv", []byte(strings.Repeat("title\n", maxRowsAbove)+"q\na\n"), "q"); fmt.Sprint(got) != `[{"q":"a"}]` {
		t.Errorf("got %s, %v", got, err)
	}
}
