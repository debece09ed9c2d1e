package folder

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/sys/unix"

	"github.com/forklab/forklab/minds"
)

// RowKind is that of the rows of state which are changed files.
const RowKind = "file"

// IsDiff is true of the row of a file that is other than it began. Another kind of mind may have rows of this kind too.
func IsDiff(row minds.Row) bool {
	return row.Kind == RowKind && (strings.HasPrefix(row.Text, "--- ") || strings.HasPrefix(row.Text, "new mode "))
}

// Changes are how a folder differs from the way it began. They go with its snapshot.
type Changes struct {
	// Ignored are the patterns that were in force at the start.
	Ignored []Pattern `json:"ignored,omitempty"`
	// Files has each path that was ever changed.
	Files map[string]Change `json:"files,omitempty"`
}

// A Pattern is a line of the .gitignore in a folder.
type Pattern struct {
	Folder string `json:"folder,omitempty"`
	Line   string `json:"line"`
}

// A Change is one file's start, which is nil for a new one, and its row as last reported.
type Change struct {
	Start *Entry    `json:"start,omitempty"`
	Row   minds.Row `json:"row"`
}

// A Tracker reports what changes in a folder.
type Tracker struct {
	Changes
	dir     string
	source  Source
	matcher gitignore.Matcher
	// untouched has the stamp of each file that is known to be as source has it.
	untouched map[string]stamp
}

// stamp changes whenever a file does: no program can set its time of change.
type stamp struct {
	modified, changed unix.Timespec
	size              int64
	inode             uint64
}

func stampOf(path string) stamp {
	var status unix.Stat_t
	_ = unix.Lstat(path, &status)
	return stamp{status.Mtim, status.Ctim, status.Size, status.Ino}
}

// Track starts on a folder that is as source has it. exclude adds patterns to those of its .gitignore files.
func Track(dir string, source Source, exclude []string) (*Tracker, error) {
	changes := Changes{}
	t := &Tracker{dir: dir, matcher: gitignore.NewMatcher(nil)}
	var patterns []Pattern
	readPatterns := func(folder string) {
		entry, _ := read(dir, path.Join(folder, ".gitignore"), maxDiffed)
		for line := range strings.Lines(strings.TrimPrefix(entry.text(), "\ufeff")) {
			if line := strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, Pattern{folder, line})
			}
		}
		changes.Ignored = slices.Clone(patterns)
		for _, line := range exclude {
			changes.Ignored = append(changes.Ignored, Pattern{Line: line})
		}
		t.matcher = matcherOf(changes.Ignored)
	}
	readPatterns("")
	err := t.walk(func(name string, info fs.FileInfo) error {
		if _, err := os.Lstat(filepath.Join(dir, name, ".gitignore")); err == nil && info.IsDir() {
			readPatterns(name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return Resume(dir, source, changes)
}

// Resume goes on with a folder that is as source has it, and had some changes by then.
func Resume(dir string, source Source, changes Changes) (*Tracker, error) {
	t := &Tracker{Changes: changes, dir: dir, source: source, matcher: matcherOf(changes.Ignored), untouched: map[string]stamp{}}
	t.Files = map[string]Change{}
	maps.Copy(t.Files, changes.Files)
	return t, t.walk(func(name string, info fs.FileInfo) error {
		if _, isChanged := t.Files[name]; !isChanged && !info.IsDir() {
			t.untouched[name] = stampOf(filepath.Join(dir, name))
		}
		return nil
	})
}

func matcherOf(patterns []Pattern) gitignore.Matcher {
	var parsed []gitignore.Pattern
	for _, p := range patterns {
		parsed = append(parsed, gitignore.ParsePattern(p.Line, strings.FieldsFunc(p.Folder, func(r rune) bool { return r == '/' })))
	}
	return gitignore.NewMatcher(parsed)
}

func (t *Tracker) walk(visit func(name string, info fs.FileInfo) error) error {
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return err
	}
	defer closeQuietly(root)
	return walk(root, func(name string, entry fs.DirEntry) bool {
		return entry.Name() == ".git" || IsTransient(name, entry) || t.matcher.Match(strings.Split(name, "/"), entry.IsDir())
	}, visit)
}

// Update returns a row for each file that has changed since the last time of asking, in order of name.
func (t *Tracker) Update() (rows []minds.Row, err error) {
	suspects := map[string]bool{}
	for name := range t.Files {
		suspects[name] = true
	}
	for name := range t.untouched {
		suspects[name] = true
	}
	err = t.walk(func(name string, info fs.FileInfo) error {
		if known, ok := t.untouched[name]; ok && known == stampOf(filepath.Join(t.dir, name)) {
			delete(suspects, name)
		} else if !info.IsDir() {
			suspects[name] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(suspects)) {
		start, now, err := t.versions(name)
		if err != nil {
			return nil, err
		}
		row := minds.Row{Kind: RowKind, Key: spelt(name), Text: describe(name, start, now), Removed: now == nil}
		reported, wasChanged := t.Files[name]
		if wasChanged && (row.Text != reported.Row.Text || row.Removed != reported.Row.Removed) || !wasChanged && !start.equals(now) {
			t.Files[name] = Change{start, row}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (t *Tracker) versions(name string) (start, now *Entry, err error) {
	if change, ok := t.Files[name]; ok {
		start = change.Start
	} else if start, err = t.source(name); err != nil {
		return nil, nil, err
	}
	now, err = read(t.dir, name, maxDiffed)
	return start, now, err
}

// IsChanged reports whether a file is other than it began, even if it is ignored.
func (t *Tracker) IsChanged(name string) (bool, error) {
	start, now, err := t.versions(name)
	return !start.equals(now), err
}

// Rows lists the files that have changed.
func (t *Tracker) Rows() (rows []minds.Row) {
	for _, name := range slices.Sorted(maps.Keys(t.Files)) {
		rows = append(rows, t.Files[name].Row)
	}
	return rows
}
