package folder

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unicode"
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
	// Summary stands for the Data of a file that is too large to compare line by line.
	Summary string `json:"summary,omitempty"`
}

// A Source has the entries that a folder began with.
type Source func(name string) (*Entry, error)

// OnDisk is the Source of a folder. That of "" is empty.
func OnDisk(dir string) Source {
	return func(name string) (*Entry, error) {
		if dir == "" {
			return nil, nil
		}
		return read(dir, name, maxDiffed)
	}
}

// Read returns nil for a folder, and for a name that leads nowhere or out of dir.
func Read(dir, name string) (*Entry, error) { return read(dir, name, math.MaxInt64) }

// read keeps only a summary of a file with more bytes than limit.
func read(dir, name string, limit int64) (*Entry, error) {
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
	case info.Size() <= limit:
		data, err := root.ReadFile(name)
		return &Entry{Data: data, IsExecutable: isExecutable(info)}, err
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(file)
	summary, err := summarise(file)
	return &Entry{Summary: summary, IsExecutable: isExecutable(info)}, err
}

func summarise(content io.Reader) (string, error) {
	hash := sha256.New()
	length, err := io.Copy(hash, content)
	return fmt.Sprintf("(%d bytes, sha256 %x)\n", length, hash.Sum(nil)), err
}

// summary is empty for what a diff can show.
func (e *Entry) summary() string {
	if e.Summary != "" || e.IsLink || len(e.Data) <= maxDiffed && utf8.Valid(e.Data) && bytes.IndexByte(e.Data, 0) < 0 {
		return e.Summary
	}
	summary, _ := summarise(bytes.NewReader(e.Data))
	return summary
}

// Differs reports whether a file in dir is other than a source has it.
func Differs(source Source, dir, name string) (bool, error) {
	start, err := source(name)
	if err != nil {
		return false, err
	}
	now, err := read(dir, name, maxDiffed)
	return !start.equals(now), err
}

func (e *Entry) equals(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	if e.IsLink != other.IsLink || e.IsExecutable != other.IsExecutable {
		return false
	}
	if e.Summary != "" || other.Summary != "" {
		return e.summary() == other.summary()
	}
	return bytes.Equal(e.Data, other.Data)
}

// text is what a diff shows of the entry. A file that it cannot show is named by its hash.
func (e *Entry) text() string {
	switch {
	case e == nil:
		return ""
	case e.IsLink:
		return fmt.Sprintf("(a link to %q)\n", e.Data)
	}
	return cmp.Or(e.summary(), string(e.Data))
}

// spelt quotes a path that would break a line or be no text, as git does.
func spelt(path string) string {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}

// describe is a unified diff from how a file began to how it is.
func describe(name string, start, now *Entry) string {
	if start.equals(now) {
		return "(as it began)"
	}
	before, after := spelt("a/"+name), spelt("b/"+name)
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
