// Package textfile is the one place where a user's file becomes text.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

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
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	tooLarge := problem.Problem{File: path, What: fmt.Sprintf("the file is larger than the limit of %d MiB", maxBytes>>20), Mend: "split it"}
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator)), maxBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, problem.Problem{File: path, What: "the text is in an unknown encoding", Mend: "save this file as UTF-8"}
	case err != nil:
		return nil, unreadable(path, err)
	case int64(len(text)) > maxBytes:
		return nil, tooLarge
	}
	return text, nil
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
		return nil, problem.Problem{What: "the text is in an unknown encoding", Mend: "save this file as UTF-8"}
	}
	return text, nil
}
