package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// takeIn emits no event for a logged tool call, which an expectation would take for the mind's own.
func (m *mind) takeIn(host minds.Host, logged []minds.Message, outcome *minds.Outcome) {
	payload := wire.JSON(wire.Object{"digest": canon.Digest(conversation.Transcript(logged))})
	host.Emit(minds.Event{Type: historyTaken, Component: "history", Summary: fmt.Sprintf("messages: %d", len(logged)), Payload: payload})
	for i, message := range conversation.WithOwnIDs(logged, slices.Concat(m.inherited, m.added)) {
		if i == 0 && message.Role == minds.System {
			m.loggedSystem = message.Text
			outcome.Changes = appendRow(outcome.Changes, message)
		} else {
			m.remember(message, outcome)
		}
	}
}

// hear adds nothing for an empty message after a history, so that the model speaks next in that.
func (m *mind) hear(message minds.Message, outcome *minds.Outcome) error {
	switch last := m.last(); {
	case message.Text != "" || message.Images != nil || !last.Logged:
		m.remember(message, outcome)
	case last.Role == minds.Assistant:
		return errors.New("the history ends with the assistant's reply, so an empty say has nothing to answer; give the history `before_reply: last`")
	}
	return nil
}

func (m *mind) last() minds.Message {
	for _, messages := range [][]minds.Message{m.added, m.inherited} {
		if len(messages) > 0 {
			return messages[len(messages)-1]
		}
	}
	return minds.Message{}
}

// system lets the scenario's prompt replace a history's, which is how a new prompt is tried on old conversations.
func (m *mind) system() string {
	system := cmp.Or(m.config.System, m.loggedSystem)
	if m.config.personality == "" {
		return system
	}
	return strings.TrimPrefix(system+"\n\n"+m.config.personality, "\n\n")
}
