package openai

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type responsesCodec struct{}

var responsesFields = wire.Fields{
	Read: "model instructions input tools tool_choice parallel_tool_calls text reasoning include max_output_tokens " +
		"temperature top_p top_k seed presence_penalty frequency_penalty truncation top_logprobs stream stream_options",
	Refused: "previous_response_id conversation background prompt context_management",
}

// toolSearch is the tool with which a model asks its client for more tools.
const toolSearch = "tool_search"

// freeTextSchema stands for the input of a custom tool, since other APIs have only functions.
const freeTextSchema = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}`

func (responsesCodec) ReadPrompt(_ string, request gjson.Result) (*wire.Prompt, error) {
	p := readSettings(request)
	p.System = request.Get("instructions").Str
	p.MaxTokens = request.Get("max_output_tokens").Int()
	p.Effort = request.Get("reasoning.effort").Str
	if request.Get("top_logprobs").Int() > 0 || request.Get(`include.#(=="message.output_text.logprobs")`).Exists() {
		return nil, wire.Refuse("`logprobs`")
	}
	p.DropIf(request.Get("truncation").Str == "auto", "truncation")
	format := request.Get("text.format")
	return p, cmp.Or(
		p.Account(request, responsesFields),
		p.Account(request.Get("text"), wire.Fields{Read: "format"}),
		p.Account(request.Get("reasoning"), wire.Fields{Read: "effort"}),
		readResponsesTools(p, request.Get("tools"), ""),
		readInput(p, request.Get("input")),
		readResponsesChoice(p, request.Get("tool_choice")),
		readFormat(p, format.Get("type").Str, format),
	)
}

func readInput(p *wire.Prompt, input gjson.Result) error {
	if input.Type == gjson.String {
		p.Add(wire.User, wire.Part{Text: input.Str})
		return nil
	}
	for _, item := range input.Array() {
		if err := readItem(p, item); err != nil {
			return err
		}
	}
	return nil
}

// itemType supplies the type that a message and a reference may leave out.
func itemType(item gjson.Result) string {
	if item.Get("role").Exists() {
		return cmp.Or(item.Get("type").Str, "message")
	}
	return cmp.Or(item.Get("type").Str, "item_reference")
}

func readItem(p *wire.Prompt, item gjson.Result) error {
	call := wire.ToolCall{ID: item.Get("call_id").Str, Name: qualified(item.Get("namespace").Str, item.Get("name").Str)}
	switch kind := itemType(item); kind {
	case "reasoning":
	case "message":
		return readMessage(p, item)
	case "function_call":
		call.Arguments = item.Get("arguments").String()
		addToAssistant(p, wire.Part{Call: &call})
	case "custom_tool_call":
		call.Arguments = string(wire.JSON(wire.Object{"input": item.Get("input").Str}))
		addToAssistant(p, wire.Part{Call: &call})
	case "function_call_output", "custom_tool_call_output":
		parts, err := readResponsesContent(p, item.Get("output"))
		p.Add(wire.User, wire.Part{Result: &wire.ToolResult{ID: call.ID, Parts: parts}})
		return err
	case searchCall.itemType:
		call.Name = toolSearch
		call.Arguments = item.Get("arguments").String()
		addToAssistant(p, wire.Part{Call: &call})
	case "tool_search_output":
		p.Add(wire.User, wire.Part{Result: &wire.ToolResult{ID: call.ID, Parts: []wire.Part{{Text: item.Get("tools").Raw}}}})
		return readResponsesTools(p, item.Get("tools"), "")
	case "additional_tools":
		return readResponsesTools(p, item.Get("tools"), "")
	case "item_reference":
		return wire.Refuse("an `item_reference` (a client sends none with `store: false`)")
	default:
		return wire.Refuse("an input item of the type %.40q", kind)
	}
	return nil
}

func readMessage(p *wire.Prompt, message gjson.Result) error {
	parts, err := readResponsesContent(p, message.Get("content"))
	switch role := message.Get("role").Str; role {
	case "system", "developer":
		p.Add(wire.System, parts...)
	case wire.User:
		p.Add(wire.User, parts...)
	case wire.Assistant:
		addToAssistant(p, parts...)
	default:
		return wire.Refuse("a message with the role %.40q", role)
	}
	return err
}

// addToAssistant joins the items of one reply, which other APIs have as one turn.
func addToAssistant(p *wire.Prompt, parts ...wire.Part) {
	if last := len(p.Turns) - 1; last >= 0 && p.Turns[last].Role == wire.Assistant {
		p.Turns[last].Parts = append(p.Turns[last].Parts, parts...)
		return
	}
	p.Add(wire.Assistant, parts...)
}

func readResponsesContent(p *wire.Prompt, content gjson.Result) (parts []wire.Part, err error) {
	if !content.IsArray() {
		if content.String() == "" {
			return nil, nil
		}
		return []wire.Part{{Text: content.String()}}, nil
	}
	for _, part := range content.Array() {
		p.DropIf(wire.IsSet(part.Get("annotations")), "citations")
		switch kind := part.Get("type").Str; kind {
		case "input_text", "output_text", "text", "refusal":
			parts = append(parts, wire.Part{Text: cmp.Or(part.Get("text").Str, part.Get("refusal").Str)})
		case "input_image":
			if part.Get("image_url").Str == "" {
				return nil, wire.Refuse("an image given by `file_id`")
			}
			dropDetail(p, part.Get("detail"))
			parts = append(parts, wire.Part{Image: wire.ImageAt(part.Get("image_url").Str)})
		default:
			return nil, wire.Refuse("content of the type %.40q", kind)
		}
	}
	return parts, nil
}

// qualified is a tool's name for an API that has no namespaces.
func qualified(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "__" + name
}

func readResponsesTools(p *wire.Prompt, tools gjson.Result, namespace string) error {
	for _, given := range tools.Array() {
		tool := wire.Tool{Name: qualified(namespace, given.Get("name").Str), Description: given.Get("description").Str, Namespace: namespace}
		// A search may find a tool that is on offer already.
		if given.Get("type").Str != "namespace" && slices.ContainsFunc(p.Tools, func(other wire.Tool) bool { return other.Name == tool.Name }) {
			continue
		}
		p.DropIf(given.Get("defer_loading").Bool(), "defer_loading")
		switch kind := given.Get("type").Str; kind {
		case "function":
			tool.Schema = wire.Raw(given.Get("parameters"))
			tool.Strict = given.Get("strict").Bool()
			p.Tools = append(p.Tools, tool)
		case "custom":
			tool.Schema = json.RawMessage(freeTextSchema)
			tool.Kind = kind
			if grammar := given.Get("format.definition").Str; grammar != "" {
				tool.Description += "\n\n`input` must follow this grammar:\n" + grammar
				p.Drop("the enforcing of a tool's grammar")
			}
			p.Tools = append(p.Tools, tool)
		case toolSearch:
			if given.Get("execution").Str != "client" {
				return wire.Refuse("a tool of the type %q that the server runs", kind)
			}
			p.Tools = append(p.Tools, wire.Tool{Name: kind, Kind: kind, Description: tool.Description, Schema: wire.Raw(given.Get("parameters"))})
		case "namespace":
			p.DropIf(tool.Description != "", "a namespace's description")
			if err := readResponsesTools(p, given.Get("tools"), tool.Name); err != nil {
				return err
			}
		default:
			return wire.Refuse("a tool of the type %.40q", kind)
		}
	}
	return nil
}

func readResponsesChoice(p *wire.Prompt, choice gjson.Result) error {
	if choice.Get("type").Str != "custom" {
		return readToolChoice(p, choice, "name")
	}
	p.Choice = wire.ChooseAny
	p.Chosen = choice.Get("name").Str
	return nil
}

func (responsesCodec) TextOf(event wire.Event) string {
	if kind := event.Get("type").Str; kind != "response.output_text.delta" && kind != "response.refusal.delta" {
		return ""
	}
	return event.Get("delta").Str
}
