package wire

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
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

func messagesUsage(usage gjson.Result) Usage {
	u := Usage{Input: count(usage.Get("input_tokens")), Output: count(usage.Get("output_tokens"))}
	if u.Input != nil {
		u.CacheRead, u.CacheWrite = new(usage.Get("cache_read_input_tokens").Int()), new(usage.Get("cache_creation_input_tokens").Int())
	}
	return u
}
