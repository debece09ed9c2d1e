package bedrock

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type codec struct{}

var requestFields = wire.Fields{
	Read:    "model system messages inferenceConfig toolConfig outputConfig additionalModelRequestFields",
	Refused: "guardrailConfig promptVariables",
}

func (codec) ReadPrompt(path string, request gjson.Result) (*wire.Prompt, error) {
	inference, extra := request.Get("inferenceConfig"), request.Get("additionalModelRequestFields")
	p := &wire.Prompt{
		MaxTokens:   inference.Get("maxTokens").Int(),
		Stop:        wire.Strings(inference.Get("stopSequences")),
		Temperature: wire.Raw(inference.Get("temperature")),
		TopP:        wire.Raw(inference.Get("topP")),
		TopK:        wire.Raw(extra.Get("top_k")),
		Stream:      path == streamPath,
	}
	if err := p.AddMessages(request, readContent); err != nil {
		return nil, err
	}
	return p, cmp.Or(
		readTools(p, request.Get("toolConfig")),
		readFormat(p, request.Get("outputConfig")),
		p.Account(request, requestFields),
		p.Account(inference, wire.Fields{Read: "maxTokens stopSequences temperature topP"}),
		p.Account(extra, wire.Fields{Read: "top_k", Refused: "tools tool_choice response_format output_format context_management"}),
	)
}

// member returns the one field that is set in a union.
func member(union gjson.Result) (kind string, value gjson.Result) {
	union.ForEach(func(key, field gjson.Result) bool {
		kind = key.Str
		value = field
		return field.Type == gjson.Null
	})
	return kind, value
}

func readContent(p *wire.Prompt, content gjson.Result) (parts []wire.Part, err error) {
	for _, block := range content.Array() {
		var part wire.Part
		switch kind, value := member(block); kind {
		case "reasoningContent":
			continue
		case "cachePoint":
			p.Drop(kind)
			continue
		case "text":
			part.Text = value.Str
		case "json":
			part.Text = value.Raw
		case "image":
			part.Image, err = readImage(value)
		case "toolUse":
			part.Call = new(readCall(value))
		case "toolResult":
			part.Result = &wire.ToolResult{ID: value.Get("toolUseId").Str, Failed: value.Get("status").Str == "error"}
			part.Result.Parts, err = readContent(p, value.Get("content"))
		default:
			err = wire.Refuse("a block of the type %.40q", kind)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func readImage(image gjson.Result) (*wire.Image, error) {
	kind, source := member(image.Get("source"))
	if kind != "bytes" {
		return nil, wire.Refuse("an image from a source of the type %.40q", kind)
	}
	return &wire.Image{MediaType: "image/" + image.Get("format").Str, Data: source.Str}, nil
}

func readTools(p *wire.Prompt, config gjson.Result) error {
	for _, tool := range config.Get("tools").Array() {
		switch kind, spec := member(tool); kind {
		case "cachePoint":
			p.Drop(kind)
		case "toolSpec":
			p.Tools = append(p.Tools, wire.Tool{
				Name: spec.Get("name").Str, Description: spec.Get("description").Str,
				Schema: wire.Raw(spec.Get("inputSchema.json")), Strict: spec.Get("strict").Bool(),
			})
		default:
			return wire.Refuse("a tool of the type %.40q", kind)
		}
	}
	switch kind, choice := member(config.Get("toolChoice")); kind {
	case "", "auto":
	case "any", "tool":
		p.Choice = wire.ChooseAny
		p.Chosen = choice.Get("name").Str
	default:
		return wire.Refuse("a `toolChoice` of the type %.40q", kind)
	}
	return nil
}

func readFormat(p *wire.Prompt, config gjson.Result) error {
	if format := config.Get("textFormat"); format.IsObject() {
		// The schema is a text that holds JSON.
		schema := json.RawMessage(format.Get("structure.jsonSchema.schema").Str)
		if !wire.IsObject(schema) {
			return wire.Refuse("a `textFormat` whose schema is not a JSON object")
		}
		p.Format = &wire.Format{Name: format.Get("structure.jsonSchema.name").Str, Schema: schema}
	}
	return p.Account(config, wire.Fields{Read: "textFormat"})
}

func (codec) TextOf(event wire.Event) string { return event.Get("delta.text").Str }
