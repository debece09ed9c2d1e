package gemini

import (
	"encoding/json"
	"strconv"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const jsonType = "application/json"

// Built-in minds' requests are hashed, so a new field here must be left out when empty.
type request struct {
	SystemInstruction *content         `json:"systemInstruction,omitempty"`
	Contents          []content        `json:"contents"`
	Tools             []tool           `json:"tools,omitempty"`
	ToolConfig        wire.Object      `json:"toolConfig,omitempty"`
	GenerationConfig  generationConfig `json:"generationConfig,omitzero"`
}

type tool struct {
	FunctionDeclarations []declaration `json:"functionDeclarations"`
}

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parametersJsonSchema,omitempty"`
}

type generationConfig struct {
	MaxOutputTokens  int64           `json:"maxOutputTokens,omitempty"`
	StopSequences    []string        `json:"stopSequences,omitempty"`
	Temperature      json.RawMessage `json:"temperature,omitempty"`
	TopP             json.RawMessage `json:"topP,omitempty"`
	TopK             json.RawMessage `json:"topK,omitempty"`
	Seed             json.RawMessage `json:"seed,omitempty"`
	ResponseMimeType string          `json:"responseMimeType,omitempty"`
	ResponseSchema   json.RawMessage `json:"responseJsonSchema,omitempty"`
}

func (codec) WritePrompt(p *wire.Prompt) (string, []byte, error) {
	contents, err := writeContents(p)
	if err != nil {
		return "", nil, err
	}
	r := request{Contents: contents, GenerationConfig: writeConfig(p)}
	if p.System != "" {
		r.SystemInstruction = &content{Parts: []any{part{Text: p.System}}}
	}
	r.offerTools(p)
	if p.Stream {
		return ownVersion + modelPath + listMethod + eventsQuery, wire.JSON(r), nil
	}
	return generatePath, wire.JSON(r), nil
}

func writeConfig(p *wire.Prompt) generationConfig {
	config := generationConfig{MaxOutputTokens: p.MaxTokens, StopSequences: p.Stop, Temperature: p.Temperature, TopP: p.TopP, TopK: p.TopK}
	if _, err := strconv.ParseInt(string(p.Seed), 10, 32); err == nil {
		config.Seed = p.Seed
	}
	p.DropIf(config.Seed == nil && p.Seed != nil, "seed beyond 32 bits")
	// Most of its models refuse penalties, and each family takes effort in other words.
	p.DropIf(p.PresencePenalty != nil, "presence_penalty")
	p.DropIf(p.FrequencyPenalty != nil, "frequency_penalty")
	p.DropIf(p.Effort != "", "reasoning_effort")
	if p.Format != nil {
		config.ResponseMimeType = jsonType
		config.ResponseSchema = p.Format.Schema
	}
	return config
}

func (r *request) offerTools(p *wire.Prompt) {
	if len(p.Tools) == 0 {
		return
	}
	var declared []declaration
	for _, offered := range p.Tools {
		p.DropIf(offered.Strict, "strict")
		declared = append(declared, declaration{offered.Name, offered.Description, offered.Schema})
	}
	r.Tools = []tool{{declared}}
	p.DropIf(p.OneCallATurn, "parallel_tool_calls")
	var calling wire.Object
	switch {
	case p.Chosen != "":
		calling = wire.Object{"mode": "ANY", "allowedFunctionNames": []string{p.Chosen}}
	case p.Choice == wire.ChooseAny:
		calling = wire.Object{"mode": "ANY"}
	case p.Choice == wire.ChooseNone:
		calling = wire.Object{"mode": "NONE"}
	default:
		return
	}
	r.ToolConfig = wire.Object{"functionCallingConfig": calling}
}
