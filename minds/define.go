package minds

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// Define makes a kind of mind from one function, which handles a stimulus and
// may change the state. Every fork has its own Config, read from the scenario's
// `config`, and its own State. Both go through encoding/json, so a snapshot
// keeps exported fields only, and a blank mind has the zero State.
func Define[Config, State any](name string, step func(ctx context.Context, host Host, config Config, state *State, stimulus Stimulus) (Outcome, error)) Kind {
	return &definedKind[Config, State]{name, step}
}

type definedKind[C, S any] struct {
	name string
	step func(context.Context, Host, C, *S, Stimulus) (Outcome, error)
}

type jsonState json.RawMessage

func (s jsonState) Encode() (Content, error) { return Content{State: json.RawMessage(s)}, nil }

func (k *definedKind[C, S]) Spec() Spec {
	return Spec{Name: k.name, CheckOperator: func(Settings, json.RawMessage) error { return nil }}
}

func (k *definedKind[C, S]) Load(snapshot *Snapshot) (State, error) {
	if snapshot == nil {
		return jsonState(nil), nil
	}
	if err := decodeStrictly(snapshot.State, new(S)); err != nil {
		return nil, fmt.Errorf("the snapshot does not fit the state of the %s mind: %w", k.name, err)
	}
	return jsonState(snapshot.State), nil
}

func (k *definedKind[C, S]) Configure(settings Settings) (Start, error) {
	if settings.Personality != nil || settings.Workspace != nil || settings.SelfModel != nil {
		return nil, fmt.Errorf("the %s mind has no personality, workspace or self_model; put its settings under `config`", k.name)
	}
	if err := decodeStrictly(settings.Config, new(C)); err != nil {
		return nil, fmt.Errorf("config does not fit the %s mind: %w", k.name, err)
	}
	return func(_ context.Context, from State, _ Fork) (Mind, error) {
		m := &definedMind[C, S]{kind: k}
		if err := decodeStrictly(settings.Config, &m.config); err != nil {
			return nil, err
		}
		return m, decodeStrictly(from.(jsonState), &m.state)
	}, nil
}

func decodeStrictly(data []byte, target any) error {
	if data == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

type definedMind[C, S any] struct {
	kind   *definedKind[C, S]
	config C
	state  S
}

func (m *definedMind[C, S]) Step(ctx context.Context, host Host, stimulus Stimulus) (Outcome, error) {
	return m.kind.step(ctx, host, m.config, &m.state, stimulus)
}

func (m *definedMind[C, S]) Freeze(context.Context) (State, error) {
	data, err := json.Marshal(&m.state)
	return jsonState(data), err
}

func (m *definedMind[C, S]) Close() error { return nil }
