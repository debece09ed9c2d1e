package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/runs"
)

func (s *Server) getReport(r *http.Request) (view *present.Overview, err error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if by := text(r, "by"); by != "" {
		if view, err = present.NewOverview(r.Context(), run, by); err != nil {
			return nil, refuse(http.StatusBadRequest, "%v", err)
		}
		return view, nil
	}
	err = s.views.use(run, func(cached *cachedRun) error {
		if stamp := reviews.Stamp(run); stamp != cached.reviews {
			cached.view = nil
			cached.reviews = stamp
		}
		if view = cached.view; view != nil {
			return nil
		}
		if view, err = present.NewOverview(r.Context(), run, ""); err == nil {
			cached.view = view
		}
		return err
	})
	return view, err
}

func (s *Server) getReportFile(r *http.Request) (download, error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return download{}, err
	}
	var file bytes.Buffer
	err = present.Report(r.Context(), &file, run, present.Style{Format: "html", By: text(r, "by")})
	return download{run.ID + ".html", file.Bytes()}, err
}

func (s *Server) listCases(r *http.Request) (stored.Paged[present.CaseRow], error) {
	view, err := s.getReport(r)
	if err != nil {
		return stored.Paged[present.CaseRow]{}, err
	}
	rows, err := view.Cases(text(r, "search"), text(r, "filter"))
	if err != nil {
		err = refuse(http.StatusBadRequest, "%v", err)
	}
	return paged(r, rows), err
}

// withFork finds the fork that a request names. Its variant is by default the baseline.
func (s *Server) withFork(r *http.Request, action func(*runs.Run, *rundata.Log, *rundata.Fork) error) error {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return err
	}
	id := rundata.ForkID{Phase: rundata.Main, Variant: text(r, "variant"), Case: text(r, "case"), Trial: number(r, "trial", 1)}
	if id.Variant == "" {
		id.Variant = run.Plan.Variants[0].Name
	}
	return s.views.use(run, func(cached *cachedRun) (err error) {
		if cached.journal == nil {
			if cached.journal, err = rundata.OpenJournal(run); err != nil {
				return err
			}
		}
		fork, err := cached.journal.Transcript(id)
		if err != nil {
			return err
		} else if fork == nil {
			return refuse(http.StatusNotFound, "the fork of variant %q, case %q, trial %d has not run", id.Variant, id.Case, id.Trial)
		}
		return action(run, cached.journal, fork)
	})
}

func (s *Server) getFork(r *http.Request) (found rundata.Fork, err error) {
	err = s.withFork(r, func(_ *runs.Run, journal *rundata.Log, fork *rundata.Fork) error {
		found = *fork
		return journal.AddTexts(&found)
	})
	return found, err
}

type exchange struct {
	present.Exchange
	// Answer is in the form of a branch's reply. A call has none unless a reply could take its answer's place.
	Answer *answer `json:"answer,omitempty"`
}

type answer struct {
	Text      string     `json:"text"`
	ToolCalls []toolCall `json:"tool_calls"`
}

type toolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (s *Server) getExchange(r *http.Request) (found exchange, err error) {
	err = s.withFork(r, func(run *runs.Run, journal *rundata.Log, fork *rundata.Fork) error {
		n := number(r, "call", 1)
		if n > len(fork.Calls) {
			return refuse(http.StatusNotFound, "the fork has %d calls", len(fork.Calls))
		}
		call := fork.Calls[n-1]
		if found.Exchange, err = present.ExchangeOf(run, journal, fork, call); err != nil || found.Response == "" {
			return err
		}
		found.Answer, err = editableAnswer(journal, fork, call)
		return err
	})
	return found, err
}

func editableAnswer(journal *rundata.Log, fork *rundata.Fork, call rundata.Call) (*answer, error) {
	request, err := journal.Request(call.Hash)
	if endpoint, _ := apis.At(request.Path); endpoint == nil || endpoint.Codec == nil {
		return nil, err
	}
	reply, err := journal.Reply(fork, call)
	editable := &answer{Text: reply.Text, ToolCalls: []toolCall{}}
	for _, asked := range reply.ToolCalls {
		editable.ToolCalls = append(editable.ToolCalls, toolCall{asked.Name, asked.Arguments})
	}
	return editable, err
}

type saveRequest struct {
	Name    string `json:"name"`
	Variant string `json:"variant,omitempty"`
	Case    string `json:"case,omitempty"`
	Trial   int    `json:"trial,omitempty"`
	// After is the last step to include; by default all are.
	After *int `json:"after,omitempty"`
}

func (s *Server) saveFork(r *http.Request, in saveRequest) (stored.Snapshot, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return stored.Snapshot{}, err
	}
	return s.Lab.Stored().SaveFork(r.Context(), run, stored.Moment{Variant: in.Variant, Case: in.Case, Trial: in.Trial, After: in.After}, in.Name)
}

type experimentExport struct {
	Format   string                `json:"format"`
	Version  int                   `json:"version"`
	Manifest runs.Manifest         `json:"manifest"`
	Report   json.RawMessage       `json:"report"`
	Subjects stored.Paged[subject] `json:"subjects"`
}

// subject is a fork with the mind that it left, or with the reason why that cannot be had.
type subject struct {
	Fork    rundata.Fork    `json:"fork"`
	Archive json.RawMessage `json:"archive,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func (s *Server) exportExperiment(r *http.Request) (export experimentExport, _ error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return export, err
	}
	var report bytes.Buffer
	if err := present.Report(r.Context(), &report, run, present.Style{Format: "json"}); err != nil {
		return export, err
	}
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return export, err
	}
	defer journal.Close()
	ids := paged(r, slices.DeleteFunc(journal.Forks(), func(id rundata.ForkID) bool { return id.Phase != rundata.Main }))
	subjects := make([]subject, len(ids.Items))
	for i, id := range ids.Items {
		fork, err := journal.Fork(id)
		if err != nil {
			return export, err
		}
		subjects[i].Fork = *fork
	}
	// Getting a mind back replays its fork, which may start the scenario's command.
	if err = s.checkRunnable(run); err == nil {
		err = s.Lab.Stored().ExportForks(r.Context(), run, ids.Items, func(i int, archive []byte, err error) {
			if subjects[i].Archive = archive; err != nil {
				subjects[i].Error = err.Error()
			}
		})
	}
	for i := 0; err != nil && i < len(subjects); i++ {
		subjects[i].Error = err.Error()
	}
	return experimentExport{"forklab.experiment", 1, run.Manifest, report.Bytes(), stored.Paged[subject]{Items: subjects, Total: ids.Total}}, nil
}
