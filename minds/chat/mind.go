package chat

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/internal/guard"
)

type mind struct {
	config *config
	// inherited is shared with the snapshot and its other forks, and never written.
	inherited []minds.Message
	added     []minds.Message
	// loggedSystem is the system message that the latest history opened with.
	loggedSystem string
	// offer is nil until the first call.
	offer *offer
}

func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	var outcome minds.Outcome
	heard := minds.Message{Role: minds.User, Text: stimulus.Text, Images: stimulus.Images}
	switch stimulus.Kind {
	case minds.Observe:
		host.Emit(minds.Event{Type: observed, Component: "history", Summary: stimulus.Text})
		m.remember(heard, &outcome)
	case minds.Say:
		cause := host.Emit(minds.Event{Type: messageReceived, Component: "history", Summary: conversation.Describe(heard.Text, heard.Images)})
		err := m.hear(heard, &outcome)
		if err == nil {
			err = m.respond(ctx, host, cause, &outcome)
		}
		return outcome, err
	case minds.History:
		m.takeIn(host, stimulus.Messages, &outcome)
	case minds.Operator:
		return outcome, errors.New("the chat mind takes no operator actions; use say or observe")
	}
	return outcome, nil
}

func (m *mind) respond(ctx context.Context, host minds.Host, cause string, outcome *minds.Outcome) (err error) {
	if m.offer == nil {
		m.offer, err = m.config.listTools(ctx, host)
	}
	if err != nil {
		return err
	}
	causes := []string{cause}
	for range m.config.MaxToolRounds {
		messages := m.window()
		if dropped := foreignThinking(messages, host); dropped > 0 {
			outcome.Measures = map[string]float64{"thinking_turns_dropped": float64(dropped)}
		}
		answer, err := guard.Ask(ctx, host, role, minds.Prompt{System: m.system(), Messages: messages, Tools: m.offer.tools})
		if err != nil {
			return err
		}
		m.remember(answer.Message, outcome)
		if len(answer.ToolCalls) == 0 {
			outcome.Reply = answer.Text
			host.Emit(minds.Event{Type: replied, Component: "dialogue", Summary: answer.Text, Causes: causes})
			return nil
		}
		causes, err = m.answerTools(ctx, host, answer.ToolCalls, causes, outcome)
		if err != nil {
			return err
		}
	}
	outcome.Unsettled = true
	host.Emit(minds.Event{Type: unsettled, Component: "tools", Summary: "still asking for tools at max_tool_rounds", Causes: causes})
	return nil
}

// answerTools leaves the providers' call ids out of its events: they differ on every live call.
func (m *mind) answerTools(ctx context.Context, host minds.Host, calls []minds.ToolCall, causes []string, outcome *minds.Outcome) (answered []string, err error) {
	for _, call := range calls {
		arguments := json.RawMessage(call.Arguments)
		if !isJSON(call.Arguments) {
			arguments = canon.AppendString(nil, call.Arguments)
		}
		payload := slices.Concat([]byte(`{"name":`), canon.AppendString(nil, call.Name), []byte(`,"arguments":`), arguments, []byte("}"))
		request := host.Emit(minds.Event{Type: minds.CapabilityRequested, Component: "tools", Summary: call.Name, Payload: payload, Causes: causes})
		result, err := m.use(ctx, host, call)
		if err != nil {
			return nil, err
		}
		answered = append(answered, host.Emit(minds.Event{Type: toolAnswered, Component: "tools", Summary: result, Causes: []string{request}}))
		m.remember(minds.Message{Role: minds.ToolResult, Text: result, ToolCallID: call.ID}, outcome)
	}
	return answered, nil
}

func (m *mind) remember(message minds.Message, outcome *minds.Outcome) {
	m.added = append(m.added, message)
	outcome.Changes = appendRow(outcome.Changes, message)
}

// window cuts only before a user's message, so no tool result loses its call.
func (m *mind) window() []minds.Message {
	turns := m.config.Window
	for i := len(m.inherited) + len(m.added) - 1; i > 0 && turns > 0; i-- {
		older, newer := m.inherited[min(i, len(m.inherited)):], m.added[max(i-len(m.inherited), 0):]
		first := newer
		if len(older) > 0 {
			first = older
		}
		if first[0].Role == minds.User {
			if turns--; turns == 0 {
				return slices.Concat(older, newer)
			}
		}
	}
	if len(m.inherited) == 0 {
		return slices.Clip(m.added)
	}
	return slices.Concat(m.inherited, m.added)
}

func foreignThinking(messages []minds.Message, host minds.Host) (dropped int) {
	model, _ := host.Model(role)
	for i := range messages {
		if messages[i].Signed != "" && messages[i].SignedBy != model.ID {
			dropped++
		}
	}
	return dropped
}

// Rows lists the history as the state table shows it.
func (m *mind) Rows() (rows []minds.Row) {
	rows = appendRow(rows, minds.Message{Role: minds.System, Text: m.loggedSystem})
	for _, message := range slices.Concat(m.inherited, m.added) {
		rows = appendRow(rows, message)
	}
	return rows
}

var rowKinds = map[string]string{minds.User: "heard", minds.Assistant: "said", minds.ToolResult: "tool_result", minds.System: "instructed"}

// appendRow keys a message on its text, not its position, so that omitting one
// stimulus does not change the digest of every later step.
func appendRow(rows []minds.Row, message minds.Message) []minds.Row {
	text := conversation.Describe(message.Text, message.Images)
	if strings.TrimSpace(text) == "" {
		return rows
	}
	return append(rows, minds.Row{Kind: rowKinds[message.Role], Key: canon.Digest(text), Text: text})
}
