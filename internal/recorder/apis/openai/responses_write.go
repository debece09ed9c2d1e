package openai

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const encryptedReasoning = "reasoning.encrypted_content"

type responsesRequest struct {
	Instructions string `json:"instructions,omitempty"`
	Input        []any  `json:"input"`
	toolOffer
	Text      wire.Object `json:"text,omitempty"`
	Reasoning wire.Object `json:"reasoning,omitempty"`

	MaxOutputTokens int64           `json:"max_output_tokens,omitempty"`
	Temperature     json.RawMessage `json:"temperature,omitempty"`
	TopP            json.RawMessage `json:"top_p,omitempty"`
	Stream          bool            `json:"stream,omitempty"`
	// The caller's API keeps nothing on the server, so reasoning must come back in the reply.
	Store   bool     `json:"store"`
	Include []string `json:"include"`
}

type toolOffer struct {
	Tools             []responsesTool `json:"tools,omitempty"`
	ToolChoice        any             `json:"tool_choice,omitempty"`
	ParallelToolCalls *bool           `json:"parallel_tool_calls,omitempty"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is always written, since here it is on by default.
	Strict bool `json:"strict"`
}

func (responsesCodec) WritePrompt(p *wire.Prompt) (string, []byte, error) {
	if len(p.Stop) > 0 {
		return "", nil, wire.Refuse("a stop sequence")
	}
	p.DropIf(p.TopK != nil, "top_k")
	p.DropIf(p.Seed != nil, "seed")
	p.DropIf(p.PresencePenalty != nil, "presence_penalty")
	p.DropIf(p.FrequencyPenalty != nil, "frequency_penalty")
	request := responsesRequest{
		Instructions: p.System, Input: []any{}, toolOffer: offerOf(p), MaxOutputTokens: p.MaxTokens,
		Temperature: p.Temperature, TopP: p.TopP, Stream: p.Stream, Include: []string{encryptedReasoning},
	}
	for _, turn := range p.Turns {
		request.Input = appendItems(request.Input, p, turn)
	}
	if p.Format != nil {
		request.Text = wire.Object{"format": writeTextFormat(p.Format)}
	}
	if p.Effort != "" {
		request.Reasoning = wire.Object{"effort": p.Effort}
	}
	return ResponsesPath, wire.JSON(request), nil
}

func writeTextFormat(format *wire.Format) wire.Object {
	switch {
	case format == nil:
		return wire.Object{"type": "text"}
	case format.Schema == nil:
		return wire.Object{"type": "json_object"}
	}
	return wire.Object{"type": "json_schema", "name": cmp.Or(format.Name, "answer"), "schema": format.Schema, "strict": format.Strict}
}

func offerOf(p *wire.Prompt) (offer toolOffer) {
	if len(p.Tools) == 0 {
		return offer
	}
	for _, tool := range p.Tools {
		if tool.Schema == nil {
			tool.Schema = json.RawMessage(`{"type":"object","properties":{},"additionalProperties":false}`)
		}
		offer.Tools = append(offer.Tools, responsesTool{"function", tool.Name, tool.Description, tool.Schema, tool.Strict})
	}
	switch {
	case p.Chosen != "":
		offer.ToolChoice = wire.Object{"type": "function", "name": p.Chosen}
	case p.Choice == wire.ChooseAny:
		offer.ToolChoice = "required"
	case p.Choice == wire.ChooseNone:
		offer.ToolChoice = "none"
	}
	if p.OneCallATurn {
		offer.ParallelToolCalls = new(false)
	}
	return offer
}

// appendItems writes a turn's results, then its message, then its calls, so that nothing parts a call from its result.
func appendItems(items []any, p *wire.Prompt, turn wire.Turn) []any {
	if signed := gjson.ParseBytes(turn.Signed); signed.Get(`#(type=="reasoning")`).Exists() {
		for _, item := range signed.Array() {
			items = append(items, wire.Raw(item))
		}
		return items
	}
	var content []wire.Part
	hasResults := false
	for _, part := range turn.Parts {
		switch {
		case part.Result != nil:
			hasResults = true
			p.DropIf(part.Result.Failed, "a tool result's error flag")
			items = append(items, wire.Object{"type": "function_call_output", "call_id": part.Result.ID, "output": writeResponsesContent(part.Result.Parts)})
		case part.Image != nil, part.Text != "":
			content = append(content, part)
		}
	}
	calls := turn.Calls()
	if content != nil || !hasResults && calls == nil {
		items = append(items, wire.Object{"type": "message", "role": turn.Role, "content": writeResponsesContent(content)})
	}
	for _, call := range calls {
		items = append(items, wire.Object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

func writeResponsesContent(parts []wire.Part) any {
	if !slices.ContainsFunc(parts, func(part wire.Part) bool { return part.Image != nil }) {
		return wire.TextOf(parts)
	}
	var content []wire.Object
	for _, part := range parts {
		if part.Image != nil {
			content = append(content, wire.Object{"type": "input_image", "image_url": part.Image.Address(), "detail": "auto"})
		} else {
			content = append(content, wire.Object{"type": "input_text", "text": part.Text})
		}
	}
	return content
}
