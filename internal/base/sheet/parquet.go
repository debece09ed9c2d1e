package sheet

import (
	"io"
	"os"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/tree"
)

// readParquet puts rows together from the columns' levels. Going through Arrow
// arrays would expand dictionaries before any limit could be applied, on
// goroutines whose panics cannot be turned into refusals.
func (t *table) readParquet(source *os.File) error {
	registerCodecs()
	memory := &allocator{table: t}
	reader, err := file.NewParquetReader(io.NewSectionReader(source, 0, t.size), file.WithReadProps(parquet.NewReaderProperties(memory)))
	if err != nil {
		return textfile.Damaged(t.Path, err)
	}
	if err := t.checkParquet(reader); err != nil {
		return err
	}
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		if group.NumRows() == 0 {
			continue
		}
		columns := &rowGroup{table: t, reader: group, memory: memory, buffers: reader.BufferPool()}
		root := columns.field(reader.MetaData().Schema.Root(), 0, 0, 0)
		for range group.NumRows() {
			t.startRow()
			row := t.node(tree.Map, "")
			for _, column := range root.children {
				if isColumn(column.Name()) {
					t.put(row, column.Name(), column.read())
				}
			}
			t.add(row)
		}
	}
	return nil
}

// checkParquet refuses by the footer what would be refused in the end.
func (t *table) checkParquet(reader *file.Reader) error {
	var rows, unpacked int64
	for _, group := range reader.MetaData().RowGroups {
		rows += min(max(group.NumRows, 0), maxPackedRows+1)
		for _, column := range group.Columns {
			if column.MetaData.TotalCompressedSize > t.size {
				return textfile.Damaged(t.Path, "a column is longer than the file")
			}
			for _, encoding := range column.MetaData.Encodings {
				if encoding.String() == "BYTE_STREAM_SPLIT" {
					return t.problem(0, "write the file with its writer's default encodings", "the column %q has the encoding %s, which cannot be read", strings.Join(column.MetaData.PathInSchema, "."), encoding)
				}
			}
			unpacked += column.MetaData.TotalUncompressedSize
		}
	}
	if unpacked > t.limit {
		return textfile.TooLargeUnpacked(t.Path, t.limit)
	}
	return t.checkRows(rows)
}

type rowGroup struct {
	table   *table
	reader  *file.RowGroupReader
	memory  *allocator
	buffers *sync.Pool
	opened  int
}

// field is a node of the schema, with the columns that hold its values.
type field struct {
	schema.Node
	table *table
	// definition is the level from which it is present, and repetition that at which it repeats.
	definition, repetition int16
	children               []*field
	columns                []*column
}

// field opens the columns under a node, whose parent has the given levels.
func (g *rowGroup) field(node schema.Node, definition, repetition int16, depth int) *field {
	if depth > tree.MaxDepth {
		panic(g.table.problem(0, "simplify it", "%v", tree.ErrTooDeep))
	}
	f := &field{Node: node, table: g.table, definition: definition, repetition: repetition}
	if depth > 0 && node.RepetitionType() != parquet.Repetitions.Required {
		f.definition++
	}
	if depth > 0 && f.isRepeated() {
		f.repetition++
	}
	group, isGroup := node.(*schema.GroupNode)
	if !isGroup {
		f.columns = []*column{g.openColumn()}
		return f
	}
	for i := range group.NumFields() {
		child := g.field(group.Field(i), f.definition, f.repetition, depth+1)
		f.children = append(f.children, child)
		f.columns = append(f.columns, child.columns...)
	}
	return f
}

func (f *field) isRepeated() bool { return f.RepetitionType() == parquet.Repetitions.Repeated }

// skipIfAbsent passes the one entry that each column has for a null or an empty list.
func (f *field) skipIfAbsent() bool {
	if len(f.columns) == 0 {
		return true
	}
	if f.columns[0].definition() >= f.definition {
		return false
	}
	for _, c := range f.columns {
		c.skip()
	}
	return true
}

// each calls read for each item of a repeated field.
func (f *field) each(read func()) {
	if f.skipIfAbsent() {
		return
	}
	read()
	for f.columns[0].continues(f.repetition) {
		read()
	}
}

func (f *field) list(item func() *tree.Node) *tree.Node {
	list := f.table.node(tree.List, "")
	f.each(func() { list.Items = append(list.Items, item()) })
	return list
}

func (f *field) read() *tree.Node {
	if f.isRepeated() {
		return f.list(f.value)
	}
	if f.skipIfAbsent() {
		return f.table.null()
	}
	return f.value()
}

// value reads one value of a field that is present.
func (f *field) value() *tree.Node {
	if f.children == nil {
		return f.columns[0].take()
	}
	inner := f.children[0]
	wraps := len(f.children) == 1 && inner.isRepeated()
	_, isList := f.LogicalType().(schema.ListLogicalType)
	_, isMap := f.LogicalType().(schema.MapLogicalType)
	switch {
	// By Parquet's rules for older lists, a group with one of these names is itself the item.
	case wraps && isList && len(inner.children) == 1 && inner.Name() != "array" && !strings.HasSuffix(inner.Name(), "_tuple"):
		return inner.list(inner.children[0].read)
	case wraps && isMap && len(inner.children) == 2:
		object := f.table.node(tree.Map, "")
		inner.each(func() { f.table.put(object, keyOf(inner.children[0].read()), inner.children[1].read()) })
		return object
	case wraps && (isList || isMap):
		return inner.read()
	}
	object := f.table.node(tree.Map, "")
	for _, child := range f.children {
		f.table.put(object, child.Name(), child.read())
	}
	return object
}
