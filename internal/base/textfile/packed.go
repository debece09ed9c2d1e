package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/forklab/forklab/internal/base/problem"
)

// UnpackLimit is how much a packed file of that size may hold. It grows with
// the file, so that large tables are read and a small file cannot fill the memory.
func UnpackLimit(size int64) int64 { return min(max(20*size, 256<<20), MaxTable) }

// TooLargeUnpacked is the refusal of a file that holds more than limit bytes.
func TooLargeUnpacked(path string, limit int64) problem.Problem {
	return problem.Problem{File: path, What: fmt.Sprintf("unpacked, the file is larger than the limit of %d MiB", limit>>20), Mend: "split it"}
}

// Damaged is the refusal of a file that its format's reader gave up on.
func Damaged(path string, cause any) problem.Problem {
	return problem.Problem{File: path, What: fmt.Sprintf("the file is cut short or damaged (%.200v)", cause), Mend: "copy or write it again"}
}

// Packed is a file that can be read twice.
type Packed interface {
	io.ReadSeeker
	Name() string
}

// InMemory is a Packed that has no name.
type InMemory struct{ *bytes.Reader }

// Name is empty.
func (InMemory) Name() string { return "" }

// Unpack returns the text in a Gzip or Zstd file. Its errors are of type problem.Problem.
func Unpack(file Packed, kind Kind, maxBytes int64) ([]byte, error) {
	// The first pass only counts, so that a refusal costs no memory.
	var size int64
	err := unpacked(file, kind, func(r io.Reader) (err error) {
		size, err = io.Copy(io.Discard, io.LimitReader(r, maxBytes+1))
		return err
	})
	if size > maxBytes || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, TooLargeUnpacked(file.Name(), maxBytes)
	}
	if err != nil {
		return nil, Damaged(file.Name(), err)
	}
	data := make([]byte, size)
	err = unpacked(file, kind, func(r io.Reader) error {
		_, err := io.ReadFull(r, data)
		return err
	})
	if err != nil {
		return nil, Damaged(file.Name(), err)
	}
	text, err := Decode(data)
	if inner := KindOf(data); err != nil || inner != "" {
		return nil, notText(file.Name(), inner)
	}
	return text, nil
}

func unpacked(file Packed, kind Kind, read func(io.Reader) error) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if kind == Gzip {
		r, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		return read(r)
	}
	r, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(UnpackLimit(0))))
	if err != nil {
		return err
	}
	defer r.Close()
	return read(r)
}
