package rundata

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// columnBuffer is one column of a batch, in Arrow's layout. Unlike the library's
// builders, it keeps its memory from one batch to the next.
type columnBuffer struct {
	kind                   Type
	rows, nulls            int
	valid, values, offsets []byte
}

func (c *columnBuffer) reset() {
	c.rows, c.nulls, c.valid, c.values = 0, 0, c.valid[:0], c.values[:0]
	c.offsets = append(c.offsets[:0], 0, 0, 0, 0)
}

func appendBit(bits []byte, index int, set bool) []byte {
	if index%8 == 0 {
		bits = append(bits, 0)
	}
	if set {
		bits[index/8] |= 1 << (index % 8)
	}
	return bits
}

// add appends a cell: text for a Text column, and the bits of the value for any other.
func (c *columnBuffer) add(valid bool, text string, bits uint64) {
	switch c.kind {
	case Text:
		c.values = append(c.values, text...)
		c.offsets = binary.NativeEndian.AppendUint32(c.offsets, uint32(len(c.values)))
	case Bool:
		c.values = appendBit(c.values, c.rows, bits != 0)
	default:
		c.values = binary.NativeEndian.AppendUint64(c.values, bits)
	}
	if c.valid = appendBit(c.valid, c.rows, valid); !valid {
		c.nulls++
	}
	c.rows++
}

// array is good until the next reset.
func (c *columnBuffer) array() arrow.Array {
	buffers := []*memory.Buffer{memory.NewBufferBytes(c.valid)}
	if c.kind == Text {
		buffers = append(buffers, memory.NewBufferBytes(c.offsets))
	}
	buffers = append(buffers, memory.NewBufferBytes(c.values))
	return array.MakeFromData(array.NewData(arrowTypes[c.kind], c.rows, buffers, nil, c.nulls, 0))
}
