package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

func parseChat(root gjson.Result) (Reply, error) {
	choices, model, usage := threeFields(root, "choices", "model", "usage")
	choice := choices.Get("0")
	message := choice.Get("message")
	if !message.IsObject() {
		return Reply{}, fmt.Errorf("the response has no choices[0].message: %.200s", root.Raw)
	}
	finish := choice.Get("finish_reason").Str
	if finish == "error" {
		return Reply{}, fmt.Errorf("%w: %s", ErrProvider, ErrorMessage([]byte(choice.Raw)))
	}
	content, toolCalls, refused := threeFields(message, "content", "tool_calls", "refusal")
	reply := Reply{Text: chatText(content), Served: model.Str, Usage: chatUsage(usage)}
	for _, call := range toolCalls.Array() {
		reply.ToolCalls = append(reply.ToolCalls, ToolCall{
			ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").String(),
		})
	}
	refusal := refused.Str
	if reply.Text == "" {
		reply.Text = refusal
	}
	reply.settle(finish == "length", refusal != "" || finish == "content_filter")
	return reply, nil
}

// threeFields reads an object once, where three lookups would read it three times.
func threeFields(object gjson.Result, first, second, third string) (a, b, c gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case first:
			a = value
		case second:
			b = value
		case third:
			c = value
		}
		return true
	})
	return a, b, c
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

func chatUsage(usage gjson.Result) Usage {
	return openAIUsage(usage, "prompt_tokens", "completion_tokens")
}

// openAIUsage takes cached tokens out of the input's count, which includes them.
func openAIUsage(usage gjson.Result, input, output string) Usage {
	in, out, details := threeFields(usage, input, output, input+"_details")
	u := Usage{Input: count(in), Output: count(out)}
	if u.Input != nil {
		read, written := details.Get("cached_tokens").Int(), details.Get("cache_write_tokens").Int()
		u.Input, u.CacheRead, u.CacheWrite = new(max(*u.Input-read-written, 0)), &read, &written
	}
	return u
}

// parseChatStream joins the deltas of the first choice.
func parseChatStream(chunks []gjson.Result) (Reply, error) {
	var reply Reply
	var text, refusal strings.Builder
	var calls toolDeltas
	finish := ""
	for _, chunk := range chunks {
		reply.Served = cmp.Or(reply.Served, chunk.Get("model").Str)
		for _, usage := range []gjson.Result{chunk.Get("x_groq.usage"), chunk.Get("usage")} {
			if usage.IsObject() {
				reply.Usage = chatUsage(usage)
			}
		}
		for _, choice := range chunk.Get("choices").Array() {
			if choice.Get("finish_reason").Str == "error" {
				return Reply{}, fmt.Errorf("%w: %s", ErrProvider, ErrorMessage([]byte(choice.Raw)))
			}
			if choice.Get("index").Int() != 0 {
				continue
			}
			delta := choice.Get("delta")
			text.WriteString(chatText(delta.Get("content")))
			refusal.WriteString(delta.Get("refusal").Str)
			for _, call := range delta.Get("tool_calls").Array() {
				calls.add(call)
			}
			finish = cmp.Or(choice.Get("finish_reason").Str, finish)
		}
	}
	// A gateway may close a stream in good form although its own upstream broke off.
	if finish == "" {
		return Reply{}, ErrCut
	}
	reply.Text = cmp.Or(text.String(), refusal.String())
	for _, call := range calls {
		reply.ToolCalls = append(reply.ToolCalls, ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
	}
	reply.settle(finish == "length", refusal.Len() > 0 || finish == "content_filter")
	return reply, nil
}

type toolDeltas []*toolDelta

type toolDelta struct {
	index     int64
	id, name  string
	arguments []byte
}

// add also copes with servers that give every call the same index, or none.
func (calls *toolDeltas) add(delta gjson.Result) {
	index, id, name := delta.Get("index"), delta.Get("id").Str, delta.Get("function.name").Str
	var call *toolDelta
	for _, earlier := range *calls {
		if earlier.index == index.Int() {
			call = earlier
		}
	}
	if call == nil || name != "" && call.name != "" && (id != "" && id != call.id || id == "" && !index.Exists()) {
		call = &toolDelta{index: index.Int()}
		*calls = append(*calls, call)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	call.arguments = append(call.arguments, delta.Get("function.arguments").String()...)
}
