package process

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/forklab/forklab/minds"
)

const (
	stateVersion = 1
	// maxFolder bounds the files of one snapshot, which are held in memory.
	maxFolder = 256 << 20
)

// state is what the program answered to `snapshot`, with its folder.
type state struct {
	Version int             `json:"version"`
	Agent   json.RawMessage `json:"agent"`
	// Rows are those that the program has reported, for `state` expectations in later forks.
	Rows        []minds.Row `json:"rows,omitempty"`
	Folders     []string    `json:"folders,omitempty"`
	Executables []string    `json:"executables,omitempty"`

	files map[string][]byte
	// loaded says that the state came from its stored form, not from a running program.
	loaded bool
}

func loadState(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil {
		return &state{Version: stateVersion, loaded: true}, nil
	}
	s := &state{files: snapshot.Files, loaded: true}
	err := json.Unmarshal(snapshot.State, s)
	switch {
	case s.Version > stateVersion:
		return nil, fmt.Errorf("the process mind's state has version %d, and this build reads up to %d; upgrade forklab", s.Version, stateVersion)
	case err != nil || s.Version < 1:
		return nil, fmt.Errorf("the snapshot does not hold the state of a process mind; take it again")
	}
	for _, name := range s.Folders {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("the snapshot holds a folder outside its own: %.120q", name)
		}
	}
	return s, nil
}

func (s *state) Encode() (minds.Content, error) {
	data, err := json.Marshal(s)
	return minds.Content{State: data, Files: s.files}, err
}

// readFolder takes in the files of dir.
func (s *state) readFolder(dir string) error {
	folder, left := os.DirFS(dir), int64(maxFolder)
	s.files = map[string][]byte{}
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			s.Folders = append(s.Folders, name)
			return nil
		case !info.Mode().IsRegular():
			return fmt.Errorf("%q is a link, a socket or a pipe, which forks cannot each have a copy of; keep it outside `dir`", name)
		case info.Size() > left:
			return fmt.Errorf("with %q it holds more than %d MiB; keep what no fork changes outside `dir`", name, maxFolder>>20)
		case info.Mode()&0o100 != 0:
			s.Executables = append(s.Executables, name)
		}
		left -= info.Size()
		s.files[name], err = fs.ReadFile(folder, name)
		return err
	})
}

// writeFolder fills dir, which is empty. No name in a snapshot can lead out of it.
func (s *state) writeFolder(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range s.Folders {
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
	}
	for name, data := range s.files {
		mode := fs.FileMode(0o644)
		if slices.Contains(s.Executables, name) {
			mode = 0o755
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, data, mode); err != nil {
			return err
		}
	}
	return nil
}

// latestRows keeps the last version of each row, unless that removes it.
func latestRows(rows []minds.Row) []minds.Row {
	var latest []minds.Row
	index := make(map[[2]string]int, len(rows))
	for _, row := range rows {
		key := [2]string{row.Kind, row.Key}
		if i, known := index[key]; known {
			latest[i] = row
		} else {
			index[key], latest = len(latest), append(latest, row)
		}
	}
	return slices.DeleteFunc(latest, func(row minds.Row) bool { return row.Removed })
}
