package wire

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
)

func parseMessages(root gjson.Result) (Reply, error) {
	content := root.Get("content")
	if !content.IsArray() {
		return Reply{}, fmt.Errorf("the response has no content list: %.200s", root.Raw)
	}
	reply := Reply{Served: root.Get("model").Str, Usage: messagesUsage(root.Get("usage"))}
	for _, block := range content.Array() {
		switch block.Get("type").Str {
		case "text":
			reply.Text += block.Get("text").Str
		case "tool_use":
			reply.ToolCalls = append(reply.ToolCalls, ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").Raw})
		case "thinking", "redacted_thinking":
			reply.Signed = json.RawMessage(content.Raw)
		}
	}
	stop := root.Get("stop_reason").Str
	reply.settle(stop == "max_tokens" || stop == "model_context_window_exceeded", stop == "refusal")
	return reply, nil
}

// parseMessagesStream builds the message that the events describe, and reads that.
func parseMessagesStream(events []gjson.Result) (Reply, error) {
	var blocks []*streamedBlock
	byIndex := map[int64]*streamedBlock{}
	usage := map[string]json.RawMessage{}
	var model, stop string
	for _, e := range events {
		switch index := e.Get("index").Int(); e.Get("type").Str {
		case "message_start":
			model = e.Get("message.model").Str
			setFields(usage, e.Get("message.usage"))
		case "content_block_start":
			byIndex[index] = &streamedBlock{start: e.Get("content_block"), added: map[string][]byte{}}
			blocks = append(blocks, byIndex[index])
		case "content_block_delta":
			if byIndex[index] == nil {
				return Reply{}, fmt.Errorf("the stream adds to a block that it never started: %.200s", e.Raw)
			}
			byIndex[index].add(e.Get("delta"))
		case "message_delta":
			stop = cmp.Or(e.Get("delta.stop_reason").Str, stop)
			setFields(usage, e.Get("usage"))
		}
	}
	if stop == "" || events[len(events)-1].Get("type").Str != "message_stop" {
		return Reply{}, ErrCut
	}
	content := make([]map[string]json.RawMessage, len(blocks))
	for i, block := range blocks {
		content[i] = block.fields()
	}
	message, err := json.Marshal(map[string]any{"model": model, "content": content, "stop_reason": stop, "usage": usage})
	if err != nil {
		return Reply{}, err
	}
	return parseMessages(gjson.ParseBytes(message))
}

func setFields(fields map[string]json.RawMessage, object gjson.Result) {
	for key, value := range object.Map() {
		if value.Type != gjson.Null {
			fields[key] = json.RawMessage(value.Raw)
		}
	}
}

type streamedBlock struct {
	start gjson.Result
	added map[string][]byte
}

func (b *streamedBlock) add(delta gjson.Result) {
	for _, field := range [...]string{"text", "thinking", "signature", "partial_json"} {
		if piece := delta.Get(field).Str; piece != "" {
			b.added[field] = append(b.added[field], piece...)
		}
	}
}

func (b *streamedBlock) fields() map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	setFields(fields, b.start)
	for field, text := range b.added {
		switch {
		case field != "partial_json":
			fields[field] = canon.AppendString(nil, b.start.Get(field).Str+string(text))
		case json.Valid(text):
			fields["input"] = text
		default:
			// The token limit fell inside the arguments.
			fields["input"] = canon.AppendString(nil, string(text))
		}
	}
	return fields
}

func messagesUsage(usage gjson.Result) Usage {
	u := Usage{Input: count(usage.Get("input_tokens")), Output: count(usage.Get("output_tokens"))}
	if u.Input != nil {
		u.CacheRead, u.CacheWrite = new(usage.Get("cache_read_input_tokens").Int()), new(usage.Get("cache_creation_input_tokens").Int())
	}
	return u
}
