package sheet

import (
	"math/big"
	"time"

	"github.com/apache/arrow/go/v17/arrow/float16"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/forklab/forklab/internal/base/tree"
)

const batchSize = 256

// column is a cursor over one Parquet column. It has an entry for each value,
// null and empty list, with the levels that place it in its row.
type column struct {
	definitions, repetitions [batchSize]int16
	// load fills the levels, and value spells one of the values that came with them.
	load  func() (entries int64, err error)
	value func(i int) *tree.Node

	entries, nextEntry, nextValue int
}

func (c *column) hasNext() bool {
	if c.nextEntry < c.entries {
		return true
	}
	entries, err := c.load()
	if err != nil {
		panic(err)
	}
	c.entries = int(entries)
	c.nextEntry = 0
	c.nextValue = 0
	return entries > 0
}

func (c *column) definition() int16 {
	if !c.hasNext() {
		panic("a column ends before the last row")
	}
	return c.definitions[c.nextEntry]
}

// continues reports whether the next entry belongs to the list that repeats at that level.
func (c *column) continues(repetition int16) bool {
	return c.hasNext() && c.repetitions[c.nextEntry] >= repetition
}

func (c *column) skip() {
	c.definition()
	c.nextEntry++
}

func (c *column) take() *tree.Node {
	c.skip()
	c.nextValue++
	return c.value(c.nextValue - 1)
}

type batchReader[T any] interface {
	file.ColumnChunkReader
	ReadBatch(size int64, values []T, definitions, repetitions []int16) (int64, int, error)
}

func newColumn[T any](reader batchReader[T], spell func(T) *tree.Node) *column {
	c := &column{}
	values := make([]T, batchSize)
	loaded := 0
	c.load = func() (entries int64, err error) {
		entries, loaded, err = reader.ReadBatch(batchSize, values, c.definitions[:], c.repetitions[:])
		if err != nil {
			return 0, err
		}
		return entries, reader.Err()
	}
	c.value = func(i int) *tree.Node { return spell(values[:loaded][i]) }
	return c
}

// openColumn opens the next column, in the order of the schema.
func (g *rowGroup) openColumn() *column {
	pages, err := g.reader.GetColumnPageReader(g.opened)
	if err != nil {
		panic(err)
	}
	described := g.reader.MetaData().Schema.Column(g.opened)
	reader := file.NewColumnReader(described, checkedPages{pages, described}, g.memory, g.buffers)
	g.opened++
	t := g.table
	logical := described.LogicalType()
	switch r := reader.(type) {
	case *file.BooleanColumnChunkReader:
		return newColumn(r, func(v bool) *tree.Node { return t.literal(v) })
	case *file.Int32ColumnChunkReader:
		return newColumn(r, func(v int32) *tree.Node { return t.parquetInteger(logical, int64(v), uint64(uint32(v))) })
	case *file.Int64ColumnChunkReader:
		return newColumn(r, func(v int64) *tree.Node { return t.parquetInteger(logical, v, uint64(v)) })
	case *file.Int96ColumnChunkReader:
		return newColumn(r, func(v parquet.Int96) *tree.Node { return t.timestamp(v.ToTime(), false) })
	case *file.Float32ColumnChunkReader:
		return newColumn(r, func(v float32) *tree.Node { return float(t, v) })
	case *file.Float64ColumnChunkReader:
		return newColumn(r, func(v float64) *tree.Node { return float(t, v) })
	case *file.ByteArrayColumnChunkReader:
		return newColumn(r, func(v parquet.ByteArray) *tree.Node { return t.parquetBytes(logical, v) })
	case *file.FixedLenByteArrayColumnChunkReader:
		return newColumn(r, func(v parquet.FixedLenByteArray) *tree.Node { return t.parquetBytes(logical, v) })
	}
	panic("a column is of an unknown type")
}

func (t *table) parquetInteger(logical schema.LogicalType, signed int64, unsigned uint64) *tree.Node {
	switch kind := logical.(type) {
	case *schema.IntLogicalType:
		if !kind.IsSigned() {
			return t.literal(unsigned)
		}
	case *schema.DecimalLogicalType:
		return t.decimal(big.NewInt(signed), kind.Scale())
	case schema.DateLogicalType:
		return t.date(time.Unix(signed*24*60*60, 0))
	case *schema.TimeLogicalType:
		return t.clock(sinceEpoch(signed, kind.TimeUnit()))
	case *schema.TimestampLogicalType:
		return t.timestamp(sinceEpoch(signed, kind.TimeUnit()), kind.IsAdjustedToUTC())
	}
	return t.literal(signed)
}

func sinceEpoch(count int64, unit schema.TimeUnitType) time.Time {
	switch unit {
	case schema.TimeUnitMillis:
		return time.UnixMilli(count)
	case schema.TimeUnitMicros:
		return time.UnixMicro(count)
	}
	return time.Unix(0, count)
}

func (t *table) parquetBytes(logical schema.LogicalType, data []byte) *tree.Node {
	switch kind := logical.(type) {
	case *schema.DecimalLogicalType:
		// The bytes are in two's complement.
		unscaled := new(big.Int).SetBytes(data)
		if len(data) > 0 && data[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		return t.decimal(unscaled, kind.Scale())
	case schema.UUIDLogicalType:
		return t.uuid(data)
	case schema.Float16LogicalType:
		return float(t, float16.FromLEBytes(data).Float32())
	}
	return t.binary(data)
}
