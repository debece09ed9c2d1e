package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// requiredMaxTokens fills a field without which the API refuses any request. A model's params replace it.
const requiredMaxTokens = 4096

// Built-in minds' requests are hashed, so a new field here must be left out when empty.
type request struct {
	MaxTokens    int64       `json:"max_tokens"`
	System       string      `json:"system,omitempty"`
	Messages     []message   `json:"messages"`
	Tools        []tool      `json:"tools,omitempty"`
	OutputConfig *output     `json:"output_config,omitempty"`
	ToolChoice   wire.Object `json:"tool_choice,omitempty"`

	StopSequences []string        `json:"stop_sequences,omitempty"`
	Temperature   json.RawMessage `json:"temperature,omitempty"`
	TopP          json.RawMessage `json:"top_p,omitempty"`
	TopK          json.RawMessage `json:"top_k,omitempty"`
	Stream        bool            `json:"stream,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Source    wire.Object     `json:"source,omitempty"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type output struct {
	Format format `json:"format"`
}

type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func (codec) WritePrompt(p *wire.Prompt) (string, []byte, error) {
	r := request{MaxTokens: cmp.Or(p.MaxTokens, requiredMaxTokens), System: p.System, StopSequences: p.Stop, Stream: p.Stream}
	r.sample(p)
	for _, turn := range p.Turns {
		if turn.Role == wire.System {
			p.Drop("the role of a later system message")
			turn.Role = wire.User
		}
		if content := writeContent(turn); content != nil {
			r.Messages = append(r.Messages, message{turn.Role, content})
		}
	}
	r.offerTools(p)
	if p.Format != nil && p.Format.Schema == nil {
		return "", nil, wire.Refuse("a demand for JSON without a schema")
	}
	if p.Format != nil {
		r.OutputConfig = &output{format{"json_schema", p.Format.Schema}}
	}
	return MessagesPath, wire.JSON(r), nil
}

func (r *request) sample(p *wire.Prompt) {
	r.TopK = p.TopK
	r.Temperature = p.Temperature
	if gjson.ParseBytes(p.Temperature).Num > 1 {
		p.Drop("temperature above 1")
		r.Temperature = nil
	}
	// Its newer models refuse the two together.
	if r.Temperature == nil {
		r.TopP = p.TopP
	}
	p.DropIf(r.TopP == nil && p.TopP != nil, "top_p")
	p.DropIf(p.Seed != nil, "seed")
	p.DropIf(p.PresencePenalty != nil, "presence_penalty")
	p.DropIf(p.FrequencyPenalty != nil, "frequency_penalty")
	p.DropIf(p.Effort != "", "reasoning_effort")
}

func (r *request) offerTools(p *wire.Prompt) {
	if len(p.Tools) == 0 {
		return
	}
	for _, offered := range p.Tools {
		p.DropIf(offered.Strict, "strict")
		if offered.Schema == nil {
			offered.Schema = json.RawMessage(`{"type":"object"}`)
		}
		r.Tools = append(r.Tools, tool{offered.Name, offered.Description, offered.Schema})
	}
	switch {
	case p.Chosen != "":
		r.ToolChoice = wire.Object{"type": "tool", "name": p.Chosen}
	case p.Choice != "" || p.OneCallATurn:
		r.ToolChoice = wire.Object{"type": cmp.Or(p.Choice, "auto")}
	}
	if p.OneCallATurn && p.Choice != wire.ChooseNone {
		r.ToolChoice["disable_parallel_tool_use"] = true
	}
}

// writeContent returns nil for a blank turn, which the API would refuse.
func writeContent(turn wire.Turn) any {
	// The same model may have signed a turn through another API.
	if gjson.GetBytes(turn.Signed, "0.type").Exists() {
		return turn.Signed
	}
	blocks := writeBlocks(turn.Parts)
	switch {
	case blocks == nil:
		return nil
	case len(blocks) == 1 && blocks[0].Type == "text":
		return blocks[0].Text
	}
	return blocks
}

func writeBlocks(parts []wire.Part) (blocks []block) {
	for _, part := range parts {
		switch {
		case part.Call != nil:
			blocks = append(blocks, writeCall(*part.Call))
		case part.Result != nil:
			blocks = append(blocks, block{Type: "tool_result", ToolUseID: part.Result.ID, Content: writeResult(part.Result.Parts), IsError: part.Result.Failed})
		case part.Image != nil && part.Image.URL != "":
			blocks = append(blocks, block{Type: "image", Source: wire.Object{"type": "url", "url": part.Image.URL}})
		case part.Image != nil:
			blocks = append(blocks, block{Type: "image", Source: wire.Object{"type": "base64", "media_type": part.Image.MediaType, "data": part.Image.Data}})
		case strings.TrimSpace(part.Text) != "":
			blocks = append(blocks, block{Type: "text", Text: part.Text})
		}
	}
	return blocks
}

func writeCall(call wire.ToolCall) block {
	return block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: call.Input()}
}

// writeResult keeps a result that is only spaces, which a string may be and a block may not.
func writeResult(parts []wire.Part) any {
	if len(parts) == 1 && parts[0].Text != "" {
		return parts[0].Text
	}
	return writeContent(wire.Turn{Parts: parts})
}
