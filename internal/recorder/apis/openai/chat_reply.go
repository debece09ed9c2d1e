package openai

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// finishes has the reasons of OpenAI, and of the servers that copy its API.
var finishes = map[string]wire.Finish{
	"stop": wire.Complete, "tool_calls": wire.Complete, "function_call": wire.Complete, "tool_call": wire.Complete, "tool_use": wire.Complete,
	"eos": wire.Complete, "eos_token": wire.Complete, "stop_sequence": wire.Complete, "end_turn": wire.Complete,
	"length": wire.OutOfTokens, "content_filter": wire.Declined,
	"abort": wire.Aborted, "insufficient_system_resource": wire.Aborted, "network_error": wire.Aborted,
}

var chatExtras = wire.Extras{
	Citations: []string{"choices.0.message.annotations", "choices.0.delta.annotations", "citations"},
	Media:     []string{"choices.0.message.images", "choices.0.delta.images", "choices.0.message.audio", "choices.0.delta.audio"},
}

func readChat(root gjson.Result) (wire.Reply, error) {
	choices, model, usage := threeFields(root, "choices", "model", "usage")
	choice := choices.Get("0")
	message, reason, failure := threeFields(choice, "message", "finish_reason", "error")
	if reason.Str == "error" || failure.Type != gjson.Null && !message.IsObject() {
		return wire.Reply{}, wire.ReadError(0, []byte(choice.Raw))
	}
	if !message.IsObject() {
		return wire.Reply{}, fmt.Errorf("the response has no choices[0].message: %.200s", root.Raw)
	}
	content, toolCalls, refusal := threeFields(message, "content", "tool_calls", "refusal")
	reply := wire.Reply{Text: chatText(content), ID: root.Get("id").Str, Served: model.Str, Usage: chatUsage(usage)}
	var signatures []gjson.Result
	for _, call := range toolCalls.Array() {
		reply.ToolCalls = append(reply.ToolCalls, wire.ToolCall{
			ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").String(),
		})
		signatures = append(signatures, call.Get("extra_content"))
	}
	settleChat(&reply, reason.Str, refusal.Str, failure)
	if toolCalls.IsArray() {
		signChat(&reply, reasoning{text: message.Get("reasoning_content").Str, extra: message.Get("extra_content"), ofCalls: signatures})
	}
	return reply, nil
}

func settleChat(reply *wire.Reply, reason, refusal string, failure gjson.Result) {
	reply.Text = cmp.Or(reply.Text, refusal)
	reply.Reason = reason
	reply.Finish = finishes[strings.ToLower(reason)]
	switch {
	case failure.Type != gjson.Null:
		reply.Finish = wire.Aborted
		reply.Reported = wire.ReadError(0, []byte(`{"error":`+failure.Raw+`}`))
	case refusal != "":
		reply.Finish = wire.Declined
	}
}

// reasoning is what DeepSeek and Gemini need to see again in a turn that called tools.
type reasoning struct {
	text    string
	extra   gjson.Result
	ofCalls []gjson.Result
}

func signChat(reply *wire.Reply, r reasoning) {
	turn := chatMessage{Role: wire.Assistant, Content: reply.Text, Reasoning: r.text, Extra: wire.Raw(r.extra)}
	for i, call := range reply.ToolCalls {
		written := writeChatCall(call)
		written.Extra = wire.Raw(r.ofCalls[i])
		turn.ToolCalls = append(turn.ToolCalls, written)
	}
	for _, extra := range append(r.ofCalls, r.extra) {
		if signature := extra.Get(signaturePath).Str; signature != "" {
			reply.Signatures = append(reply.Signatures, signature)
		}
	}
	// Reasoning in the clear stands for its own signature, so that it too stays with its model.
	if r.text != "" {
		reply.Signatures = append(reply.Signatures, r.text)
	}
	if len(reply.ToolCalls) > 0 && reply.Signatures != nil {
		reply.Signed = wire.JSON(turn)
	}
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

func chatUsage(usage gjson.Result) wire.Usage {
	return openAIUsage(usage, "prompt_tokens", "completion_tokens")
}

// openAIUsage takes cached tokens out of the input's count, which includes them.
func openAIUsage(usage gjson.Result, input, output string) wire.Usage {
	in, out, details := threeFields(usage, input, output, input+"_details")
	u := wire.Usage{Input: wire.Count(in), Output: wire.Count(out)}
	if u.Input == nil || *u.Input < 0 {
		return u
	}
	// Some servers leave reasoning out of the output's count, and bill it all the same.
	if total := wire.Count(usage.Get("total_tokens")); total != nil && wire.Tokens(u.Output) >= 0 && *total > wire.Tokens(u.Input, u.Output) {
		u.Output = new(*total - *u.Input)
	}
	u.CacheRead = new(wire.Tokens(wire.Count(details.Get("cached_tokens"))))
	u.CacheWrite = new(wire.Tokens(wire.Count(details.Get("cache_write_tokens"))))
	u.Input = new(max(*u.Input-*u.CacheRead-*u.CacheWrite, 0))
	return u
}

// readChatStream joins the deltas of the first choice.
func readChatStream(events []wire.Event) (wire.Reply, error) {
	var reply wire.Reply
	var text, refusal, thought strings.Builder
	var calls toolDeltas
	var failure, extra gjson.Result
	reason := ""
	for _, event := range events {
		chunk := gjson.ParseBytes(event.Data)
		reply.ID = cmp.Or(reply.ID, chunk.Get("id").Str)
		reply.Served = cmp.Or(reply.Served, chunk.Get("model").Str)
		for _, usage := range []gjson.Result{chunk.Get("x_groq.usage"), chunk.Get("usage")} {
			if usage.IsObject() {
				reply.Usage = chatUsage(usage)
			}
		}
		for _, choice := range chunk.Get("choices").Array() {
			delta, finish, reported := threeFields(choice, "delta", "finish_reason", "error")
			if finish.Str == "error" {
				return wire.Reply{}, wire.ReadError(0, []byte(choice.Raw))
			}
			if choice.Get("index").Int() != 0 {
				continue
			}
			text.WriteString(chatText(delta.Get("content")))
			refusal.WriteString(delta.Get("refusal").Str)
			thought.WriteString(delta.Get("reasoning_content").Str)
			for _, call := range delta.Get("tool_calls").Array() {
				calls.add(call)
			}
			reason = cmp.Or(finish.Str, reason)
			failure = later(failure, reported)
			extra = later(extra, delta.Get("extra_content"))
		}
	}
	// A gateway may close a stream in good form although its own upstream broke off.
	if reason == "" && failure.Type == gjson.Null {
		return wire.Reply{}, wire.ErrCut
	}
	reply.Text = text.String()
	signed := reasoning{text: thought.String(), extra: extra}
	for _, call := range calls {
		reply.ToolCalls = append(reply.ToolCalls, wire.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
		signed.ofCalls = append(signed.ofCalls, call.extra)
	}
	settleChat(&reply, reason, refusal.String(), failure)
	signChat(&reply, signed)
	return reply, nil
}

func later(old, now gjson.Result) gjson.Result {
	if now.Type == gjson.Null {
		return old
	}
	return now
}

type toolDeltas []*toolDelta

type toolDelta struct {
	index     int64
	id, name  string
	arguments []byte
	extra     gjson.Result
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
	call.id = cmp.Or(call.id, id)
	call.name = cmp.Or(call.name, name)
	call.extra = later(call.extra, delta.Get("extra_content"))
	call.arguments = append(call.arguments, delta.Get("function.arguments").String()...)
}
