package present

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

const atifVersion = "ATIF-v1.8"

// A trajectory is one fork in the Agent Trajectory Interchange Format. What that has no field for goes in Extra.
type trajectory struct {
	Version   string     `json:"schema_version"`
	SessionID string     `json:"session_id"`
	Agent     atifAgent  `json:"agent"`
	Steps     []atifStep `json:"steps"`
	Totals    atifTotals `json:"final_metrics"`
	Extra     extra      `json:"extra"`

	usedIDs map[string]bool
}

type extra = map[string]any

type atifAgent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
}

type atifStep struct {
	ID          int             `json:"step_id"`
	Source      string          `json:"source"`
	Model       string          `json:"model_name,omitempty"`
	Message     string          `json:"message"`
	ToolCalls   []atifCall      `json:"tool_calls,omitempty"`
	Observation atifObservation `json:"observation,omitzero"`
	Metrics     *atifMetrics    `json:"metrics,omitempty"`
	CallCount   *int            `json:"llm_call_count,omitempty"`
	Extra       extra           `json:"extra"`
}

type atifCall struct {
	ID        string          `json:"tool_call_id"`
	Name      string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
	Extra     extra           `json:"extra"`
}

type atifObservation struct {
	Results []atifResult `json:"results"`
}

type atifResult struct {
	CallID  string `json:"source_call_id"`
	Content string `json:"content"`
	Extra   extra  `json:"extra"`
}

type atifMetrics struct {
	// Prompt includes the cached tokens.
	Prompt     *int64   `json:"prompt_tokens,omitempty"`
	Completion *int64   `json:"completion_tokens,omitempty"`
	Cached     *int64   `json:"cached_tokens,omitempty"`
	Cost       *float64 `json:"cost_usd,omitempty"`
}

type atifTotals struct {
	Prompt     *int64   `json:"total_prompt_tokens,omitempty"`
	Completion *int64   `json:"total_completion_tokens,omitempty"`
	Cached     *int64   `json:"total_cached_tokens,omitempty"`
	Cost       *float64 `json:"total_cost_usd,omitempty"`
	Steps      int      `json:"total_steps"`
}

// newTrajectory has only what the mind did: the calls of a judge or a simulated user are no part of it.
func newTrajectory(run *runs.Run, journal *rundata.Log, fork *rundata.Fork) (*trajectory, error) {
	t := &trajectory{
		Version:   atifVersion,
		SessionID: fmt.Sprintf("%s/%s/%s/%d", run.ID, fork.Variant, fork.Case, fork.Trial),
		Agent:     atifAgent{Name: run.Name, Version: fork.Variant},
		Extra: extra{
			"run": run.ID, "variant": fork.Variant, "case_id": fork.Case, "trial": fork.Trial,
			"status": fork.Status, "error": fork.Error, "score": fork.Score, "passed": fork.Passed,
		},
		usedIDs: map[string]bool{},
	}
	for _, step := range fork.Steps {
		if step.Digest == "" {
			continue
		}
		if err := t.addStep(journal, fork, step); err != nil {
			return nil, err
		}
	}
	// The format wants at least one step.
	if t.Steps == nil {
		t.add(atifStep{Source: "system", Message: "The fork has no steps" + suffix(": ", fork.Error), Extra: extra{}})
	}
	t.total()
	return t, nil
}

func (t *trajectory) add(step atifStep) {
	step.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, step)
}

func (t *trajectory) addStep(journal *rundata.Log, fork *rundata.Fork, step rundata.Step) error {
	source := "system"
	if step.Kind == minds.Say || step.Kind == "converse" {
		source = "user"
	}
	t.add(atifStep{Source: source, Message: cmp.Or(step.Input, step.Kind), Extra: extra{"step": step.Step, "kind": step.Kind}})
	for _, turn := range turnsOf(fork, step.Step) {
		own := atifStep{Source: "agent", CallCount: new(0), Extra: extra{"step": step.Step}}
		if call := turn.call.call; call != nil {
			said, err := journal.Said(fork, *call)
			if err != nil {
				return err
			}
			own.Message = said
			own.Model = cmp.Or(call.Served, call.Model)
			own.Metrics = metricsOf(*call)
			own.CallCount = new(1)
			own.Extra = extra{"step": step.Step, "call": turn.call.seq, "role": call.Role, "outcome": call.Outcome}
			t.Agent.Model = cmp.Or(t.Agent.Model, own.Model)
		}
		for _, m := range turn.uses {
			t.addUse(&own, m)
		}
		t.add(own)
	}
	if last := t.Steps[len(t.Steps)-1]; step.Reply != "" && (last.Source != "agent" || last.Message != step.Reply) {
		t.add(atifStep{Source: "agent", Message: step.Reply, CallCount: new(0), Extra: extra{"step": step.Step}})
	}
	return nil
}

func (t *trajectory) addUse(step *atifStep, m move) {
	call := atifCall{ID: m.use.ID, Name: m.use.Name, Arguments: []byte(m.use.Arguments), Extra: extra{"tool_use": m.seq}}
	// Some servers send no id, and some the same one every time.
	for call.ID == "" || t.usedIDs[call.ID] {
		call.ID = fmt.Sprintf("%s_%d", cmp.Or(call.ID, "use"), m.seq)
	}
	t.usedIDs[call.ID] = true
	if !json.Valid(call.Arguments) || !gjson.ParseBytes(call.Arguments).IsObject() {
		call.Arguments = []byte("{}")
		call.Extra["raw_arguments"] = m.use.Arguments
	}
	step.ToolCalls = append(step.ToolCalls, call)
	if m.use.Result != nil {
		result := atifResult{CallID: call.ID, Content: *m.use.Result, Extra: extra{"failed": m.use.Failed, "source": m.use.Source}}
		step.Observation.Results = append(step.Observation.Results, result)
	}
}

func metricsOf(call rundata.Call) *atifMetrics {
	if call.N == 0 {
		return nil
	}
	return &atifMetrics{Prompt: promptTokens(call.Usage), Completion: call.Output, Cached: call.CacheRead, Cost: call.Cost}
}

func promptTokens(u wire.Usage) *int64 {
	if u.Input == nil {
		return nil
	}
	return new(*u.Input + orZero(u.CacheRead) + orZero(u.CacheWrite))
}

func (t *trajectory) total() {
	t.Totals = atifTotals{
		Prompt:     totalOf(t.Steps, func(m *atifMetrics) *int64 { return m.Prompt }),
		Completion: totalOf(t.Steps, func(m *atifMetrics) *int64 { return m.Completion }),
		Cached:     totalOf(t.Steps, func(m *atifMetrics) *int64 { return m.Cached }),
		Cost:       totalOf(t.Steps, func(m *atifMetrics) *float64 { return m.Cost }),
		Steps:      len(t.Steps),
	}
}

// totalOf is nil if any answered call's figure is unknown, since a partial sum would mislead.
func totalOf[T int64 | float64](steps []atifStep, figure func(*atifMetrics) *T) (total *T) {
	for _, step := range steps {
		if step.Metrics == nil {
			continue
		}
		value := figure(step.Metrics)
		if value == nil {
			return nil
		}
		total = new(orZero(total) + *value)
	}
	return total
}
