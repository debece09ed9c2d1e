package openai

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var responsesExtras = wire.Extras{
	Citations:   inOutput("#(content.#(annotations.0))"),
	Media:       inOutput(`#(type=="image_generation_call")`),
	HostedTools: inOutput(`#(type%"*_search_call")`, `#(type=="code_interpreter_call")`, `#(type=="mcp_call")`),
}

// inOutput looks among the items of a whole response, and of the event that closes a stream.
func inOutput(queries ...string) (paths []string) {
	for _, query := range queries {
		paths = append(paths, "output."+query, "response.output."+query)
	}
	return paths
}

func readResponse(root gjson.Result) (wire.Reply, error) {
	output := root.Get("output")
	switch status := root.Get("status").Str; {
	case status == "failed" || status == "cancelled":
		return wire.Reply{}, &wire.Error{Message: "the response has the status " + status}
	case isUnfinished(root):
		return wire.Reply{}, pending(root)
	case !output.IsArray():
		return wire.Reply{}, fmt.Errorf("the response has no output list: %.200s", root.Raw)
	}
	reply := wire.Reply{ID: root.Get("id").Str, Served: root.Get("model").Str, Usage: openAIUsage(root.Get("usage"), "input_tokens", "output_tokens")}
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
			reply.ToolCalls = append(reply.ToolCalls, wire.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: arguments})
		}
	}
	signResponse(&reply, output)
	reply.Reason = cmp.Or(reason, root.Get("status").Str)
	switch status := root.Get("status").Str; {
	case refused:
		reply.Finish = wire.Declined
	case status == "incomplete":
		reply.Finish = wire.OutOfTokens
	case status == "completed" || status == "":
		reply.Finish = wire.Complete
	}
	return reply, nil
}

func closesResponse(event wire.Event) bool {
	kind := event.Get("type").Str
	return kind == "response.completed" || kind == "response.incomplete"
}

// readResponseStream reads the closing event, which repeats the whole response.
// Its reasoning may be encrypted anew, so that is taken from the items as they ended.
func readResponseStream(events []wire.Event) (wire.Reply, error) {
	var items []string
	for _, event := range events {
		if event.Get("type").Str == "response.output_item.done" && event.Get("item").IsObject() {
			items = append(items, event.Get("item").Raw)
		}
		if !closesResponse(event) {
			continue
		}
		reply, err := readResponse(event.Get("response"))
		if len(items) == int(event.Get("response.output.#").Int()) {
			signResponse(&reply, gjson.Parse("["+strings.Join(items, ",")+"]"))
		}
		return reply, err
	}
	return wire.Reply{}, wire.ErrCut
}
