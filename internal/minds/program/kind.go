package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/minds"
)

const stateVersion = 1

// Kind returns the kind of mind that a program is. how says where its scenario lies, and how it is confined.
func Kind(spec Spec, how child.Program) minds.Kind {
	how.Command = spec.Run
	// Advice changes no result.
	behaviour := spec
	behaviour.Install = ""
	written, _ := json.Marshal(behaviour)
	return &kind{spec: spec, Pool: &child.Pool{Program: how}, source: canon.Digest(string(written), how.SourceDigest())}
}

// kind has the pool's Withhold and Offer, by which a run gives it its secrets and tools.
type kind struct {
	*child.Pool
	spec   Spec
	source string
}

func (k *kind) Spec() minds.Spec {
	return minds.Spec{Name: Name, Versions: map[string]string{Name: "1", "agent": k.source}, Events: []string{minds.CapabilityRequested}}
}

func (k *kind) Configure(settings minds.Settings) (minds.Start, error) {
	for key, value := range map[string]json.RawMessage{"config": settings.Config, "personality": settings.Personality, "workspace": settings.Workspace, "self_model": settings.SelfModel} {
		if value != nil {
			return nil, fmt.Errorf("a program gets no %s; put its settings in its command or its profile", key)
		}
	}
	return func(_ context.Context, from minds.State, fork minds.Fork) (minds.Mind, error) {
		return &mind{kind: k, from: from.(*state), continued: fork.Continued, runs: from.(*state).Runs}, nil
	}, nil
}

// state is the workspace and the home folder. Before its first start a mind has neither.
type state struct {
	Version int `json:"version"`
	// Runs counts the program's starts.
	Runs    int            `json:"runs,omitempty"`
	Changes folder.Changes `json:"changes"`
	folder.Image
}

func (s *state) isBlank() bool { return len(s.Folders) == 0 }

func (s *state) Encode() (minds.Content, error) {
	if err := s.CheckNames(); err != nil {
		return minds.Content{}, err
	}
	data, err := json.Marshal(s)
	return minds.Content{State: data, Files: s.Files}, err
}

func (k *kind) Load(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil {
		return &state{Version: stateVersion}, nil
	}
	s := &state{Image: folder.Image{Files: snapshot.Files}}
	switch err := json.Unmarshal(snapshot.State, s); {
	case s.Version > stateVersion:
		return nil, fmt.Errorf("the program's state has version %d, and this build reads up to %d; upgrade forklab", s.Version, stateVersion)
	case err != nil || s.Version < 1:
		return nil, errors.New("the snapshot does not hold the state of a program; take it again")
	}
	// These are mounted, so a link in the place of one would show the program any folder.
	for name := range s.Links {
		if !strings.Contains(name, "/") {
			return nil, fmt.Errorf("the snapshot has a link in the place of its folder %.40q", name)
		}
	}
	return s, s.Check()
}
