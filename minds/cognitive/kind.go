// Package cognitive is a global-workspace mind. Processes propose thoughts,
// attention scores them, and a workspace of limited capacity admits the best,
// which then take effect. The cycle repeats until nothing is left to think.
//
// Every stage is explicit state that an ablation can switch off. Models only
// read and word things: they never set a confidence or decide a request. No
// action is ever executed; results come from the scenario.
package cognitive

import (
	"context"
	"maps"
	"slices"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/internal/guard"
)

// Kind returns the cognitive kind of mind.
func Kind() minds.Kind { return noemaReader{guard.Kind(kind{})} }

type kind struct{}

func (kind) Spec() minds.Spec {
	return minds.Spec{
		Name:          "cognitive",
		Versions:      map[string]string{"cognitive": "2", "cognitive_language": "1", "cognitive_prompts": "1"},
		Roles:         []string{rolePerceive, roleRespond, roleHypothesise, rolePlan},
		Ablations:     slices.Clone(ablations),
		Events:        slices.Sorted(maps.Keys(componentOf)),
		CheckOperator: checkOperator,
	}
}

func (kind) Load(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil {
		return state.State{}, nil
	}
	return state.Decode(snapshot.State)
}

func (kind) Configure(written minds.Settings) (minds.Start, error) {
	s, err := parseSettings(written)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, from minds.State, fork minds.Fork) (minds.Mind, error) {
		m := &mind{settings: s, state: from.(state.State)}
		if !fork.Continued {
			t := m.newTurn(fork.Now)
			t.becomeFork(fork.InheritPolicies)
			m.state = t.State
		}
		return m, nil
	}, nil
}

type mind struct {
	settings *settings
	state    state.State
}

// Step leaves the state as it was if a model fails.
func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	t := m.newTurn(host.Now())
	t.ctx, t.host = ctx, host
	outcome, err := t.run(stimulus)
	if err == nil {
		m.state = t.State
	}
	return outcome, err
}

func (m *mind) Freeze(context.Context) (minds.State, error) { return m.state, nil }

func (m *mind) Rows() []minds.Row { return withRelations(m.state, m.state.Rows()) }

func (m *mind) Close() error { return nil }
