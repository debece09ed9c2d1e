// Package textfile is the one place where a user's file becomes text.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/forklab/forklab/internal/base/problem"
)

// Size limits, far above any real file.
const (
	MaxYAML  = 64 << 20
	MaxTable = 1 << 30
)

// Read returns a file's text as UTF-8. Its errors are of type problem.Problem.
func Read(path string, maxBytes int64) ([]byte, error) {
	file, _, err := Open(path, maxBytes)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ReadAll(file, maxBytes)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines gives the same text however an editor or git has ended the lines.
func Lines(text []byte) string { return lineEnds.Replace(string(text)) }

// Open opens a file that is within the limit. Its errors are of type problem.Problem.
func Open(path string, maxBytes int64) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	if info.Size() > maxBytes {
		return nil, nil, tooLarge(path, maxBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	return file, info, nil
}

// ReadAll is Read for an open file.
func ReadAll(file *os.File, maxBytes int64) ([]byte, error) {
	path := file.Name()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator)), maxBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, notText(path, KindOfFile(file))
	case err != nil:
		return nil, unreadable(path, err)
	case int64(len(text)) > maxBytes:
		return nil, tooLarge(path, maxBytes)
	}
	return text, nil
}

func tooLarge(path string, maxBytes int64) error {
	return problem.Problem{File: path, What: fmt.Sprintf("the file is larger than the limit of %d MiB", maxBytes>>20), Mend: "split it"}
}

func notText(path string, kind Kind) error {
	if kind != "" {
		return problem.Problem{File: path, What: fmt.Sprintf("this holds %s, and no text", kind), Mend: "give a text file"}
	}
	return problem.Problem{File: path, What: "the text is in an unknown encoding", Mend: "save this file as UTF-8"}
}

func unreadable(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return problem.Problem{File: path, What: "cannot read the file: " + err.Error(), Mend: "check the path"}
}

// Decode is Read for a file that is in memory already.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, notText("", KindOf(data))
	}
	return text, nil
}
