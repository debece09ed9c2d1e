package folder

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// maxDiffed bounds the files that are compared line by line.
const maxDiffed = 1 << 20

// An Entry is a file, or a link with its target as Data. The nil Entry is one that does not exist.
type Entry struct {
	Data         []byte `json:"data"`
	IsLink       bool   `json:"link,omitempty"`
	IsExecutable bool   `json:"executable,omitempty"`
}

// A Source has the entries that a folder began with.
type Source func(name string) (*Entry, error)

// OnDisk is the Source of a folder. That of "" is empty.
func OnDisk(dir string) Source {
	return func(name string) (*Entry, error) {
		if dir == "" {
			return nil, nil
		}
		return Read(dir, name)
	}
}

// Read returns nil for a folder, and for a name that leads nowhere or out of dir.
func Read(dir, name string) (*Entry, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(root)
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EIO):
		return nil, err
	case err != nil:
		return nil, nil
	case isLink(info):
		target, err := root.Readlink(name)
		return &Entry{Data: []byte(target), IsLink: true}, err
	case !info.Mode().IsRegular():
		return nil, nil
	}
	data, err := root.ReadFile(name)
	return &Entry{Data: data, IsExecutable: isExecutable(info)}, err
}

// Differs reports whether a file in dir is other than a source has it.
func Differs(source Source, dir, name string) (bool, error) {
	start, err := source(name)
	if err != nil {
		return false, err
	}
	now, err := Read(dir, name)
	return !start.equals(now), err
}

func (e *Entry) equals(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.IsLink == other.IsLink && e.IsExecutable == other.IsExecutable && bytes.Equal(e.Data, other.Data)
}

// text is what a diff shows of the entry. A file that it cannot show is named by its hash.
func (e *Entry) text() string {
	switch {
	case e == nil:
		return ""
	case e.IsLink:
		return fmt.Sprintf("(a link to %q)\n", e.Data)
	case len(e.Data) > maxDiffed || !utf8.Valid(e.Data) || bytes.IndexByte(e.Data, 0) >= 0:
		return fmt.Sprintf("(%d bytes, sha256 %x)\n", len(e.Data), sha256.Sum256(e.Data))
	}
	return string(e.Data)
}

// describe is a unified diff from how a file began to how it is.
func describe(name string, start, now *Entry) string {
	if start.equals(now) {
		return "(as it began)"
	}
	before, after := "a/"+name, "b/"+name
	if start == nil {
		before = os.DevNull
	}
	if now == nil {
		after = os.DevNull
	}
	// Its first line is that of a command.
	_, lines, _ := strings.Cut(string(diff.Diff(before, []byte(start.text()), after, []byte(now.text()))), "\n")
	if lines == "" {
		lines = fmt.Sprintf("--- %s\n+++ %s\n", before, after)
	}
	if wasExecutable := start != nil && start.IsExecutable; now != nil && now.IsExecutable != wasExecutable {
		lines = fmt.Sprintf("new mode %o\n%s", modeOf(now.IsExecutable), lines)
	}
	return lines
}
