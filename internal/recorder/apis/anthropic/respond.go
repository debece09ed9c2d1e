package anthropic

import (
	"encoding/json"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type response struct {
	streams   bool
	id, model string
	// begun says that the message has started, and hasText that its first block has.
	begun, hasText bool
}

func (codec) Respond(p *wire.Prompt, id, model string) wire.Response {
	return &response{streams: p.Stream, id: "msg_" + id, model: model}
}

func (r *response) message(content []block, reason any, usage wire.Usage) wire.Object {
	return wire.Object{
		"id": r.id, "type": "message", "role": wire.Assistant, "model": r.model,
		"content": content, "stop_reason": reason, "stop_sequence": nil, "usage": writeUsage(usage),
	}
}

func (r *response) appendEvent(out []byte, kind string, fields wire.Object) []byte {
	if !r.begun {
		r.begun = true
		out = r.appendEvent(out, "message_start", wire.Object{"message": r.message([]block{}, nil, wire.Usage{})})
	}
	fields["type"] = kind
	return wire.Event{Name: kind, Data: wire.JSON(fields)}.Append(out)
}

func (r *response) Text(added string) (out []byte) {
	if !r.hasText {
		r.hasText = true
		out = r.appendEvent(out, "content_block_start", wire.Object{"index": 0, "content_block": wire.Object{"type": "text", "text": ""}})
	}
	return r.appendEvent(out, "content_block_delta", wire.Object{"index": 0, "delta": wire.Object{"type": "text_delta", "text": added}})
}

func (r *response) End(reply wire.Reply) []byte {
	if r.streams {
		return r.endStream(reply)
	}
	content := []block{}
	if reply.Text != "" {
		content = append(content, block{Type: "text", Text: reply.Text})
	}
	for _, call := range reply.ToolCalls {
		content = append(content, writeCall(call))
	}
	return wire.JSON(r.message(content, stopReasons.Of(reply), reply.Usage))
}

func (r *response) endStream(reply wire.Reply) (out []byte) {
	index := 0
	if r.hasText {
		out = r.appendEvent(out, "content_block_stop", wire.Object{"index": index})
		index++
	}
	for _, call := range reply.ToolCalls {
		start := writeCall(call)
		start.Input = json.RawMessage("{}")
		out = r.appendEvent(out, "content_block_start", wire.Object{"index": index, "content_block": start})
		out = r.appendEvent(out, "content_block_delta", wire.Object{"index": index, "delta": wire.Object{"type": "input_json_delta", "partial_json": string(call.Input())}})
		out = r.appendEvent(out, "content_block_stop", wire.Object{"index": index})
		index++
	}
	out = r.appendEvent(out, "message_delta", wire.Object{"delta": wire.Object{"stop_reason": stopReasons.Of(reply), "stop_sequence": nil}, "usage": writeUsage(reply.Usage)})
	return r.appendEvent(out, "message_stop", wire.Object{})
}

var stopReasons = wire.Reasons{Complete: "end_turn", CallsTools: "tool_use", OutOfTokens: "max_tokens", Declined: "refusal"}

func writeUsage(u wire.Usage) wire.Object {
	return wire.Object{
		"input_tokens": wire.Tokens(u.Input), "output_tokens": wire.Tokens(u.Output),
		"cache_read_input_tokens": wire.Tokens(u.CacheRead), "cache_creation_input_tokens": wire.Tokens(u.CacheWrite),
	}
}
