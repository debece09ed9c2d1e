package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
)

type experiment struct {
	ID         string    `json:"id"`
	Scenario   string    `json:"scenario"`
	Protocol   string    `json:"protocol,omitempty"`
	Command    string    `json:"command"`
	Status     string    `json:"status"`
	StopReason string    `json:"stop_reason,omitempty"`
	Started    time.Time `json:"started"`
	Variants   int       `json:"variants"`
	// Calls and StopKind are as in the manifest.
	Calls    string `json:"calls,omitempty"`
	StopKind string `json:"stop_kind,omitempty"`
	// Totals is null in a list for a run that has not ended, unless this server is running it.
	Totals          *runs.Totals `json:"totals"`
	Reproducibility string       `json:"reproducibility,omitempty"`
	// Stoppable says that this server is running it, and Runnable that it may resume, replay or branch it.
	Stoppable bool `json:"stoppable"`
	Runnable  bool `json:"runnable"`
}

func protocolOf(run *runs.Run) string {
	protocol := gjson.GetBytes(run.Scenario, "protocol")
	return cmp.Or(protocol.Str, protocol.Get("name").Str)
}

func (s *Server) describe(run *runs.Run) experiment {
	e := experiment{
		ID: filepath.Base(run.Dir), Scenario: run.Name, Protocol: protocolOf(run), Command: run.Command, Status: run.Status, StopReason: run.StopReason,
		Started: run.Started, Variants: len(run.Plan.Variants), Reproducibility: run.Reproducibility, Runnable: s.checkRunnable(run) == nil,
		Calls: run.Calls, StopKind: string(rundata.KindOf(run.StopKind, run.StopReason)),
	}
	if run.Ended() {
		e.Totals = &run.Totals
	}
	switch j, found := s.jobs.find(run.ID); {
	case found && j.err != nil:
		e.StopReason = j.err.Error()
	case found && !j.hasEnded && !run.Ended():
		// A search lets go of its run a moment before it ends.
		e.Status = runs.Running
		j.totals.Planned = cmp.Or(j.totals.Planned, run.Totals.Planned)
		e.Totals = &j.totals
		e.Stoppable = true
	}
	return e
}

func (s *Server) checkRunnable(run *runs.Run) error {
	if run.Scenario == nil {
		return refuse(http.StatusConflict, "this run has results but no scenario, so it cannot be run again")
	}
	return s.checkFolder("run", run.ScenarioDir)
}

// openRun takes an id alone, where the command line also takes a path.
func (s *Server) openRun(id string) (*runs.Run, error) {
	if id == filepath.Base(id) && filepath.IsLocal(id) {
		if run, err := runs.Open(filepath.Join(s.Lab.Store.Dir, "runs", id)); !errors.Is(err, fs.ErrNotExist) {
			return run, err
		}
	}
	return nil, refuse(http.StatusNotFound, "there is no run %q; %s/experiments lists them", id, apiPrefix)
}

func (s *Server) runnableRun(r *http.Request) (*runs.Run, error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return run, s.checkRunnable(run)
}

type experimentList struct {
	stored.Paged[experiment]
	// Scenarios and Protocols are the values that the filters can take.
	Scenarios []string `json:"scenarios"`
	Protocols []string `json:"protocols"`
	// Unreadable says why some runs are not listed.
	Unreadable []string `json:"unreadable,omitempty"`
}

func (s *Server) listExperiments(r *http.Request) (list experimentList, _ error) {
	var kept []*runs.Run
	names, protocols := map[string]bool{}, map[string]bool{}
	wantName, wantProtocol := text(r, "scenario"), text(r, "protocol")
	for run, err := range s.Lab.Store.All() {
		if err != nil {
			list.Unreadable = append(list.Unreadable, err.Error())
			continue
		}
		protocol := protocolOf(run)
		names[run.Name], protocols[protocol] = true, true
		if cmp.Or(wantName, run.Name) == run.Name && cmp.Or(wantProtocol, protocol) == protocol {
			kept = append(kept, run)
		}
	}
	delete(protocols, "")
	list.Scenarios, list.Protocols = slices.Sorted(maps.Keys(names)), slices.Sorted(maps.Keys(protocols))
	list.Items, list.Total = []experiment{}, len(kept)
	for _, run := range paged(r, kept).Items {
		list.Items = append(list.Items, s.describe(run))
	}
	return list, nil
}

func (s *Server) getExperiment(r *http.Request) (experiment, error) {
	return s.experiment(r.PathValue("id"), nil)
}

// experiment describes the run with an id, unless getting that id failed.
func (s *Server) experiment(id string, err error) (experiment, error) {
	if err != nil {
		return experiment{}, err
	}
	j, found := s.jobs.find(id)
	run, err := s.openRun(cmp.Or(j.successor, id))
	if err != nil && found && !j.hasEnded && errors.As(err, new(failure)) {
		// A search has just put its last stage in the run's place.
		<-j.ended
		return s.experiment(id, nil)
	}
	if err != nil {
		return experiment{}, err
	}
	e := s.describe(run)
	if e.Totals == nil {
		// Another process is writing it, or was, so only the journal knows how far it is.
		results, err := rundata.OpenResults(run)
		if err != nil {
			return e, err
		}
		results.Close()
		e.Totals = &run.Totals
	}
	return e, nil
}

type startRequest struct {
	// Scenario is a path under the server's folder.
	Scenario string        `json:"scenario"`
	Calls    harness.Calls `json:"calls,omitempty"`
	Variants []string      `json:"variants,omitempty"`
	Trials   int           `json:"trials,omitempty"`
	Limit    int           `json:"limit,omitempty"`
	Sample   int           `json:"sample,omitempty"`
	Jobs     int           `json:"jobs,omitempty"`
	// Reuse is the id of a run whose answers are taken first.
	Reuse string `json:"reuse,omitempty"`
}

// reusedRun returns nil for no id.
func (s *Server) reusedRun(id string) (*runs.Run, error) {
	if id == "" {
		return nil, nil
	}
	return s.openRun(id)
}

func (s *Server) startExperiment(_ *http.Request, in startRequest) (experiment, error) {
	scenario, err := s.loadScenario(in.Scenario)
	if err != nil {
		return experiment{}, err
	}
	reused, err := s.reusedRun(in.Reuse)
	if err != nil {
		return experiment{}, err
	}
	options := harness.Options{Calls: in.Calls, Variants: in.Variants, Trials: in.Trials, Limit: in.Limit, Sample: in.Sample, Jobs: in.Jobs, Reuse: reused}
	return s.experiment(s.jobs.start(options, func(ctx context.Context, o harness.Options) (*runs.Run, error) { return s.Lab.Run(ctx, scenario, o) }))
}

func (s *Server) stopExperiment(r *http.Request, _ none) (experiment, error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return experiment{}, err
	}
	if j, found := s.jobs.find(run.ID); found {
		j.stop()
		<-j.ended
	} else if run.Status == runs.Running {
		return experiment{}, refuse(http.StatusConflict, "another process is running this; stop it there, with Ctrl-C")
	}
	return s.getExperiment(r)
}

type resumeRequest struct {
	Jobs        int  `json:"jobs,omitempty"`
	RetryErrors bool `json:"retry_errors,omitempty"`
	// MaxCalls and MaxCost replace the scenario's limits for the whole run.
	MaxCalls *int     `json:"max_calls,omitempty"`
	MaxCost  *float64 `json:"max_cost,omitempty"`
}

func (s *Server) resumeExperiment(r *http.Request, in resumeRequest) (experiment, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return experiment{}, err
	}
	if run.Status == runs.Running || run.Status == runs.Done && run.Totals.Errored == 0 {
		return experiment{}, refuse(http.StatusConflict, "the run is %s, so there is nothing to resume", run.Status)
	}
	if in.MaxCalls != nil && *in.MaxCalls < 0 || in.MaxCost != nil && *in.MaxCost < 0 {
		return experiment{}, refuse(http.StatusBadRequest, "max_calls and max_cost cannot be negative")
	}
	return s.experiment(s.jobs.start(harness.Options{Jobs: in.Jobs}, func(ctx context.Context, o harness.Options) (*runs.Run, error) {
		return s.Lab.Resume(ctx, run, harness.ResumeOptions{
			Jobs: o.Jobs, Started: o.Started, Progress: o.Progress, RetryErrors: in.RetryErrors, MaxCalls: in.MaxCalls, MaxCost: in.MaxCost,
		})
	}))
}

// replayPurpose is the id of the run to replay.
type replayPurpose string

func (s *Server) replayExperiment(r *http.Request, _ none) (experiment, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return experiment{}, err
	}
	return s.experiment(s.jobs.startOnce(replayPurpose(run.ID), func(ctx context.Context, o harness.Options) (*runs.Run, error) { return s.Lab.Replay(ctx, run, o) }))
}
