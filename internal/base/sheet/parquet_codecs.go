package sheet

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// lz4Raw is what pyarrow and polars write for "lz4". Arrow's Go reader lacks it.
const lz4Raw = compress.Compression(7)

// pageCodec unpacks a page into the room that its header asked for and no
// further. Arrow's own codecs grow that room to whatever the page holds.
type pageCodec struct {
	compress.Codec
	unpack func(room, packed []byte) (int, error)
}

func (c pageCodec) Decode(room, packed []byte) []byte {
	if len(room) == 0 && len(packed) == 0 {
		return room
	}
	n, err := c.unpack(room, packed)
	if err != nil {
		panic(err)
	}
	return room[:n]
}

var errPageTooLong = errors.New("a page is longer than its header says")

var registerCodecs = sync.OnceFunc(func() {
	register := func(kind compress.Compression, unpack func(room, packed []byte) (int, error)) {
		original, _ := compress.GetCodec(kind)
		compress.RegisterCodec(kind, pageCodec{original, unpack})
	}
	for _, kind := range []compress.Compression{compress.Codecs.Gzip, compress.Codecs.Brotli} {
		streams, _ := compress.GetCodec(kind)
		register(kind, func(room, packed []byte) (int, error) {
			return io.ReadFull(streams.NewReader(bytes.NewReader(packed)), room)
		})
	}
	frames, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
	register(compress.Codecs.Zstd, func(room, packed []byte) (int, error) {
		page, err := frames.DecodeAll(packed, room[:0:len(room)])
		return copy(room, page), err
	})
	register(compress.Codecs.Snappy, func(room, packed []byte) (int, error) {
		if size, _ := s2.DecodedLen(packed); size > len(room) {
			return 0, errPageTooLong
		}
		page, err := s2.Decode(room, packed)
		return len(page), err
	})
	register(lz4Raw, func(room, packed []byte) (int, error) { return lz4.UncompressBlock(packed, room) })
})
