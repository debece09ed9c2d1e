package rundata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

const (
	maxUnpackedBytes = 8 << 30
	// maxHeldBytes of a compressed recording are kept in memory. A larger one goes to a temporary file.
	maxHeldBytes   = 128 << 20
	maxWindowBytes = 512 << 20
)

var errTooLarge = fmt.Errorf("unpacked, the file is larger than the limit of %d GiB", maxUnpackedBytes>>30)

func openPacked(name string, packed io.ReadSeeker) (*Log, error) {
	var held bytes.Buffer
	measured := gauge{held: &held}
	switch err := unpack(&measured, packed); {
	case errors.Is(err, errTooLarge), errors.Is(err, errLongLine):
		return nil, fmt.Errorf("%s: %w; restore it, or split the scenario and record again", name, err)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w); restore it, or delete it and record again", name, err)
	case measured.size <= maxHeldBytes:
		return indexLog(name, bytes.NewReader(held.Bytes()), recordingFormat, false)
	}
	// A file that is no recording must not fill the disk.
	header, _, _ := bytes.Cut(held.Bytes(), []byte("\n"))
	if err := emptyLog(name, nil).readHeader(header, recordingFormat); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "forklab-recording-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), unpack(file, packed)); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s cannot be unpacked: %w; set TMPDIR to a folder with room for %d MiB", name, err, measured.size>>20)
	}
	return indexFile(name, file, recordingFormat, false)
}

func unpack(out io.Writer, packed io.ReadSeeker) error {
	if _, err := packed.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder, err := zstd.NewReader(packed, zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return err
	}
	defer decoder.Close()
	_, err = decoder.WriteTo(out)
	return err
}

// gauge holds the start of what is written to it, and fails at the first limit that is passed.
type gauge struct {
	held       *bytes.Buffer
	size, line int64
}

func (g *gauge) Write(data []byte) (int, error) {
	g.size += int64(len(data))
	g.line += int64(len(data))
	if bytes.IndexByte(data, '\n') >= 0 {
		g.line = 0
	}
	switch {
	case g.size > maxUnpackedBytes:
		return 0, errTooLarge
	case g.line > maxLineBytes:
		return 0, errLongLine
	case g.size <= maxHeldBytes:
		return g.held.Write(data)
	}
	return len(data), nil
}
