package sheet

import (
	"errors"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/arrio"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

func (t *table) readArrow(file *os.File) error {
	batches, err := openArrow(file, ipc.WithAllocator(&allocator{table: t}))
	if err != nil {
		return textfile.Damaged(t.Path, err)
	}
	for {
		batch, err := batches.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return textfile.Damaged(t.Path, err)
		}
		if err := t.checkRows(int64(t.row) + batch.NumRows()); err != nil {
			return err
		}
		fields := batch.Schema().Fields()
		for i := range int(batch.NumRows()) {
			t.startRow()
			row := t.node(tree.Map, "")
			for c, field := range fields {
				if isColumn(field.Name) {
					t.put(row, field.Name, t.arrowField(field, batch.Column(c), i))
				}
			}
			t.add(row)
		}
	}
}

// openArrow reads the file format, and the stream format that Hugging Face's datasets saves.
func openArrow(file *os.File, option ipc.Option) (arrio.Reader, error) {
	start := make([]byte, len(ipc.Magic))
	if _, err := file.ReadAt(start, 0); err != nil {
		return nil, err
	}
	if string(start) == string(ipc.Magic) {
		return ipc.NewFileReader(file, option)
	}
	return ipc.NewReader(wholeReads{file}, option)
}

// wholeReads is a stream that has to end with its end marker. Arrow's reader
// would take one that was cut between two batches for a shorter table.
type wholeReads struct{ io.Reader }

func (r wholeReads) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (t *table) arrowField(field arrow.Field, column arrow.Array, i int) *tree.Node {
	if bytes, ok := column.(*array.FixedSizeBinary); ok && bytes.IsValid(i) {
		if extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName); extension == "arrow.uuid" {
			return t.uuid(bytes.Value(i))
		}
	}
	return t.arrowValue(column, i)
}

func (t *table) arrowValue(column arrow.Array, i int) *tree.Node {
	if column.DataType().ID() == arrow.NULL || column.IsNull(i) {
		return t.null()
	}
	switch c := column.(type) {
	case *array.Dictionary:
		return t.arrowValue(c.Dictionary(), c.GetValueIndex(i))
	case *array.RunEndEncoded:
		return t.arrowValue(c.Values(), c.GetPhysicalIndex(i))
	case array.ExtensionArray:
		return t.arrowValue(c.Storage(), i)
	case *array.Struct:
		object := t.node(tree.Map, "")
		for f := range c.NumField() {
			field := c.DataType().(*arrow.StructType).Field(f)
			t.put(object, field.Name, t.arrowField(field, c.Field(f), i))
		}
		return object
	case *array.Map:
		object := t.node(tree.Map, "")
		start, end := c.ValueOffsets(i)
		for j := int(start); j < int(end); j++ {
			t.put(object, keyOf(t.arrowValue(c.Keys(), j)), t.arrowValue(c.Items(), j))
		}
		return object
	case array.ListLike:
		list := t.node(tree.List, "")
		start, end := c.ValueOffsets(i)
		for j := int(start); j < int(end); j++ {
			list.Items = append(list.Items, t.arrowValue(c.ListValues(), j))
		}
		return list
	}
	return t.arrowScalar(column, i)
}

func (t *table) arrowScalar(column arrow.Array, i int) *tree.Node {
	switch c := column.(type) {
	case interface{ Value(int) string }:
		return t.text(c.Value(i))
	case interface{ Value(int) []byte }:
		return t.binary(c.Value(i))
	case *array.Boolean:
		return t.literal(c.Value(i))
	case *array.Float16:
		return float(t, c.Value(i).Float32())
	case *array.Float32:
		return float(t, c.Value(i))
	case *array.Float64:
		return float(t, c.Value(i))
	case *array.Decimal128:
		return t.decimal(c.Value(i).BigInt(), c.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return t.decimal(c.Value(i).BigInt(), c.DataType().(arrow.DecimalType).GetScale())
	case *array.Date32:
		return t.date(c.Value(i).ToTime())
	case *array.Date64:
		return t.date(c.Value(i).ToTime())
	case *array.Time32:
		return t.clock(c.Value(i).ToTime(c.DataType().(*arrow.Time32Type).Unit))
	case *array.Time64:
		return t.clock(c.Value(i).ToTime(c.DataType().(*arrow.Time64Type).Unit))
	case *array.Timestamp:
		kind := c.DataType().(*arrow.TimestampType)
		return t.timestamp(c.Value(i).ToTime(kind.Unit), kind.TimeZone != "")
	case *array.Duration:
		// Parquet stores no more of a duration than this count.
		return t.literal(int64(c.Value(i)))
	}
	if arrow.IsInteger(column.DataType().ID()) {
		return t.node(tree.Literal, column.ValueStr(i))
	}
	return t.text(column.ValueStr(i))
}
