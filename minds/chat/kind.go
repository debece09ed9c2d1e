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
	historyTaken    = "history_taken"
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
		Events:     []string{messageReceived, observed, minds.CapabilityRequested, toolAnswered, replied, unsettled, historyTaken},
		History:    true,
		Images:     true,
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
		// Only a logged conversation may have a system message among its turns.
		if rowKinds[message.Role] == "" || message.Role == minds.System && !message.Logged {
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
		return &mind{config: c, inherited: from.(state).History, loggedSystem: from.(state).System}, nil
	}, nil
}

type state struct {
	History []minds.Message `json:"history"`
	// System is the system message that a logged conversation opened with.
	System string `json:"system,omitempty"`
}

func (s state) Encode() (minds.Content, error) {
	data, err := json.Marshal(s)
	return minds.Content{State: data}, err
}

func (m *mind) Freeze(context.Context) (minds.State, error) {
	return state{History: slices.Concat(m.inherited, m.added), System: m.loggedSystem}, nil
}

func (m *mind) Close() error { return nil }
