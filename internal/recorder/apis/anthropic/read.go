package anthropic

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type codec struct{}

var requestFields = wire.Fields{
	Read:    "model system messages tools tool_choice output_config output_format max_tokens stop_sequences temperature top_p top_k stream thread",
	Refused: "container mcp_servers context_management compaction",
}

// threadNotFound answers a request that holds only its newest messages. The SDKs then send the whole conversation.
const threadNotFound = `{"type":"error","error":{"type":"invalid_request_error","details":{"error_code":"thread_not_found"},` +
	`"message":"forklab keeps no thread for a model of another API; send the whole conversation"}}`

func (codec) ReadPrompt(_ string, request gjson.Result) (*wire.Prompt, error) {
	if request.Get("thread").IsObject() && request.Get("thread.type").Str != "create" {
		return nil, &wire.Untranslatable{What: "a thread on the server", Rejection: []byte(threadNotFound)}
	}
	if wire.IsSet(request.Get("resumption.token")) {
		return nil, wire.Refuse("`resumption.token`")
	}
	p := &wire.Prompt{
		MaxTokens:   request.Get("max_tokens").Int(),
		Stop:        wire.Strings(request.Get("stop_sequences")),
		Temperature: wire.Raw(request.Get("temperature")),
		TopP:        wire.Raw(request.Get("top_p")),
		TopK:        wire.Raw(request.Get("top_k")),
		Stream:      request.Get("stream").Bool(),
	}
	if err := p.AddMessages(request, readContent); err != nil {
		return nil, err
	}
	for _, format := range []gjson.Result{request.Get("output_format"), request.Get("output_config.format")} {
		if format.IsObject() {
			p.Format = &wire.Format{Schema: wire.Raw(format.Get("schema"))}
		}
	}
	return p, cmp.Or(readTools(p, request), p.Account(request, requestFields), p.Account(request.Get("output_config"), wire.Fields{Read: "format"}))
}

func readContent(p *wire.Prompt, content gjson.Result) (parts []wire.Part, err error) {
	if content.Str != "" {
		return []wire.Part{{Text: content.Str}}, nil
	}
	if !content.IsArray() {
		return nil, nil
	}
	for _, block := range content.Array() {
		p.DropIf(wire.IsSet(block.Get("cache_control")), "cache_control")
		var part wire.Part
		switch kind := block.Get("type").Str; kind {
		case "thinking", "redacted_thinking":
			continue
		case "text":
			part.Text = block.Get("text").Str
		case "image":
			part.Image, err = readImage(block.Get("source"))
		case "tool_use":
			part.Call = &wire.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: cmp.Or(block.Get("input").Raw, "{}")}
		case "tool_result":
			part.Result = &wire.ToolResult{ID: block.Get("tool_use_id").Str, Failed: block.Get("is_error").Bool()}
			part.Result.Parts, err = readContent(p, block.Get("content"))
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

func readImage(source gjson.Result) (*wire.Image, error) {
	if kind := source.Get("type").Str; kind != "base64" && kind != "url" {
		return nil, wire.Refuse("an image from a source of the type %.40q", kind)
	}
	return &wire.Image{URL: source.Get("url").Str, MediaType: source.Get("media_type").Str, Data: source.Get("data").Str}, nil
}

func readTools(p *wire.Prompt, request gjson.Result) error {
	for _, tool := range request.Get("tools").Array() {
		if kind := tool.Get("type").Str; kind != "" && kind != "custom" {
			return wire.Refuse("a tool of the type %.40q", kind)
		}
		if err := p.Account(tool, wire.Fields{Read: "type name description input_schema strict"}); err != nil {
			return err
		}
		p.Tools = append(p.Tools, wire.Tool{
			Name: tool.Get("name").Str, Description: tool.Get("description").Str, Schema: wire.Raw(tool.Get("input_schema")), Strict: tool.Get("strict").Bool(),
		})
	}
	choice := request.Get("tool_choice")
	p.OneCallATurn = choice.Get("disable_parallel_tool_use").Bool()
	switch kind := choice.Get("type").Str; kind {
	case "", "auto":
	case "none":
		p.Choice = wire.ChooseNone
	case "any", "tool":
		p.Choice = wire.ChooseAny
		p.Chosen = choice.Get("name").Str
	default:
		return wire.Refuse("a `tool_choice` of the type %.40q", kind)
	}
	return nil
}

func (codec) TextOf(event wire.Event) string {
	return event.Get("delta.text").Str + event.Get("content_block.text").Str
}
