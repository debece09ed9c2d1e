package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
)

var finishes = map[string]wire.Finish{
	"end_turn": wire.Complete, "stop_sequence": wire.Complete, "tool_use": wire.Complete, "pause_turn": wire.Complete, "compaction": wire.Complete,
	"max_tokens": wire.OutOfTokens, "model_context_window_exceeded": wire.OutOfTokens, "refusal": wire.Declined,
}

var extras = wire.Extras{
	Citations:   []string{"content.#(citations.0)", "delta.citation"},
	HostedTools: []string{`content.#(type%"*_tool_use")`, `[content_block].#(type%"*_tool_use")`},
}

func readMessage(root gjson.Result) (wire.Reply, error) {
	content := root.Get("content")
	if !content.IsArray() {
		return wire.Reply{}, fmt.Errorf("the response has no content list: %.200s", root.Raw)
	}
	reply := wire.Reply{ID: root.Get("id").Str, Served: root.Get("model").Str, Usage: readUsage(root.Get("usage"))}
	for _, block := range content.Array() {
		switch block.Get("type").Str {
		case "text":
			reply.Text += block.Get("text").Str
		case "tool_use":
			reply.ToolCalls = append(reply.ToolCalls, wire.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").Raw})
		case "thinking", "redacted_thinking":
			reply.Signed = json.RawMessage(content.Raw)
			reply.Signatures = append(reply.Signatures, signatureOf(block))
		}
	}
	reply.Reason = root.Get("stop_reason").Str
	reply.Finish = finishes[reply.Reason]
	return reply, nil
}

func closesMessage(event wire.Event) bool { return event.Get("type").Str == "message_stop" }

// readMessageStream builds the message that the events describe, and reads that.
func readMessageStream(events []wire.Event) (wire.Reply, error) {
	var blocks []*streamedBlock
	byIndex := map[int64]*streamedBlock{}
	usage := map[string]json.RawMessage{}
	var id, model, stop string
	for _, e := range events {
		switch index := e.Get("index").Int(); e.Get("type").Str {
		case "message_start":
			id = e.Get("message.id").Str
			model = e.Get("message.model").Str
			setFields(usage, e.Get("message.usage"))
		case "content_block_start":
			byIndex[index] = &streamedBlock{start: e.Get("content_block"), added: map[string][]byte{}}
			blocks = append(blocks, byIndex[index])
		case "content_block_delta":
			if byIndex[index] == nil {
				return wire.Reply{}, fmt.Errorf("the stream adds to a block that it never started: %.200s", e.Data)
			}
			byIndex[index].add(e.Get("delta"))
		case "message_delta":
			stop = cmp.Or(e.Get("delta.stop_reason").Str, stop)
			setFields(usage, e.Get("usage"))
		}
	}
	if stop == "" || !slices.ContainsFunc(events, closesMessage) {
		return wire.Reply{}, wire.ErrCut
	}
	content := make([]map[string]json.RawMessage, len(blocks))
	for i, block := range blocks {
		content[i] = block.fields()
	}
	message, err := json.Marshal(map[string]any{"id": id, "model": model, "content": content, "stop_reason": stop, "usage": usage})
	if err != nil {
		return wire.Reply{}, err
	}
	return readMessage(gjson.ParseBytes(message))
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

// readUsage sums the iterations where there are any, since the top level leaves compaction out.
func readUsage(usage gjson.Result) wire.Usage {
	iterations := usage.Get("iterations").Array()
	if len(iterations) == 0 {
		iterations = []gjson.Result{usage}
	}
	sum := func(field string) (total *int64) {
		for _, iteration := range iterations {
			if count := wire.Count(iteration.Get(field)); count != nil {
				total = new(wire.Tokens(total, count))
			}
		}
		return total
	}
	u := wire.Usage{Input: sum("input_tokens"), Output: sum("output_tokens")}
	if u.Input != nil {
		u.CacheRead = new(wire.Tokens(sum("cache_read_input_tokens")))
		u.CacheWrite = new(wire.Tokens(sum("cache_creation_input_tokens")))
		u.LongCacheWrite = min(wire.Tokens(sum("cache_creation.ephemeral_1h_input_tokens")), *u.CacheWrite)
	}
	return u
}

func readTokenCount(root gjson.Result) (wire.Reply, error) {
	if root.Get("input_tokens").Type != gjson.Number {
		return wire.Reply{}, fmt.Errorf("the response has no input_tokens: %.200s", root.Raw)
	}
	return wire.Reply{Usage: wire.Free()}, nil
}
