package grade

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// Scorers runs the programs of `command` expectations, with a pool for each command.
type Scorers struct {
	// Dir is their working folder, and Secrets are variables to keep from them.
	Dir     string
	Secrets child.Secrets

	pools sync.Map
}

// Submission is what a scorer is shown.
type Submission struct {
	// Row is the case, as a JSON object.
	Row   string
	Steps []rundata.Step
	Uses  []rundata.ToolUse
	// Dir is the fork's folder, if its mind has one.
	Dir string
	// Host serves the scorer's own model calls.
	Host minds.Host
}

type transcriptStep struct {
	Step    int              `json:"step"`
	ID      string           `json:"id"`
	Kind    string           `json:"kind"`
	Input   string           `json:"input"`
	Reply   string           `json:"reply"`
	Outcome string           `json:"outcome"`
	Actions []rundata.Action `json:"actions"`
	Events  []minds.Event    `json:"events"`
}

func (s Submission) params(name string) map[string]any {
	transcript := make([]transcriptStep, len(s.Steps))
	for i, step := range s.Steps {
		events := make([]minds.Event, len(step.Events))
		for j, event := range step.Events {
			events[j], events[j].Causes = event.Event, nil
		}
		transcript[i] = transcriptStep{step.Step, step.StimulusID, step.Kind, step.Input, step.Reply, step.Outcome, append([]rundata.Action{}, step.Actions...), events}
	}
	params := map[string]any{"name": nil, "case": json.RawMessage(s.Row), "transcript": transcript, "dir": nil}
	if len(s.Uses) > 0 {
		params["tool_uses"] = s.Uses
	}
	if name != "" {
		params["name"] = name
	}
	if s.Dir != "" {
		params["dir"] = s.Dir
	}
	return params
}

// Score asks a user's scorer, and also returns what it wrote to standard error.
// A scorer that fails, or gives no score from 0 to 1, is an error.
func (s *Scorers) Score(ctx context.Context, e scenarios.Expectation, submission Submission) (result rundata.Expectation, stderr string, err error) {
	command := decode[[]string](e.Data)
	stored, _ := s.pools.LoadOrStore(strings.Join(command, "\x00"), &child.Pool{Program: child.Program{Command: command, Dir: s.Dir, Secrets: s.Secrets}})
	pool := stored.(*child.Pool)
	var data json.RawMessage
	p, err := pool.Use(false, func(p *child.Process) (err error) {
		data, err = p.Call(ctx, child.Request{Method: "score", Params: submission.params(e.Name), Host: submission.Host, Dir: submission.Dir})
		return err
	})
	if p == nil {
		return result, "", err
	}
	defer pool.Release(p, true)
	if err == nil {
		result, err = readScore(p, data)
	}
	return result, p.Stderr(), err
}

func readScore(p *child.Process, data json.RawMessage) (rundata.Expectation, error) {
	var answer struct {
		Score  *float64 `json:"score"`
		Passed *bool    `json:"passed"`
		Reason string   `json:"reason"`
	}
	switch err := p.Decode("score", data, &answer); {
	case err != nil:
		return rundata.Expectation{}, err
	case answer.Score == nil:
		return rundata.Expectation{}, p.Invalid("score", "it has no `score`")
	case *answer.Score < 0 || *answer.Score > 1:
		return rundata.Expectation{}, p.Invalid("score", "the score is %v, and must be from 0 to 1", *answer.Score)
	case answer.Passed == nil:
		answer.Passed = new(*answer.Score == 1)
	}
	return rundata.Expectation{Score: *answer.Score, Passed: *answer.Passed, Reason: answer.Reason}, nil
}

// Close ends the scorers' processes.
func (s *Scorers) Close() {
	for _, pool := range s.pools.Range {
		pool.(*child.Pool).Close()
	}
}
