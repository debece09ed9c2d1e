package openai

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// responseWriter puts a reply's text in one message, and its calls after that.
type responseWriter struct {
	prompt    *wire.Prompt
	id, model string
	// sequence counts the events so far, and unsent has those that the caller has yet to take.
	sequence int
	unsent   []byte
	// inMessage says that the events which open the message have been written.
	inMessage bool
}

func (responsesCodec) Respond(p *wire.Prompt, id, model string) wire.Response {
	return &responseWriter{prompt: p, id: id, model: model}
}

func (w *responseWriter) Text(added string) []byte {
	w.begin()
	w.openMessage()
	w.emit("output_text.delta", w.inText(wire.Object{"delta": added, "logprobs": []any{}}))
	return w.take()
}

func (w *responseWriter) End(reply wire.Reply) []byte {
	status, details := responseStatus(reply)
	w.begin()
	output := []wire.Object{}
	if reply.Text != "" || len(reply.ToolCalls) == 0 {
		output = append(output, w.closeMessage(reply.Text, status))
	}
	for _, call := range reply.ToolCalls {
		output = append(output, w.writeCall(call, len(output), status))
	}
	response := w.envelope(status, output)
	response["incomplete_details"] = details
	response["usage"] = writeResponsesUsage(reply.Usage)
	if !w.prompt.Stream {
		return wire.JSON(response)
	}
	w.emit(status, wire.Object{"response": response})
	return w.take()
}

func responseStatus(reply wire.Reply) (status string, details wire.Object) {
	switch reply.Finish {
	case wire.OutOfTokens:
		return "incomplete", wire.Object{"reason": "max_output_tokens"}
	case wire.Declined:
		return "incomplete", wire.Object{"reason": "content_filter"}
	default:
		return "completed", nil
	}
}

// envelope leaves the tools and instructions out, which a recording would otherwise hold once more for every answer.
func (w *responseWriter) envelope(status string, output []wire.Object) wire.Object {
	return wire.Object{
		"id": "resp_" + w.id, "object": "response", "created_at": 0, "model": w.model, "status": status, "output": output,
		"error": nil, "incomplete_details": nil, "usage": nil, "instructions": nil, "metadata": wire.Object{}, "store": false,
		"tools": []any{}, "tool_choice": cmp.Or[any](offerOf(w.prompt).ToolChoice, "auto"), "parallel_tool_calls": !w.prompt.OneCallATurn,
		"text": wire.Object{"format": writeTextFormat(w.prompt.Format)}, "temperature": w.prompt.Temperature, "top_p": w.prompt.TopP,
	}
}

func (w *responseWriter) emit(kind string, fields wire.Object) {
	if !w.prompt.Stream {
		return
	}
	name := "response." + kind
	fields["type"] = name
	fields["sequence_number"] = w.sequence
	w.sequence++
	w.unsent = wire.Event{Name: name, Data: wire.JSON(fields)}.Append(w.unsent)
}

func (w *responseWriter) take() []byte {
	events := w.unsent
	w.unsent = nil
	return events
}

func (w *responseWriter) begin() {
	if w.sequence > 0 {
		return
	}
	response := w.envelope("in_progress", []wire.Object{})
	w.emit("created", wire.Object{"response": response})
	w.emit("in_progress", wire.Object{"response": response})
}

func (w *responseWriter) message(status string, content ...wire.Object) wire.Object {
	return wire.Object{"id": "msg_" + w.id, "type": "message", "role": wire.Assistant, "status": status, "content": append([]wire.Object{}, content...)}
}

func textPart(text string) wire.Object {
	return wire.Object{"type": "output_text", "text": text, "annotations": []any{}, "logprobs": []any{}}
}

// inText adds to an event the place of the message's text.
func (w *responseWriter) inText(fields wire.Object) wire.Object {
	fields["item_id"] = "msg_" + w.id
	fields["output_index"] = 0
	fields["content_index"] = 0
	return fields
}

func (w *responseWriter) openMessage() {
	if w.inMessage {
		return
	}
	w.inMessage = true
	w.emit("output_item.added", wire.Object{"output_index": 0, "item": w.message("in_progress")})
	w.emit("content_part.added", w.inText(wire.Object{"part": textPart("")}))
}

func (w *responseWriter) closeMessage(text, status string) wire.Object {
	message := w.message(status, textPart(text))
	w.openMessage()
	w.emit("output_text.done", w.inText(wire.Object{"text": text, "logprobs": []any{}}))
	w.emit("content_part.done", w.inText(wire.Object{"part": textPart(text)}))
	w.emit("output_item.done", wire.Object{"output_index": 0, "item": message})
	return message
}

// A callForm is how one kind of tool call is spelt.
type callForm struct{ itemType, idPrefix, field, events string }

var (
	functionCall = callForm{"function_call", "fc_", "arguments", "function_call_arguments"}
	customCall   = callForm{"custom_tool_call", "ctc_", "input", "custom_tool_call_input"}
	searchCall   = callForm{"tool_search_call", "tsc_", "arguments", ""}
)

func (w *responseWriter) toolNamed(name string) wire.Tool {
	if i := slices.IndexFunc(w.prompt.Tools, func(tool wire.Tool) bool { return tool.Name == name }); i >= 0 {
		return w.prompt.Tools[i]
	}
	return wire.Tool{}
}

func (w *responseWriter) writeCall(call wire.ToolCall, index int, status string) wire.Object {
	tool := w.toolNamed(call.Name)
	if tool.Kind == toolSearch {
		return w.writeSearch(call, index, status)
	}
	form, written := functionCall, cmp.Or(call.Arguments, "{}")
	if tool.Kind == "custom" {
		form = customCall
		if input := gjson.GetBytes(call.Input(), "input"); input.Exists() {
			written = input.String()
		}
	}
	id := w.itemID(form, index)
	name := strings.TrimPrefix(call.Name, qualified(tool.Namespace, ""))
	opened := wire.Object{"id": id, "type": form.itemType, "call_id": call.ID, "name": name, form.field: "", "status": "in_progress"}
	if tool.Namespace != "" {
		opened["namespace"] = tool.Namespace
	}
	item := maps.Clone(opened)
	item[form.field] = written
	item["status"] = status
	w.emit("output_item.added", wire.Object{"output_index": index, "item": opened})
	w.emit(form.events+".delta", wire.Object{"output_index": index, "item_id": id, "delta": written})
	w.emit(form.events+".done", wire.Object{"output_index": index, "item_id": id, "name": name, form.field: written})
	w.emit("output_item.done", wire.Object{"output_index": index, "item": item})
	return item
}

func (w *responseWriter) itemID(form callForm, index int) string {
	return form.idPrefix + w.id + "_" + strconv.Itoa(index)
}

func (w *responseWriter) writeSearch(call wire.ToolCall, index int, status string) wire.Object {
	item := wire.Object{
		"id": w.itemID(searchCall, index), "type": searchCall.itemType, "call_id": call.ID,
		"execution": "client", searchCall.field: call.Input(), "status": status,
	}
	w.emit("output_item.added", wire.Object{"output_index": index, "item": item})
	w.emit("output_item.done", wire.Object{"output_index": index, "item": item})
	return item
}

func writeResponsesUsage(u wire.Usage) wire.Object {
	input, output := wire.Tokens(u.Input, u.CacheRead, u.CacheWrite), wire.Tokens(u.Output)
	return wire.Object{
		"input_tokens": input, "output_tokens": output, "total_tokens": input + output,
		"input_tokens_details":  wire.Object{"cached_tokens": wire.Tokens(u.CacheRead), "cache_write_tokens": wire.Tokens(u.CacheWrite)},
		"output_tokens_details": wire.Object{"reasoning_tokens": 0},
	}
}
