package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"

	"github.com/forklab/forklab/runs"
)

// maxQueries is how many queries run at once. Others wait their turn.
const maxQueries = 2

type queryRequest struct {
	SQL string `json:"sql"`
	// Run is a run's id, by default the latest. All asks for every run.
	Run string `json:"run,omitempty"`
	All bool   `json:"all,omitempty"`
	// Text asks for every value as a string, so that none loses digits in JavaScript.
	Text bool `json:"text,omitempty"`
}

type queryResult struct {
	Columns []queryColumn     `json:"columns"`
	Items   []json.RawMessage `json:"items"`
	More    bool              `json:"more"`
	// Runs names the runs that were queried, and Partial those of them that have not finished.
	Runs    []string `json:"runs,omitempty"`
	Partial []string `json:"partial,omitempty"`
}

type queryColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (s *Server) query(r *http.Request, in queryRequest) (queryResult, error) {
	chosen, err := s.queriedRuns(in)
	if err != nil {
		return queryResult{}, err
	}
	task := queryTask{SQL: in.SQL, Text: in.Text, Page: pageOf(r)}
	var ids, partial []string
	for _, run := range chosen {
		task.Runs = append(task.Runs, run.Dir)
		ids = append(ids, run.ID)
		if run.Status != runs.Done {
			partial = append(partial, run.ID)
		}
	}
	select {
	case s.queries <- struct{}{}:
		defer func() { <-s.queries }()
	case <-r.Context().Done():
		return queryResult{}, r.Context().Err()
	}
	result, err := s.runQuery(r.Context(), task)
	result.Runs = ids
	result.Partial = partial
	return result, err
}

func (s *Server) queriedRuns(in queryRequest) (chosen []*runs.Run, err error) {
	if in.Run != "" && in.All {
		return nil, refuse(http.StatusBadRequest, "run and all exclude each other; give one")
	} else if in.Run != "" {
		run, err := s.openRun(in.Run)
		return []*runs.Run{run}, err
	}
	for run, err := range s.Lab.Store.All() {
		if chosen = append(chosen, run); err != nil || !in.All {
			return chosen, err
		}
	}
	if slices.Reverse(chosen); chosen == nil {
		return nil, refuse(http.StatusNotFound, "there is no run to query; start an experiment first")
	}
	return chosen, nil
}

// runQuery uses a process of its own, because DuckDB's limit on memory does not
// cover long strings, and it can be interrupted only between batches of rows.
func (s *Server) runQuery(ctx context.Context, task queryTask) (queryResult, error) {
	scratch, err := os.MkdirTemp("", "forklab-query-")
	if err != nil {
		return queryResult{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	input, err := json.Marshal(task)
	if err != nil {
		return queryResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.QueryTime)
	defer cancel()
	command := exec.CommandContext(ctx, s.QueryCommand[0], s.QueryCommand[1:]...)
	// It gets none of the server's variables, which hold the token and the providers' keys.
	command.Stdin, command.Env = bytes.NewReader(input), []string{"TMPDIR=" + scratch, "HOME=" + scratch, "GOMAXPROCS=2"}
	output, err := command.Output()
	var answer queryAnswer
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = refuse(http.StatusBadRequest, "the query ran past the limit of %s; `forklab query` has no limit", s.QueryTime)
	case errors.As(err, new(*exec.ExitError)):
		err = refuse(http.StatusBadRequest, "the query's process ended (%v), most likely out of memory; `forklab query` has no limit", err)
	case err == nil:
		if err = json.Unmarshal(output, &answer); answer.Error != "" {
			err = refuse(http.StatusBadRequest, "%s", answer.Error)
		}
	}
	return answer.Result, err
}
