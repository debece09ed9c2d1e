package minds

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
)

const (
	snapshotFormat  = "forklab.snapshot"
	snapshotVersion = 1
)

// Content is a state as it is stored.
type Content struct {
	State json.RawMessage `json:"state"`
	// Files are those of the fork's own folder, by slash-separated relative path.
	Files map[string][]byte `json:"files,omitempty"`
}

// Snapshot is a mind's whole state with a checksum. Its JSON form is the
// content of a *.snapshot.json file.
type Snapshot struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Mind is the name of the kind that can load it.
	Mind string `json:"mind"`
	// Time is where the clock of its forks starts.
	Time     time.Time `json:"time"`
	Checksum string    `json:"checksum"`
	Content
}

// NewSnapshot encodes and seals a state of the named kind.
func NewSnapshot(mind string, now time.Time, state State) (*Snapshot, error) {
	content, err := state.Encode()
	if err != nil {
		return nil, fmt.Errorf("encoding the mind's state: %w", err)
	}
	if content.State == nil {
		content.State = json.RawMessage("null")
	}
	s := &Snapshot{Format: snapshotFormat, Version: snapshotVersion, Mind: mind, Time: now.UTC(), Content: content}
	s.Checksum = s.sum()
	return s, nil
}

// ParseSnapshot reads a snapshot's JSON and verifies its checksum.
func ParseSnapshot(data []byte) (*Snapshot, error) {
	var s Snapshot
	err := json.Unmarshal(data, &s)
	switch {
	case s.Format == snapshotFormat && s.Version > snapshotVersion:
		return nil, fmt.Errorf("the snapshot has format version %d, and this build reads up to %d; upgrade forklab", s.Version, snapshotVersion)
	case err != nil || s.Format != snapshotFormat || s.Version < 1:
		return nil, errors.New("this is not a forklab snapshot; make one with a `snapshot` stimulus")
	case s.Checksum != s.sum():
		return nil, errors.New("the snapshot does not match its checksum, so it was edited or damaged; restore it or take it again")
	}
	for path := range s.Files {
		if !filepath.IsLocal(path) {
			return nil, fmt.Errorf("the snapshot holds a file outside its own folder: %q", path)
		}
	}
	return &s, nil
}

func (s *Snapshot) sum() string {
	fields := []string{strconv.Itoa(s.Version), s.Mind, s.Time.UTC().Format(time.RFC3339Nano), string(canon.Append(nil, s.State))}
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		fields = append(fields, path, string(s.Files[path]))
	}
	return fmt.Sprintf("sha256:%x", canon.Sum(fields...))
}
