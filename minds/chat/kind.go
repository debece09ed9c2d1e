// Package chat is the plain conversational mind: a system prompt, a history,
// and tools whose results the scenario scripts or a declared MCP server gives.
package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/internal/guard"
)

const (
	name = "chat"
	role = "respond"
)

// The events that the mind emits, beside minds.CapabilityRequested.
const (
	messageReceived = "message_received"
	observed        = "observed"
	toolAnswered    = "tool_answered"
	replied         = "replied"
	unsettled       = "unsettled"
)

// Kind returns the chat kind of mind.
func Kind() minds.Kind { return guard.Kind(kind{}) }

type kind struct{}

func (kind) Spec() minds.Spec {
	return minds.Spec{
		Name:       name,
		Versions:   map[string]string{"chat": "1", "thinking_blocks": "same-model-only"},
		Roles:      []string{role},
		NeedsModel: true,
		Events:     []string{messageReceived, observed, minds.CapabilityRequested, toolAnswered, replied, unsettled},
	}
}

func (kind) Load(snapshot *minds.Snapshot) (minds.State, error) {
	var s state
	if snapshot != nil {
		if err := json.Unmarshal(snapshot.State, &s); err != nil {
			return nil, fmt.Errorf("the snapshot does not hold a chat history: %w", err)
		}
	}
	for _, message := range s.History {
		// A message in another role, such as system, would reach the model and show in no row.
		if rowKinds[message.Role] == "" {
			return nil, fmt.Errorf("the chat history has a message in the unknown role %.40q", message.Role)
		}
	}
	return s, nil
}

func (kind) Configure(settings minds.Settings) (minds.Start, error) {
	c, err := parseConfig(settings)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, from minds.State, _ minds.Fork) (minds.Mind, error) {
		return &mind{config: c, inherited: from.(state).History}, nil
	}, nil
}

type state struct {
	History []minds.Message `json:"history"`
}

func (s state) Encode() (minds.Content, error) {
	data, err := json.Marshal(s)
	return minds.Content{State: data}, err
}

func (m *mind) Freeze(context.Context) (minds.State, error) {
	return state{History: slices.Concat(m.inherited, m.added)}, nil
}

func (m *mind) Close() error { return nil }
