package wire

import (
	"fmt"

	"github.com/tidwall/gjson"
)

func parseChat(root gjson.Result) (Reply, error) {
	choice := root.Get("choices.0")
	message := choice.Get("message")
	if !message.IsObject() {
		return Reply{}, fmt.Errorf("the response has no choices[0].message: %.200s", root.Raw)
	}
	finish := choice.Get("finish_reason").Str
	if finish == "error" {
		return Reply{}, fmt.Errorf("%w: %s", ErrProvider, ErrorMessage([]byte(choice.Raw)))
	}
	reply := Reply{Text: chatText(message.Get("content")), Served: root.Get("model").Str, Usage: chatUsage(root.Get("usage"))}
	for _, call := range message.Get("tool_calls").Array() {
		reply.ToolCalls = append(reply.ToolCalls, ToolCall{
			ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").String(),
		})
	}
	refusal := message.Get("refusal").Str
	if reply.Text == "" {
		reply.Text = refusal
	}
	reply.settle(finish == "length", refusal != "" || finish == "content_filter")
	return reply, nil
}

// chatText also reads content given as a list of parts, as some compatible servers send it.
func chatText(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	text := ""
	for _, part := range content.Array() {
		if part.Get("type").Str == "text" {
			text += part.Get("text").Str
		}
	}
	return text
}

// chatUsage takes cached tokens out of the prompt's count, which includes them.
func chatUsage(usage gjson.Result) Usage {
	u := Usage{Input: count(usage.Get("prompt_tokens")), Output: count(usage.Get("completion_tokens"))}
	if u.Input != nil {
		details := usage.Get("prompt_tokens_details")
		read, written := details.Get("cached_tokens").Int(), details.Get("cache_write_tokens").Int()
		u.Input, u.CacheRead, u.CacheWrite = new(max(*u.Input-read-written, 0)), &read, &written
	}
	return u
}
