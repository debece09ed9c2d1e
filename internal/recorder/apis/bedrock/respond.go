package bedrock

import "github.com/forklab/forklab/internal/recorder/wire"

type response struct {
	streams bool
	// begun says that the message has started, and hasText that its first block has.
	begun, hasText bool
}

// Respond needs no id and no model, since the API's replies name neither.
func (codec) Respond(p *wire.Prompt, _, _ string) wire.Response { return &response{streams: p.Stream} }

func (r *response) appendEvent(out []byte, name string, fields wire.Object) []byte {
	if !r.begun {
		r.begun = true
		out = r.appendEvent(out, "messageStart", wire.Object{"role": wire.Assistant})
	}
	return wire.Event{Name: name, Data: wire.JSON(fields)}.Append(out)
}

func (r *response) Text(added string) []byte {
	r.hasText = true
	return r.appendEvent(nil, "contentBlockDelta", wire.Object{"contentBlockIndex": 0, "delta": wire.Object{"text": added}})
}

func (r *response) End(reply wire.Reply) []byte {
	if r.streams {
		return r.endStream(reply)
	}
	content := []block{}
	if reply.Text != "" {
		content = append(content, block{Text: reply.Text})
	}
	for _, call := range reply.ToolCalls {
		content = append(content, writeCall(call))
	}
	body := writeMetadata(reply.Usage)
	body["output"] = wire.Object{"message": wire.Object{"role": wire.Assistant, "content": content}}
	body["stopReason"] = stopReasons.Of(reply)
	return wire.JSON(body)
}

func (r *response) endStream(reply wire.Reply) (out []byte) {
	index := 0
	if r.hasText {
		out = r.appendEvent(out, "contentBlockStop", wire.Object{"contentBlockIndex": index})
		index++
	}
	for _, call := range reply.ToolCalls {
		start := wire.Object{"toolUse": wire.Object{"toolUseId": call.ID, "name": call.Name}}
		delta := wire.Object{"toolUse": wire.Object{"input": string(call.Input())}}
		out = r.appendEvent(out, "contentBlockStart", wire.Object{"contentBlockIndex": index, "start": start})
		out = r.appendEvent(out, "contentBlockDelta", wire.Object{"contentBlockIndex": index, "delta": delta})
		out = r.appendEvent(out, "contentBlockStop", wire.Object{"contentBlockIndex": index})
		index++
	}
	out = r.appendEvent(out, "messageStop", wire.Object{"stopReason": stopReasons.Of(reply)})
	return r.appendEvent(out, "metadata", writeMetadata(reply.Usage))
}

var stopReasons = wire.Reasons{Complete: "end_turn", CallsTools: "tool_use", OutOfTokens: "max_tokens", Declined: "content_filtered"}

// writeMetadata gives no latency, so that equal replies are equal bytes.
func writeMetadata(u wire.Usage) wire.Object {
	usage := wire.Object{
		"inputTokens": wire.Tokens(u.Input), "outputTokens": wire.Tokens(u.Output),
		"cacheReadInputTokens": wire.Tokens(u.CacheRead), "cacheWriteInputTokens": wire.Tokens(u.CacheWrite),
		"totalTokens": wire.Tokens(u.Input, u.Output, u.CacheRead, u.CacheWrite),
	}
	return wire.Object{"usage": usage, "metrics": wire.Object{"latencyMs": 0}}
}
