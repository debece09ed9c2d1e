package openai

import "github.com/forklab/forklab/internal/recorder/wire"

type chatResponse struct {
	prompt    *wire.Prompt
	id, model string
	begun     bool
}

func (chatCodec) Respond(p *wire.Prompt, id, model string) wire.Response {
	return &chatResponse{prompt: p, id: "chatcmpl-" + id, model: model}
}

func (r *chatResponse) envelope(kind string, choices ...wire.Object) wire.Object {
	return wire.Object{"id": r.id, "object": kind, "created": 0, "model": r.model, "choices": append([]wire.Object{}, choices...)}
}

func (r *chatResponse) appendChunk(out []byte, delta wire.Object, reason any) []byte {
	if !r.begun {
		r.begun = true
		delta["role"] = wire.Assistant
	}
	chunk := r.envelope("chat.completion.chunk", wire.Object{"index": 0, "delta": delta, "finish_reason": reason})
	return wire.Event{Data: wire.JSON(chunk)}.Append(out)
}

func (r *chatResponse) Text(added string) []byte {
	return r.appendChunk(nil, wire.Object{"content": added}, nil)
}

func (r *chatResponse) End(reply wire.Reply) []byte {
	if r.prompt.Stream {
		return r.endStream(reply)
	}
	message := chatMessage{Role: wire.Assistant}
	if reply.Text != "" || len(reply.ToolCalls) == 0 {
		message.Content = reply.Text
	}
	for _, call := range reply.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, writeChatCall(call))
	}
	body := r.envelope("chat.completion", wire.Object{"index": 0, "message": message, "finish_reason": chatReasons.Of(reply)})
	body["usage"] = writeChatUsage(reply.Usage)
	return wire.JSON(body)
}

func (r *chatResponse) endStream(reply wire.Reply) (out []byte) {
	for i, call := range reply.ToolCalls {
		delta := writeChatCall(call)
		delta.Index = &i
		out = r.appendChunk(out, wire.Object{"tool_calls": []chatToolCall{delta}}, nil)
	}
	out = r.appendChunk(out, wire.Object{}, chatReasons.Of(reply))
	if r.prompt.StreamUsage {
		chunk := r.envelope("chat.completion.chunk")
		chunk["usage"] = writeChatUsage(reply.Usage)
		out = wire.Event{Data: wire.JSON(chunk)}.Append(out)
	}
	return wire.Event{Data: []byte("[DONE]")}.Append(out)
}

var chatReasons = wire.Reasons{Complete: "stop", CallsTools: "tool_calls", OutOfTokens: "length", Declined: "content_filter"}

func writeChatUsage(u wire.Usage) wire.Object {
	input, output := wire.Tokens(u.Input, u.CacheRead, u.CacheWrite), wire.Tokens(u.Output)
	return wire.Object{
		"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
		"prompt_tokens_details": wire.Object{"cached_tokens": wire.Tokens(u.CacheRead), "cache_write_tokens": wire.Tokens(u.CacheWrite)},
	}
}
