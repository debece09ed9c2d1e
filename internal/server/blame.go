package server

import (
	"context"
	"net/http"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/runs"
)

type blamePlan struct {
	// Calls counts the failed fork's.
	Calls  int          `json:"calls"`
	Budget blame.Budget `json:"budget"`
	// Earlier is the newest search of the same fork.
	Earlier *blame.Finding `json:"earlier,omitempty"`
}

func (s *Server) planBlame(r *http.Request) (blamePlan, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return blamePlan{}, err
	}
	question := blame.Question{Variant: text(r, "variant"), Case: text(r, "case"), Trial: number(r, "trial", 0), BudgetOnly: true}
	planned, err := s.Lab.Blame(r.Context(), run, question)
	if err != nil {
		return blamePlan{}, refuse(http.StatusBadRequest, "%v", err)
	}
	return blamePlan{Calls: planned.Calls, Budget: planned.Budget, Earlier: s.earlierSearch(planned)}, nil
}

// earlierSearch is a hint only, so a run that cannot be read counts as none.
func (s *Server) earlierSearch(planned *blame.Finding) *blame.Finding {
	for run, err := range s.Lab.Store.All() {
		if err != nil || run.Command != "blame" {
			continue
		}
		f, _ := blame.Load(run)
		if f != nil && f.SourceRun == planned.SourceRun && f.Variant == planned.Variant && f.Case == planned.Case && f.Trial == planned.Trial {
			return f
		}
	}
	return nil
}

type blameRequest struct {
	Variant  string `json:"variant,omitempty"`
	Case     string `json:"case,omitempty"`
	Trial    int    `json:"trial,omitempty"`
	MaxCalls int    `json:"max_calls,omitempty"`
	Jobs     int    `json:"jobs,omitempty"`
	// Reuse is the id of an earlier search's run.
	Reuse string `json:"reuse,omitempty"`
}

// blamePurpose tells one search from another.
type blamePurpose struct {
	run string
	blameRequest
}

func (s *Server) startBlame(r *http.Request, in blameRequest) (experiment, error) {
	run, err := s.runnableRun(r)
	if err != nil {
		return experiment{}, err
	}
	if min(in.Trial, in.MaxCalls, in.Jobs) < 0 {
		return experiment{}, refuse(http.StatusBadRequest, "trial, max_calls and jobs cannot be negative")
	}
	reused, err := s.reusedRun(in.Reuse)
	if err != nil {
		return experiment{}, err
	}
	return s.experiment(s.jobs.startOnce(blamePurpose{run.ID, in}, func(ctx context.Context, o harness.Options) (*runs.Run, error) {
		finding, err := s.Lab.Blame(ctx, run, blame.Question{
			Variant: in.Variant, Case: in.Case, Trial: in.Trial, Jobs: in.Jobs, MaxCalls: in.MaxCalls, Reuse: reused, Started: o.Started, Progress: o.Progress,
		})
		if err != nil {
			return nil, err
		}
		return s.openRun(finding.Run)
	}))
}

type blameResult struct {
	blame.Finding
	// Text is the conclusion, as the pages word it.
	Text any `json:"text"`
}

func (s *Server) getBlame(r *http.Request) (blameResult, error) {
	run, err := s.openRun(r.PathValue("id"))
	if err != nil {
		return blameResult{}, err
	}
	finding, err := blame.Load(run)
	switch {
	case err != nil:
		return blameResult{}, err
	case finding == nil:
		return blameResult{}, refuse(http.StatusNotFound, "this run is no search for a call; POST here to start one")
	}
	return blameResult{*finding, present.BlameText(finding)}, nil
}
