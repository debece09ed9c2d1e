package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Built-in minds' requests are hashed, so a new field here must be left out when empty.
// chatRequest is what follows the messages.
type chatRequest struct {
	Tools             []chatTool  `json:"tools,omitempty"`
	ResponseFormat    *chatFormat `json:"response_format,omitempty"`
	ToolChoice        any         `json:"tool_choice,omitempty"`
	ParallelToolCalls *bool       `json:"parallel_tool_calls,omitempty"`

	MaxTokens           int64           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64           `json:"max_completion_tokens,omitempty"`
	Stop                []string        `json:"stop,omitempty"`
	Temperature         json.RawMessage `json:"temperature,omitempty"`
	TopP                json.RawMessage `json:"top_p,omitempty"`
	Seed                json.RawMessage `json:"seed,omitempty"`
	PresencePenalty     json.RawMessage `json:"presence_penalty,omitempty"`
	FrequencyPenalty    json.RawMessage `json:"frequency_penalty,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       wire.Object     `json:"stream_options,omitempty"`
}

type chatMessage struct {
	Role       string          `json:"role"`
	Content    any             `json:"content"`
	ToolCalls  []chatToolCall  `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
	Reasoning  string          `json:"reasoning_content,omitempty"`
	Extra      json.RawMessage `json:"extra_content,omitempty"`
}

type chatToolCall struct {
	// Index is for a stream's deltas.
	Index    *int            `json:"index,omitempty"`
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function chatFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type chatTool struct {
	Type     string         `json:"type"`
	Function chatDefinition `json:"function"`
}

type chatDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Strict      bool            `json:"strict,omitempty"`
}

type chatFormat struct {
	Type       string      `json:"type"`
	JSONSchema *chatSchema `json:"json_schema,omitempty"`
}

type chatSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Strict bool            `json:"strict,omitempty"`
}

func (chatCodec) WritePrompt(p *wire.Prompt) (string, []byte, error) {
	request := chatRequest{
		Stop: p.Stop, Temperature: p.Temperature, TopP: p.TopP, Seed: p.Seed,
		PresencePenalty: p.PresencePenalty, FrequencyPenalty: p.FrequencyPenalty, ReasoningEffort: p.Effort, Stream: p.Stream,
	}
	p.DropIf(p.TopK != nil, "top_k")
	// OpenAI's reasoning models refuse the older name, and many other servers know no other.
	if p.ToVendor {
		request.MaxCompletionTokens = p.MaxTokens
	} else {
		request.MaxTokens = p.MaxTokens
	}
	if p.Stream {
		request.StreamOptions = wire.Object{"include_usage": true}
	}
	body := writeChatMessages(p)
	request.offerTools(p)
	if format := p.Format; format != nil && format.Schema == nil {
		request.ResponseFormat = &chatFormat{Type: "json_object"}
	} else if format != nil {
		request.ResponseFormat = &chatFormat{"json_schema", &chatSchema{cmp.Or(format.Name, "answer"), format.Schema, format.Strict}}
	}
	if others := wire.JSON(request); len(others) > len("{}") {
		body = append(body, ',')
		return ChatPath, append(body, others[1:]...), nil
	}
	return ChatPath, append(body, '}'), nil
}

// writeChatMessages begins a request. Every call writes the whole conversation, so plain turns skip reflection.
func writeChatMessages(p *wire.Prompt) []byte {
	body := append(make([]byte, 0, p.TextBytes()+40*len(p.Turns)+64), `{"messages":[`...)
	if p.System != "" {
		body = appendChatText(body, wire.System, p.System)
	}
	for _, turn := range p.Turns {
		if turn.Signed == nil && len(turn.Parts) == 1 && turn.Parts[0].IsText() {
			body = appendChatText(body, turn.Role, turn.Parts[0].Text)
			continue
		}
		for _, message := range appendChatTurn(nil, p, turn) {
			body = append(body, wire.JSON(message)...)
			body = append(body, ',')
		}
	}
	return append(bytes.TrimSuffix(body, []byte(",")), ']')
}

func appendChatText(body []byte, role, text string) []byte {
	body = wire.AppendJSON(append(body, `{"role":`...), role)
	body = wire.AppendJSON(append(body, `,"content":`...), text)
	return append(body, "},"...)
}

func (r *chatRequest) offerTools(p *wire.Prompt) {
	if len(p.Tools) == 0 {
		return
	}
	for _, tool := range p.Tools {
		r.Tools = append(r.Tools, chatTool{"function", chatDefinition{tool.Name, tool.Description, tool.Schema, tool.Strict}})
	}
	switch {
	case p.Chosen != "":
		r.ToolChoice = wire.Object{"type": "function", "function": wire.Object{"name": p.Chosen}}
	case p.Choice == wire.ChooseAny:
		r.ToolChoice = "required"
	case p.Choice == wire.ChooseNone:
		r.ToolChoice = "none"
	}
	if p.OneCallATurn {
		r.ParallelToolCalls = new(false)
	}
}

// appendChatTurn writes results first, since each must follow its call at once.
// A tool's message cannot hold an image, so that goes in the user's after it.
func appendChatTurn(messages []any, p *wire.Prompt, turn wire.Turn) []any {
	// The same model may have signed a turn through another API.
	if wire.IsObject(turn.Signed) {
		return append(messages, turn.Signed)
	}
	message := chatMessage{Role: turn.Role}
	var content []wire.Part
	hasResults := false
	for _, part := range turn.Parts {
		switch {
		case part.Call != nil:
			message.ToolCalls = append(message.ToolCalls, writeChatCall(*part.Call))
		case part.Result != nil:
			hasResults = true
			p.DropIf(part.Result.Failed, "a tool result's error flag")
			messages = append(messages, chatMessage{Role: "tool", Content: wire.TextOf(part.Result.Parts), ToolCallID: part.Result.ID})
			content = append(content, slices.DeleteFunc(slices.Clone(part.Result.Parts), wire.Part.IsText)...)
		default:
			content = append(content, part)
		}
	}
	if hasResults && content == nil {
		return messages
	}
	message.Content = writeChatContent(content)
	return append(messages, message)
}

func writeChatCall(call wire.ToolCall) chatToolCall {
	return chatToolCall{ID: call.ID, Type: "function", Function: chatFunction{call.Name, call.Arguments}}
}

// writeChatContent uses a plain string where it can, since some servers take nothing else.
func writeChatContent(parts []wire.Part) any {
	if !slices.ContainsFunc(parts, func(part wire.Part) bool { return part.Image != nil }) {
		return wire.TextOf(parts)
	}
	var content []wire.Object
	for _, part := range parts {
		if part.Image != nil {
			content = append(content, wire.Object{"type": "image_url", "image_url": wire.Object{"url": part.Image.Address()}})
		} else {
			content = append(content, wire.Object{"type": "text", "text": part.Text})
		}
	}
	return content
}
