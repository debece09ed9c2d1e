package gemini

import (
	"github.com/forklab/forklab/internal/recorder/wire"
)

type response struct {
	streams, inList bool
	id, model       string
}

func (codec) Respond(p *wire.Prompt, id, model string) wire.Response {
	return &response{streams: p.Stream, inList: p.InList, id: id, model: model}
}

func (r *response) chunk(candidate wire.Object, parts []any) wire.Object {
	candidate["index"] = 0
	candidate["content"] = content{modelRole, parts}
	return wire.Object{"candidates": []wire.Object{candidate}, "modelVersion": r.model, "responseId": r.id}
}

func (r *response) Text(added string) []byte {
	return wire.Event{Data: wire.JSON(r.chunk(wire.Object{}, []any{part{Text: added}}))}.Append(nil)
}

func (r *response) End(reply wire.Reply) []byte {
	var parts []any
	if !r.streams {
		parts = appendPlain(parts, wire.Part{Text: reply.Text})
	}
	for _, call := range reply.ToolCalls {
		parts = append(parts, writeCall(call))
	}
	// The SDKs leave a reply out of a chat's history if a chunk of it has no part.
	if parts == nil {
		parts = []any{wire.Object{"text": ""}}
	}
	last := r.chunk(wire.Object{"finishReason": finishReason(reply)}, parts)
	if reply.Usage.Input != nil {
		last["usageMetadata"] = writeUsage(reply.Usage)
	}
	switch {
	case r.streams:
		return wire.Event{Data: wire.JSON(last)}.Append(nil)
	case r.inList:
		return wire.JSON([]wire.Object{last})
	}
	return wire.JSON(last)
}

func finishReason(reply wire.Reply) string {
	switch {
	case reply.Finish == wire.OutOfTokens:
		return "MAX_TOKENS"
	case reply.Finish == wire.Declined:
		return "SAFETY"
	case reply.Outcome == wire.UnknownFinish:
		return "OTHER"
	}
	return "STOP"
}

func writeUsage(u wire.Usage) wire.Object {
	prompt, output := wire.Tokens(u.Input, u.CacheRead, u.CacheWrite), wire.Tokens(u.Output)
	usage := wire.Object{"promptTokenCount": prompt, "candidatesTokenCount": output, "totalTokenCount": prompt + output}
	if cached := wire.Tokens(u.CacheRead); cached > 0 {
		usage["cachedContentTokenCount"] = cached
	}
	return usage
}
