package rundata

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// ErrReplaced says that a recording is no longer the file that a run began with.
var ErrReplaced = errors.New("the recording has been replaced in the meantime")

// ReplaceRecording is WriteRecording, provided that the file is still the one that was
// describes. With nil there must be none.
func ReplaceRecording(path string, was os.FileInfo, header Header, journal, old *Log) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Locking the folder leaves no file behind. Where it cannot be locked, the comparison is all there is.
	folder := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	_ = folder.Lock()
	defer func() { _ = folder.Close() }()
	if now, err := os.Stat(path); err == nil && (!os.SameFile(was, now) || !was.ModTime().Equal(now.ModTime())) {
		return ErrReplaced
	}
	return WriteRecording(path, header, journal, old)
}

// replaceFile drafts a file in a run's folder if it can, so that a kill leaves nothing among the user's files.
func replaceFile(path, runDir string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	removeDrafts(filepath.Dir(path), filepath.Base(path))
	if runDir != "" {
		removeDrafts(runDir, filepath.Base(path))
		if err := draftIn(runDir, path, write); !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	return draftIn(filepath.Dir(path), path, write)
}

func draftIn(dir, path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644), renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// removeDrafts knows them by renameio's names: a dot, the file's name and a random number.
func removeDrafts(dir, name string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if number, ok := strings.CutPrefix(entry.Name(), "."+name); ok && number != "" && strings.Trim(number, "0123456789") == "" {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
