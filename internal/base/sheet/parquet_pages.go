package sheet

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// checkedPages refuses a page that has fewer levels than its header says.
// Arrow's column reader would wait for the rest of them for ever.
type checkedPages struct {
	file.PageReader
	column *schema.Column
}

func (c checkedPages) Page() file.Page {
	page := c.PageReader.Page()
	switch p := page.(type) {
	case *file.DataPageV1:
		rest := skipLevels(p, p.Data(), p.RepetitionLevelEncoding(), c.column.MaxRepetitionLevel())
		skipLevels(p, rest, p.DefinitionLevelEncoding(), c.column.MaxDefinitionLevel())
	case *file.DataPageV2:
		checkLevels(p, p.Data()[:p.RepetitionLevelByteLen()], c.column.MaxRepetitionLevel())
		checkLevels(p, p.Data()[p.RepetitionLevelByteLen():][:p.DefinitionLevelByteLen()], c.column.MaxDefinitionLevel())
	}
	return page
}

// skipLevels checks the levels that data starts with, and returns what follows them.
func skipLevels(page file.Page, data []byte, encoding parquet.Encoding, maxLevel int16) []byte {
	switch {
	case maxLevel == 0:
		return data
	case encoding != parquet.Encodings.RLE:
		return data[(int(page.NumValues())*bits.Len16(uint16(maxLevel))+7)/8:]
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	checkLevels(page, data[4:end], maxLevel)
	return data[end:]
}

// checkLevels counts through runs, each either one repeated level or groups of eight packed ones.
func checkLevels(page file.Page, data []byte, maxLevel int16) {
	width := bits.Len16(uint16(maxLevel))
	for left := int(page.NumValues()); left > 0 && width > 0; {
		header, n := binary.Uvarint(data)
		count := int(header >> 1)
		if n <= 0 || n > binary.MaxVarintLen32 || count == 0 || count > 1<<27 {
			panic("a page has fewer levels than values")
		}
		data = data[n:]
		size := (width + 7) / 8
		if header&1 == 1 {
			size = min(count*width, len(data))
			count = size * 8 / width
		}
		data = data[size:]
		left -= count
	}
}
