package bedrock

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Built-in minds' requests are hashed, so a new field here must be left out when empty.
type request struct {
	System    []block     `json:"system,omitempty"`
	Messages  []message   `json:"messages"`
	Tools     *toolConfig `json:"toolConfig,omitempty"`
	Output    wire.Object `json:"outputConfig,omitempty"`
	Inference inference   `json:"inferenceConfig,omitzero"`
}

type inference struct {
	MaxTokens     int64           `json:"maxTokens,omitempty"`
	StopSequences []string        `json:"stopSequences,omitempty"`
	Temperature   json.RawMessage `json:"temperature,omitempty"`
	TopP          json.RawMessage `json:"topP,omitempty"`
}

type toolConfig struct {
	Tools  []wire.Object `json:"tools"`
	Choice wire.Object   `json:"toolChoice,omitempty"`
}

type toolSpec struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	InputSchema wire.Object `json:"inputSchema"`
}

func (codec) WritePrompt(p *wire.Prompt) (string, []byte, error) {
	r := request{Tools: writeTools(p), Inference: writeInference(p)}
	if !isBlank(p.System) {
		r.System = []block{{Text: p.System}}
	}
	turns := p.Turns
	// The API takes earlier calls only beside tools that the model may call again.
	if r.Tools == nil && slices.ContainsFunc(turns, usesTools) {
		p.Drop("the form of earlier tool calls")
		turns = withToolsAsText(turns)
	}
	var err error
	r.Messages, err = writeMessages(p, turns)
	if err != nil {
		return "", nil, err
	}
	if p.Format != nil && p.Format.Schema == nil {
		return "", nil, wire.Refuse("a demand for JSON without a schema")
	}
	if p.Format != nil {
		schema := wire.Object{"name": cmp.Or(p.Format.Name, "reply"), "schema": string(wire.JSON(p.Format.Schema))}
		r.Output = wire.Object{"textFormat": wire.Object{"type": "json_schema", "structure": wire.Object{"jsonSchema": schema}}}
	}
	if p.Stream {
		return streamPath, wire.JSON(r), nil
	}
	return conversePath, wire.JSON(r), nil
}

// writeInference drops the settings that each model's maker spells in its own way.
func writeInference(p *wire.Prompt) inference {
	settings := inference{MaxTokens: p.MaxTokens, StopSequences: p.Stop, Temperature: p.Temperature, TopP: p.TopP}
	if gjson.ParseBytes(p.Temperature).Num > 1 {
		p.Drop("temperature above 1")
		settings.Temperature = nil
	}
	p.DropIf(p.TopK != nil, "top_k")
	p.DropIf(p.Seed != nil, "seed")
	p.DropIf(p.PresencePenalty != nil, "presence_penalty")
	p.DropIf(p.FrequencyPenalty != nil, "frequency_penalty")
	p.DropIf(p.Effort != "", "reasoning_effort")
	return settings
}

func writeTools(p *wire.Prompt) *toolConfig {
	if len(p.Tools) == 0 {
		return nil
	}
	// The only way to forbid calls is to offer nothing.
	if p.Choice == wire.ChooseNone {
		p.Drop("tools that may not be called")
		return nil
	}
	p.DropIf(p.OneCallATurn, "parallel_tool_calls")
	config := &toolConfig{}
	for _, offered := range p.Tools {
		p.DropIf(offered.Strict, "strict")
		spec := toolSpec{offered.Name, offered.Description, wire.Object{"json": objectSchema(offered.Schema)}}
		config.Tools = append(config.Tools, wire.Object{"toolSpec": spec})
	}
	switch {
	case p.Chosen != "":
		config.Choice = wire.Object{"tool": wire.Object{"name": p.Chosen}}
	case p.Choice == wire.ChooseAny:
		config.Choice = wire.Object{"any": wire.Object{}}
	}
	return config
}

// objectSchema states the type, which other APIs take for granted.
func objectSchema(schema json.RawMessage) json.RawMessage {
	parsed := gjson.ParseBytes(schema)
	if parsed.Get("type").Exists() {
		return schema
	}
	return json.RawMessage(wire.With(parsed, "type", `"object"`))
}
