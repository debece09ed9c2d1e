package rundata

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/forklab/forklab/internal/base/canon"
)

const (
	// batchRows is the size of one of DuckDB's chunks.
	batchRows     = 2048
	maxBatchBytes = 16 << 20
)

var arrowTypes = map[Type]arrow.DataType{
	Text: arrow.BinaryTypes.String, Int: arrow.PrimitiveTypes.Int64, Float: arrow.PrimitiveTypes.Float64, Bool: arrow.FixedWidthTypes.Boolean,
}

// tableWriter streams one table to a hidden file. Each method appends the next
// cell, and the last cell of a row ends it.
type tableWriter struct {
	path    string
	file    *os.File
	writer  *ipc.FileWriter
	schema  *arrow.Schema
	columns []columnBuffer
	err     error

	column, rows, bytes int
}

func newTableWriter(dir, name string, columns []Column) (*tableWriter, error) {
	var fields []arrow.Field
	buffers := make([]columnBuffer, len(columns))
	for i, column := range columns {
		buffers[i].kind = column.Type
		buffers[i].reset()
		fields = append(fields, arrow.Field{Name: column.Name, Type: arrowTypes[column.Type], Nullable: true})
	}
	schema := arrow.NewSchema(fields, nil)
	file, err := os.Create(filepath.Join(dir, "."+name+".partial"))
	if err != nil {
		return nil, err
	}
	w := &tableWriter{path: filepath.Join(dir, name+tableExtension), file: file, schema: schema, columns: buffers}
	if w.writer, err = ipc.NewFileWriter(file, ipc.WithSchema(schema)); err != nil {
		w.discard()
	}
	return w, err
}

func (w *tableWriter) cell(kind Type, valid bool, text string, bits uint64) *tableWriter {
	column := &w.columns[w.column]
	if column.kind != kind {
		panic("the wrong type of cell for " + w.schema.Field(w.column).Name + " in " + w.path)
	}
	column.add(valid, text, bits)
	if w.column++; w.column == len(w.columns) {
		if w.column, w.rows = 0, w.rows+1; w.rows == batchRows || w.bytes > maxBatchBytes {
			w.flush()
		}
	}
	return w
}

func (w *tableWriter) null() *tableWriter {
	return w.cell(w.columns[w.column].kind, false, "", 0)
}

func (w *tableWriter) text(value string) *tableWriter {
	if !utf8.ValidString(value) {
		value = strings.ToValidUTF8(value, "\uFFFD")
	}
	w.bytes += len(value)
	return w.cell(Text, true, value, 0)
}

func (w *tableWriter) orNull(value string) *tableWriter {
	if value == "" {
		return w.null()
	}
	return w.text(value)
}

// list writes a JSON list, or NULL for an empty one.
func (w *tableWriter) list(values []string) *tableWriter {
	if len(values) == 0 {
		return w.null()
	}
	var data []byte
	for _, value := range values {
		data = canon.AppendString(append(data, ','), value)
	}
	return w.text("[" + string(data[1:]) + "]")
}

func (w *tableWriter) object(values map[string]string) *tableWriter {
	if len(values) == 0 {
		return w.text("{}")
	}
	return w.text(jsonText(values))
}

func (w *tableWriter) int(value int) *tableWriter { return w.count(new(int64(value))) }

// positive writes NULL for zero.
func (w *tableWriter) positive(value int) *tableWriter {
	if value == 0 {
		return w.null()
	}
	return w.int(value)
}

func (w *tableWriter) count(value *int64) *tableWriter {
	if value == nil {
		return w.null()
	}
	return w.cell(Int, true, "", uint64(*value))
}

func (w *tableWriter) float(value *float64) *tableWriter {
	if value == nil {
		return w.null()
	}
	return w.cell(Float, true, "", math.Float64bits(*value))
}

func (w *tableWriter) bool(value *bool) *tableWriter {
	if value == nil {
		return w.null()
	}
	if *value {
		return w.cell(Bool, true, "", 1)
	}
	return w.cell(Bool, true, "", 0)
}

func (w *tableWriter) flush() {
	if w.rows > 0 && w.err == nil {
		arrays := make([]arrow.Array, len(w.columns))
		for i := range arrays {
			arrays[i] = w.columns[i].array()
		}
		w.err = w.writer.Write(array.NewRecord(w.schema, arrays, int64(w.rows)))
	}
	for i := range w.columns {
		w.columns[i].reset()
	}
	w.rows, w.bytes = 0, 0
}

// commit does not sync: a file lost in a power cut fails its checksum, and the journal rebuilds it.
func (w *tableWriter) commit() error {
	w.flush()
	if err := cmp.Or(w.err, w.writer.Close(), w.file.Close()); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), w.path)
}

func (w *tableWriter) discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
