package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// copiedAt is the time of every file that a fork starts with, so that listings are the same on every day.
var copiedAt = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

func isExecutable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o100 != 0 }

func modeOf(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}

func closeQuietly(c io.Closer) { _ = c.Close() }

// IsTransient is true of what no copy wants: sockets, pipes, and Python's caches, which trust a file's time and size.
func IsTransient(_ string, entry fs.DirEntry) bool {
	return entry.Name() == "__pycache__" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
}

// walk visits all that a folder holds, parents first and in order of name.
func walk(root *os.Root, skip func(string, fs.DirEntry) bool, visit func(name string, info fs.FileInfo) error) error {
	return walkUnder(root, ".", skip, visit)
}

// walkUnder does without fs.WalkDir, which takes no name that is not UTF-8.
func walkUnder(root *os.Root, dir string, skip func(string, fs.DirEntry) bool, visit func(name string, info fs.FileInfo) error) error {
	opened, err := root.Open(dir)
	if err != nil {
		return err
	}
	entries, err := opened.ReadDir(-1)
	if err := errors.Join(err, opened.Close()); err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if skip != nil && skip(name, entry) {
			continue
		}
		info, err := entry.Info()
		if err == nil {
			err = visit(name, info)
		}
		if err == nil && entry.IsDir() {
			err = walkUnder(root, name, skip, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Copy lays a folder's contents, or one file, over the folder to. Files keep their
// times, and share their blocks with the source where the file system can do that.
func Copy(from, to string, skip func(string, fs.DirEntry) bool) error {
	if info, err := os.Stat(from); err == nil && !info.IsDir() {
		only := filepath.Base(from)
		from = filepath.Dir(from)
		skip = func(name string, _ fs.DirEntry) bool { return name != only }
	}
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer closeQuietly(source)
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer closeQuietly(target)
	return walk(source, skip, func(name string, info fs.FileInfo) error { return copyEntry(source, target, name, info) })
}

func copyEntry(source, target *os.Root, name string, info fs.FileInfo) error {
	// What stands in the way may be a link, which must not be written through.
	if present, err := target.Lstat(name); err == nil && present.IsDir() && info.IsDir() {
		return nil
	} else if err == nil {
		if err := target.RemoveAll(name); err != nil {
			return err
		}
	}
	switch {
	case info.IsDir():
		return target.Mkdir(name, 0o755)
	case isLink(info):
		destination, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return target.Symlink(destination, name)
	}
	in, err := source.Open(name)
	if err != nil {
		return err
	}
	defer closeQuietly(in)
	out, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeOf(isExecutable(info)))
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), target.Chtimes(name, info.ModTime(), info.ModTime()))
}

// FixTimes gives one time to all in a folder that no program is working in.
func FixTimes(dir string) error {
	at := unix.NsecToTimeval(copiedAt.UnixNano())
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return unix.Lutimes(path, []unix.Timeval{at, at})
	})
}

// size adds up the files that it can see in a folder, which may be changing.
func size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// Temporary makes a fork's folder. A program that resolves its path finds the same one, or that could not be masked.
func Temporary() (string, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(temp, "forklab-fork-")
}

// Remove deletes a folder, even one in which a program has made folders read-only. A leftover spoils no result, so it cannot fail.
func Remove(dir string) {
	if dir == "" || os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
