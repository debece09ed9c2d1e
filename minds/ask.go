package minds

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// The speakers of a conversation.
const (
	User       = "user"
	Assistant  = "assistant"
	ToolResult = "tool"
	// System speaks only in a History. A Prompt has its own field for what comes first.
	System = "system"
)

// Message is one turn of a conversation, in a form that suits every API.
type Message struct {
	Role      string     `json:"role"`
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolCallID names the call that a ToolResult answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	// Signed is the provider's own content for a turn with signed reasoning. It
	// goes back unchanged to the model SignedBy, and to no other.
	Signed   string `json:"signed,omitempty"`
	SignedBy string `json:"signed_by,omitempty"`

	Images []Image `json:"images,omitempty"`
	// Failed marks a ToolResult that reports an error.
	Failed bool `json:"failed,omitempty"`
	// Logged marks a message that came in a History.
	Logged bool `json:"logged,omitempty"`
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string `json:"arguments"`
}

// Tool is a function that a model may ask for.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is a JSON schema.
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// Prompt is a request to a model of any API.
type Prompt struct {
	System   string
	Messages []Message
	Tools    []Tool
	// Schema, if set, is the JSON schema that the provider is asked to hold the reply to.
	Schema json.RawMessage
}

// Answer is a model's reply to a Prompt.
type Answer struct {
	Message
	// Outcome is ok, tool_only, truncated, empty, refused or unknown_finish.
	Outcome string
}

// Ask sends a prompt to the model that serves a role, in that model's API.
func Ask(ctx context.Context, host Host, role string, prompt Prompt) (Answer, error) {
	model, ok := host.Model(role)
	if !ok {
		return Answer{}, fmt.Errorf("no model serves the role %q; name one in llm_roles", role)
	}
	endpoint := cmp.Or(apis.Named(model.API), apis.All[0]).Endpoints[0]
	path, body, err := endpoint.Codec.WritePrompt(prompt.inNoAPI(model))
	if err != nil {
		return Answer{}, err
	}
	response, err := host.Call(ctx, Request{Role: role, Path: path, Body: body})
	if err != nil {
		return Answer{}, err
	}
	reply, err := endpoint.Answer(response.Status, response.Body, rules.From(ctx))
	if rejection, ok := errors.AsType[*wire.Error](err); ok {
		return Answer{}, &Failure{Type: "backend_failed", Message: fmt.Sprintf("%s rejected the request (HTTP %d): %s", model.ID, rejection.Status, rejection.Message)}
	} else if err != nil {
		return Answer{}, &Failure{Type: "invalid_output", Message: err.Error()}
	}
	answer := Answer{Message: Message{Role: Assistant, Text: reply.Text}, Outcome: reply.Outcome}
	for i, call := range reply.ToolCalls {
		// Some servers send no id, yet a result must name its call.
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", len(prompt.Messages), i)
		}
		answer.ToolCalls = append(answer.ToolCalls, ToolCall(call))
	}
	// The first release kept only lists of blocks.
	if reply.Signed != nil && (reply.Signed[0] == '[' || !rules.From(ctx).Predates(rules.OwnReasoning)) {
		answer.Signed = string(reply.Signed)
		answer.SignedBy = model.ID
	}
	return answer, nil
}

func (p Prompt) inNoAPI(to Model) *wire.Prompt {
	prompt := &wire.Prompt{System: p.System, Turns: make([]wire.Turn, 0, len(p.Messages))}
	// Most turns are one text, and those take one allocation together.
	texts := make([]wire.Part, len(p.Messages))
	for i := range p.Messages {
		message := &p.Messages[i]
		if message.Role == ToolResult {
			prompt.Add(wire.User, wire.Part{Result: &wire.ToolResult{ID: message.ToolCallID, Parts: message.content(), Failed: message.Failed}})
			continue
		}
		texts[i].Text = message.Text
		turn := wire.Turn{Role: message.Role, Parts: texts[i : i+1 : i+1]}
		if message.Images != nil {
			turn.Parts = message.content()
		}
		for _, call := range message.ToolCalls {
			turn.Parts = append(turn.Parts, wire.Part{Call: new(wire.ToolCall(call))})
		}
		if message.Signed != "" && message.SignedBy == to.ID {
			turn.Signed = json.RawMessage(message.Signed)
		}
		prompt.Turns = append(prompt.Turns, turn)
	}
	for _, tool := range p.Tools {
		prompt.Tools = append(prompt.Tools, wire.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	if p.Schema != nil {
		prompt.Format = &wire.Format{Schema: p.Schema}
	}
	return prompt
}
