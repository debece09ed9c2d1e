package harness

import (
	"cmp"
	"context"
	"maps"
	"math"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// play takes one stimulus of the script through to its expectations.
func (f *fork) play(ctx context.Context, s scenarios.Stimulus) (err error) {
	ctx = withRulesOfThePast(ctx, f.class.scenario.PastSteps[s.ID])
	first := len(f.record.Steps)
	// An empty say asks for a history's next turn, which cannot be graded without it.
	if first > 0 && f.record.Steps[first-1].Kind == minds.History && s.Kind == minds.Say && inputOf(s) == "" {
		first--
	}
	if s.Kind == scenarios.Converse {
		err = f.converse(ctx, s)
	} else {
		_, err = f.step(ctx, s)
	}
	if err != nil {
		return err
	}
	return f.judge(ctx, s.Expect, f.record.Steps[first:], f.lastStep())
}

func (f *fork) lastStep() int {
	if len(f.record.Steps) == 0 {
		return 0
	}
	return f.record.Steps[len(f.record.Steps)-1].Step
}

// step runs one step and adds it to the record, even if it fails.
func (f *fork) step(ctx context.Context, s scenarios.Stimulus) (outcome minds.Outcome, err error) {
	h := f.newHost(s.Step, scopeMind)
	err = guard(func() (err error) {
		outcome, err = f.apply(ctx, h, s)
		return err
	})
	// A mind that swallows a miss, a stop or its deadline must not go on as if all were well.
	err = cmp.Or(context.Cause(ctx), h.end(), err)
	f.addStep(s, h, outcome, err)
	f.keepStderr()
	if err != nil {
		return outcome, err
	}
	return outcome, f.prefix.checkStep(f.record.Steps[len(f.record.Steps)-1])
}

func (f *fork) apply(ctx context.Context, h *host, s scenarios.Stimulus) (minds.Outcome, error) {
	switch s.Kind {
	case scenarios.Route:
		roles := maps.Clone(s.Route)
		for role, model := range f.roles {
			roles[role] = cmp.Or(roles[role], model)
		}
		f.roles = roles
		return minds.Outcome{}, nil
	case scenarios.Restart:
		return minds.Outcome{}, f.restart(ctx)
	case scenarios.TakeSnapshot:
		return minds.Outcome{}, f.takeSnapshot(ctx, s.Text)
	}
	mind, err := f.awake(ctx)
	if err != nil {
		return minds.Outcome{}, err
	}
	f.state, f.now = nil, f.now.Add(s.Wait)
	return mind.Step(ctx, h, minds.Stimulus{Kind: s.Kind, Text: s.Text, Data: s.Data, Grant: s.Grant, Images: s.Images, Messages: s.Messages})
}

// inputOf is a stimulus as people and judges read it.
func inputOf(s scenarios.Stimulus) string {
	return conversation.Describe(s.Text, s.Images) + string(s.Data)
}

func (f *fork) addStep(s scenarios.Stimulus, h *host, outcome minds.Outcome, err error) {
	step := rundata.Step{Step: s.Step, StimulusID: s.ID, Kind: s.Kind, Input: inputOf(s), Reply: outcome.Reply, Events: h.events, Actions: h.actions()}
	if s.Route != nil {
		route, _ := plainJSON(s.Route)
		step.Input = string(canon.Append(nil, route))
	}
	status, failureType := statusOf(err)
	shortfall := h.answers.shortfall(outcome.Reply)
	switch {
	case err != nil:
		step.Outcome = status
	case outcome.Status != "":
		step.Outcome = outcome.Status
	case outcome.Unsettled:
		step.Outcome = "unsettled"
	case shortfall != "":
		step.Outcome = shortfall
	case s.Kind == minds.Say && strings.TrimSpace(outcome.Reply) == "":
		step.Outcome = wire.Empty
	default:
		step.Outcome = wire.OK
	}
	for i, row := range outcome.Changes {
		if row.Score != nil && !isFinite(*row.Score) {
			outcome.Changes[i].Score = nil
		}
	}
	step.Digest = stepDigest(step, outcome.Changes, status+failureType, f.class.scenario.Compare == "shape")
	f.record.Steps = append(f.record.Steps, step)
	f.changes.apply(outcome.Changes)
	f.noteMeasures(outcome.Measures)
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// noteMeasures takes a value that is not finite to mean that the measure is undefined.
func (f *fork) noteMeasures(measures map[string]float64) {
	for name, value := range measures {
		if f.record.Measures == nil {
			f.record.Measures = map[string]float64{}
		}
		if f.record.Measures[name] = value; !isFinite(value) {
			delete(f.record.Measures, name)
		}
	}
}
