// Package runs finds the runs in a store and reads their manifests. Package
// analysis queries their tables.
package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/forklab/forklab/internal/runs/runformat"
)

// Store is the folder that holds a project's runs.
type Store struct{ Dir string }

// Run is a run's folder, which stands alone.
type Run struct {
	Dir string
	Manifest
}

// Open reads the manifest of the run in dir.
func Open(dir string) (*Run, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	if m.Status == Running && !isLocked(dir) {
		// The writer may have ended between the two looks.
		if m, err = readManifest(dir); m.Status == Running {
			m.Status = Interrupted
		}
	}
	return &Run{Dir: dir, Manifest: m}, err
}

func isLocked(dir string) bool {
	lock := flock.New(filepath.Join(dir, runformat.LockFile))
	free, err := lock.TryRLock()
	_ = lock.Close()
	return !free && err == nil
}

// Ended reports whether the run's tables and checksums have been written.
func (r *Run) Ended() bool { return r.Status == Done || r.Status == Stopped }

func (s Store) runsDir() string { return filepath.Join(s.Dir, runformat.RunsDir) }

func (s Store) ids() []string {
	entries, _ := os.ReadDir(s.runsDir())
	var ids []string
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// All yields the runs, newest first, reading only their manifests.
func (s Store) All() iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		for _, id := range s.ids() {
			run, err := Open(filepath.Join(s.runsDir(), id))
			// A folder without a manifest is a run that is only just being made.
			if !errors.Is(err, fs.ErrNotExist) && !yield(run, err) {
				return
			}
		}
	}
}

// Find returns the run that ref names: an id, the start or end of one, a run's
// folder, a scenario's name for its latest run, or "" or "latest" for the latest of all.
func (s Store) Find(ref string) (*Run, error) {
	if _, err := os.Stat(filepath.Join(ref, runformat.ManifestFile)); err == nil && ref != "" {
		return Open(ref)
	}
	latest := ref == "" || ref == "latest"
	for run, err := range s.All() {
		if latest || err == nil && (run.ID == ref || run.Name == ref) {
			return run, err
		}
	}
	if latest {
		return nil, fmt.Errorf("there is no run in %s; start one with `forklab run SCENARIO`", s.Dir)
	}
	matches := slices.DeleteFunc(s.ids(), func(id string) bool { return !strings.HasPrefix(id, ref) && !strings.HasSuffix(id, ref) })
	switch len(matches) {
	case 0:
		return nil, fmt.Errorf("there is no run %q in %s; `forklab runs` lists them", ref, s.Dir)
	case 1:
		return Open(filepath.Join(s.runsDir(), matches[0]))
	default:
		return nil, fmt.Errorf("%d runs match %q; give more of the id", len(matches), ref)
	}
}
