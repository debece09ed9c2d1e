package server

import (
	"context"
	"net/http"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/runs"
)

// branchRequest has a Step or a Call. The fields are as in harness.Branch.
type branchRequest struct {
	Variant string `json:"variant,omitempty"`
	Case    string `json:"case,omitempty"`
	Step    int    `json:"step,omitempty"`
	Trial   int    `json:"trial,omitempty"`
	Call    int    `json:"call,omitempty"`
	Reply   string `json:"reply,omitempty"`
	Model   string `json:"model,omitempty"`
	Replace string `json:"replace,omitempty"`
	// Trials says how often to go on from the Call.
	Trials int `json:"trials,omitempty"`
}

func (s *Server) branchExperiment(r *http.Request, in branchRequest) (experiment, error) {
	run, err := s.runnableRun(r)
	switch {
	case err != nil:
		return experiment{}, err
	case in.Call != 0 && in.Step != 0:
		return experiment{}, refuse(http.StatusBadRequest, "the body has both step and call; keep one")
	case in.Call == 0 && (in.Reply != "" || in.Trial != 0 || in.Trials != 0):
		return experiment{}, refuse(http.StatusBadRequest, "reply, trial and trials go with call; add it")
	}
	at := harness.Branch{Variant: in.Variant, Case: in.Case, Step: in.Step, Trial: in.Trial, Call: in.Call, Reply: in.Reply, Model: in.Model, Replace: in.Replace}
	return s.experiment(s.jobs.start(harness.Options{Trials: in.Trials}, func(ctx context.Context, o harness.Options) (*runs.Run, error) {
		return s.Lab.Branch(ctx, run, at, o)
	}))
}
