package process

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/minds"
)

// The first version has no links. A state without any is still written in it.
const (
	firstVersion = 1
	stateVersion = 2
)

// state is what the program answered to `snapshot`, with its folder.
type state struct {
	Version int             `json:"version"`
	Agent   json.RawMessage `json:"agent"`
	// Rows are those that the program has reported, for `state` expectations in later forks.
	Rows []minds.Row `json:"rows,omitempty"`
	folder.Image

	// loaded says that the state came from its stored form, not from a running program.
	loaded bool
}

func loadState(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil {
		return &state{Version: firstVersion, loaded: true}, nil
	}
	s := &state{Image: folder.Image{Files: snapshot.Files}, loaded: true}
	err := json.Unmarshal(snapshot.State, s)
	switch {
	case s.Version > stateVersion:
		return nil, fmt.Errorf("the process mind's state has version %d, and this build reads up to %d; upgrade forklab", s.Version, stateVersion)
	case err != nil || s.Version < 1:
		return nil, fmt.Errorf("the snapshot does not hold the state of a process mind; take it again")
	}
	return s, s.Check()
}

func (s *state) Encode() (minds.Content, error) {
	data, err := json.Marshal(s)
	return minds.Content{State: data, Files: s.Files}, err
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
