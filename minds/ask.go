package minds

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// The speakers of a conversation.
const (
	User       = "user"
	Assistant  = "assistant"
	ToolResult = "tool"
)

// Message is one turn of a conversation, in a form that suits every API.
type Message struct {
	Role      string     `json:"role"`
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolCallID names the call that a ToolResult answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	// Signed is the provider's own content for a turn with thinking blocks. It
	// goes back unchanged to the model SignedBy, and to no other.
	Signed   string `json:"signed,omitempty"`
	SignedBy string `json:"signed_by,omitempty"`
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
	// Outcome is ok, tool_only, truncated, empty or refused.
	Outcome string
}

// Ask sends a prompt to the model that serves a role, in that model's API.
func Ask(ctx context.Context, host Host, role string, prompt Prompt) (Answer, error) {
	model, ok := host.Model(role)
	if !ok {
		return Answer{}, fmt.Errorf("no model serves the role %q; name one in llm_roles", role)
	}
	request := Request{Role: role}
	if model.API == wire.Anthropic {
		request.Path, request.Body = wire.MessagesPath, messagesBody(prompt, model.ID)
	} else {
		request.Path, request.Body = wire.ChatPath, chatBody(prompt)
	}
	response, err := host.Call(ctx, request)
	if err != nil {
		return Answer{}, err
	}
	if response.Status != http.StatusOK {
		message := fmt.Sprintf("%s rejected the request (HTTP %d): %s", model.ID, response.Status, wire.ErrorMessage(response.Body))
		return Answer{}, &Failure{Type: "backend_failed", Message: message}
	}
	reply, err := wire.Parse(request.Path, response.Body)
	if err != nil {
		return Answer{}, &Failure{Type: "invalid_output", Message: err.Error()}
	}
	answer := Answer{Message: Message{Role: Assistant, Text: reply.Text}, Outcome: reply.Outcome}
	for i, call := range reply.ToolCalls {
		// Some compatible servers send no id, yet a result must name its call.
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", len(prompt.Messages), i)
		}
		answer.ToolCalls = append(answer.ToolCalls, ToolCall(call))
	}
	if reply.Signed != nil {
		answer.Signed, answer.SignedBy = string(reply.Signed), model.ID
	}
	return answer, nil
}

// mustEncode is for request types, whose raw parts were checked when they were read.
func mustEncode(request any) []byte {
	body, err := json.Marshal(request)
	if err != nil {
		panic(fmt.Sprintf("a prompt holds a schema that is not JSON: %v", err))
	}
	return body
}
