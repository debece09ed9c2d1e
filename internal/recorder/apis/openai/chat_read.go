package openai

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type chatCodec struct{}

var (
	chatFields = wire.Fields{
		Read: "model messages tools tool_choice parallel_tool_calls response_format max_tokens max_completion_tokens stop n modalities " +
			"temperature top_p top_k seed presence_penalty frequency_penalty reasoning_effort stream stream_options",
		Refused: "logprobs logit_bias audio functions function_call web_search_options grammar json_schema " +
			"structured_outputs guided_json guided_choice guided_regex guided_grammar continue_final_message",
	}
	chatMessageFields = wire.Fields{Read: "role content refusal tool_calls tool_call_id reasoning reasoning_content reasoning_details extra_content", Refused: "audio function_call prefix"}
)

func (chatCodec) ReadPrompt(_ string, request gjson.Result) (*wire.Prompt, error) {
	p := readSettings(request)
	p.MaxTokens = cmp.Or(request.Get("max_completion_tokens").Int(), request.Get("max_tokens").Int())
	p.Stop = wire.Strings(request.Get("stop"))
	p.Effort = request.Get("reasoning_effort").Str
	p.StreamUsage = request.Get("stream_options.include_usage").Bool()
	if request.Get("n").Int() > 1 {
		return nil, wire.Refuse("`n` above 1")
	}
	if request.Get(`modalities.#(!="text")`).Exists() {
		return nil, wire.Refuse("`modalities` other than text")
	}
	for _, message := range request.Get("messages").Array() {
		if err := readChatMessage(p, message); err != nil {
			return nil, err
		}
	}
	format := request.Get("response_format")
	return p, cmp.Or(
		p.Account(request, chatFields),
		readTools(p, request.Get("tools"), "function"),
		readToolChoice(p, request.Get("tool_choice"), "function.name"),
		readFormat(p, format.Get("type").Str, format.Get("json_schema")),
	)
}

// readSettings reads those that the two endpoints spell alike.
func readSettings(request gjson.Result) *wire.Prompt {
	return &wire.Prompt{
		Temperature:      wire.Raw(request.Get("temperature")),
		TopP:             wire.Raw(request.Get("top_p")),
		TopK:             wire.Raw(request.Get("top_k")),
		Seed:             wire.Raw(request.Get("seed")),
		PresencePenalty:  wire.Raw(request.Get("presence_penalty")),
		FrequencyPenalty: wire.Raw(request.Get("frequency_penalty")),
		OneCallATurn:     request.Get("parallel_tool_calls").Type == gjson.False,
		Stream:           request.Get("stream").Bool(),
	}
}

func readChatMessage(p *wire.Prompt, message gjson.Result) error {
	parts, err := readChatContent(p, message.Get("content"))
	if err != nil {
		return err
	}
	switch role := message.Get("role").Str; role {
	case "system", "developer":
		p.Add(wire.System, parts...)
	case "tool":
		p.Add(wire.User, wire.Part{Result: &wire.ToolResult{ID: message.Get("tool_call_id").Str, Parts: parts}})
	case wire.User, wire.Assistant:
		if refusal := message.Get("refusal").Str; refusal != "" {
			parts = append(parts, wire.Part{Text: refusal})
		}
		for _, call := range message.Get("tool_calls").Array() {
			function := call.Get("function")
			if !function.IsObject() {
				return wire.Refuse("a tool call of the type %.40q", call.Get("type").Str)
			}
			parts = append(parts, wire.Part{Call: &wire.ToolCall{ID: call.Get("id").Str, Name: function.Get("name").Str, Arguments: function.Get("arguments").String()}})
		}
		p.Add(role, parts...)
	default:
		return wire.Refuse("a message with the role %.40q", role)
	}
	return p.Account(message, chatMessageFields)
}

func readChatContent(p *wire.Prompt, content gjson.Result) (parts []wire.Part, err error) {
	if !content.IsArray() {
		if content.Str == "" {
			return nil, nil
		}
		return []wire.Part{{Text: content.Str}}, nil
	}
	for _, part := range content.Array() {
		p.DropIf(wire.IsSet(part.Get("cache_control")), "cache_control")
		switch kind := part.Get("type").Str; kind {
		case "text", "refusal":
			parts = append(parts, wire.Part{Text: part.Get(kind).Str})
		case "image_url":
			dropDetail(p, part.Get("image_url.detail"))
			parts = append(parts, wire.Part{Image: wire.ImageAt(cmp.Or(part.Get("image_url.url").Str, part.Get("image_url").Str))})
		default:
			return nil, wire.Refuse("content of the type %.40q", kind)
		}
	}
	return parts, nil
}

func dropDetail(p *wire.Prompt, detail gjson.Result) {
	p.DropIf(detail.Str != "" && detail.Str != "auto", "an image's detail")
}

// readTools finds each tool's definition at a path within it, which differs between the two endpoints.
func readTools(p *wire.Prompt, tools gjson.Result, definition string) error {
	for _, tool := range tools.Array() {
		if kind := tool.Get("type").Str; kind != "function" {
			return wire.Refuse("a tool of the type %.40q", kind)
		}
		function := tool.Get(definition)
		p.Tools = append(p.Tools, wire.Tool{
			Name: function.Get("name").Str, Description: function.Get("description").Str,
			Schema: wire.Raw(function.Get("parameters")), Strict: function.Get("strict").Bool(),
		})
	}
	return nil
}

func readToolChoice(p *wire.Prompt, choice gjson.Result, name string) error {
	switch {
	case choice.Type == gjson.Null, choice.Str == "auto":
	case choice.Str == "none":
		p.Choice = wire.ChooseNone
	case choice.Str == "required", choice.Get("type").Str == "function":
		p.Choice = wire.ChooseAny
		p.Chosen = choice.Get(name).Str
	default:
		return wire.Refuse("the `tool_choice` %.80s", choice.Raw)
	}
	return nil
}

func readFormat(p *wire.Prompt, kind string, definition gjson.Result) error {
	switch kind {
	case "", "text":
	case "json_object":
		p.Format = &wire.Format{}
	case "json_schema":
		p.Format = &wire.Format{Name: definition.Get("name").Str, Schema: wire.Raw(definition.Get("schema")), Strict: definition.Get("strict").Bool()}
		p.DropIf(wire.IsSet(definition.Get("description")), "a format's description")
	default:
		return wire.Refuse("a format of the type %.40q", kind)
	}
	return nil
}

func (chatCodec) TextOf(event wire.Event) string {
	return chatText(event.Get("choices.0.delta.content"))
}
