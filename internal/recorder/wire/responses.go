package wire

import (
	"fmt"

	"github.com/tidwall/gjson"
)

func parseResponses(root gjson.Result) (Reply, error) {
	output := root.Get("output")
	switch status := root.Get("status").Str; {
	case status == "failed" || status == "cancelled":
		return Reply{}, fmt.Errorf("%w: the response has the status %s", ErrProvider, status)
	case status == "queued" || status == "in_progress":
		return Reply{}, fmt.Errorf("the response is still %s, and background responses cannot be recorded; leave out `background`", status)
	case !output.IsArray():
		return Reply{}, fmt.Errorf("the response has no output list: %.200s", root.Raw)
	}
	reply := Reply{Served: root.Get("model").Str, Usage: openAIUsage(root.Get("usage"), "input_tokens", "output_tokens")}
	reason := root.Get("incomplete_details.reason").Str
	refused := reason == "content_filter"
	for _, item := range output.Array() {
		switch item.Get("type").Str {
		case "message":
			for _, part := range item.Get("content").Array() {
				reply.Text += part.Get("text").Str + part.Get("refusal").Str
				refused = refused || part.Get("type").Str == "refusal"
			}
		case "function_call", "custom_tool_call":
			arguments := item.Get("arguments").Str + item.Get("input").Str
			reply.ToolCalls = append(reply.ToolCalls, ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: arguments})
		}
	}
	reply.settle(root.Get("status").Str == "incomplete", refused)
	return reply, nil
}

// parseResponsesStream reads the closing event, which repeats the whole response.
func parseResponsesStream(events []gjson.Result) (Reply, error) {
	if len(events) > 0 {
		if last := events[len(events)-1]; last.Get("type").Str == "response.completed" || last.Get("type").Str == "response.incomplete" {
			return parseResponses(last.Get("response"))
		}
	}
	return Reply{}, ErrCut
}

func parseEmbeddings(root gjson.Result) (Reply, error) {
	if !root.Get("data.0.embedding").Exists() {
		return Reply{}, fmt.Errorf("the response has no data[0].embedding: %.200s", root.Raw)
	}
	reply := Reply{Outcome: OK, Served: root.Get("model").Str, Usage: chatUsage(root.Get("usage"))}
	if reply.Usage.Input != nil {
		reply.Usage.Output = new(int64(0))
	}
	return reply, nil
}
