package rundata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	maxLineBytes = 1 << 30
	blockBytes   = 256 << 10
)

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20)

// blocks reads a file in runs of whole lines.
type blocks struct {
	file   io.ReaderAt
	offset int64
	buffer []byte
}

// next returns the next lines, which stand until it is called again, or none at the
// file's end. Only the file's last line can lack its line break.
func (b *blocks) next() ([]byte, error) {
	if b.buffer == nil {
		b.buffer = make([]byte, blockBytes)
	}
	block, err := b.readAt(b.offset)
	if err != nil {
		return nil, err
	}
	if end := bytes.LastIndexByte(block, '\n'); end >= 0 {
		block = block[:end+1]
	} else if len(block) == len(b.buffer) {
		block, err = b.longLine()
	}
	b.offset += int64(len(block))
	return block, err
}

func (b *blocks) readAt(offset int64) ([]byte, error) {
	n, err := b.file.ReadAt(b.buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return b.buffer[:n], err
}

// longLine measures a line before it reads it, so that a refusal costs no memory.
func (b *blocks) longLine() ([]byte, error) {
	for length := 0; length <= maxLineBytes; length += len(b.buffer) {
		piece, err := b.readAt(b.offset + int64(length))
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(piece, '\n'); end >= 0 {
			piece = piece[:end+1]
		} else if len(piece) == len(b.buffer) {
			continue
		}
		length += len(piece)
		if length > maxLineBytes {
			break
		}
		b.buffer = make([]byte, length)
		return b.readAt(b.offset)
	}
	return nil, errLongLine
}
