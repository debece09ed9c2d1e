package server

import (
	"net/http"
	"strconv"

	"github.com/forklab/forklab/internal/runs/stored"
)

func (s *Server) listSnapshots(r *http.Request) (stored.Paged[stored.Snapshot], error) {
	return s.Lab.Stored().Snapshots(r.PathValue("mind"), pageOf(r))
}

type snapshotRequest struct {
	Name string `json:"name"`
}

func (s *Server) takeSnapshot(r *http.Request, in snapshotRequest) (stored.Snapshot, error) {
	return s.Lab.Stored().TakeSnapshot(r.PathValue("mind"), in.Name)
}

func (s *Server) getSnapshot(r *http.Request) (stored.Snapshot, error) {
	return s.Lab.Stored().Snapshot(r.PathValue("id"))
}

func (s *Server) exportSnapshot(r *http.Request) (download, error) {
	data, err := s.Lab.Stored().Export("snapshot:" + r.PathValue("id"))
	return download{r.PathValue("id") + ".mind.json", data}, err
}

type forkRequest struct {
	mindSetup
	InheritPolicies bool `json:"inherit_policies,omitempty"`
}

func (s *Server) forkSnapshot(r *http.Request, in forkRequest) (stored.Mind, error) {
	options, err := s.mindOptions(in.mindSetup)
	if err == nil {
		err = s.checkCommand(s.Lab.Stored().LoadSnapshot(r.PathValue("id")))
	}
	if err != nil {
		return stored.Mind{}, err
	}
	return s.Lab.Stored().Fork(r.Context(), r.PathValue("id"), in.Name, options, in.InheritPolicies)
}

func (s *Server) listReplays(r *http.Request) (stored.Paged[stored.Replay], error) {
	return s.Lab.Stored().Replays(r.PathValue("mind"), pageOf(r))
}

type replayRequest struct {
	// From names a snapshot; by default the replay starts at the mind's beginning.
	From string `json:"from,omitempty"`
	Live bool   `json:"live,omitempty"`
}

func (s *Server) replayMind(r *http.Request, in replayRequest) (stored.Replay, error) {
	store := s.Lab.Stored()
	err := s.checkCommand(store.LoadMind(r.PathValue("mind")))
	if err == nil && in.From != "" {
		err = s.checkCommand(store.LoadSnapshot(in.From))
	}
	if err != nil {
		return stored.Replay{}, err
	}
	return store.Replay(r.Context(), r.PathValue("mind"), in.From, in.Live)
}

func (s *Server) getReplay(r *http.Request) (stored.Replay, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return stored.Replay{}, refuse(http.StatusNotFound, "there is no replay %q; a replay's id is a number", r.PathValue("id"))
	}
	return s.Lab.Stored().FindReplay(id)
}
