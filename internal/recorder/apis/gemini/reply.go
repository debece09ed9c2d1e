package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// finishes leaves out those, such as MALFORMED_FUNCTION_CALL and OTHER, that are neither an answer nor a refusal.
var finishes = map[string]wire.Finish{
	"STOP": wire.Complete, "MAX_TOKENS": wire.OutOfTokens, "CONTINUATION": wire.OutOfTokens,
	"SAFETY": wire.Declined, "RECITATION": wire.Declined, "LANGUAGE": wire.Declined, "BLOCKLIST": wire.Declined,
	"PROHIBITED_CONTENT": wire.Declined, "SPII": wire.Declined, "ESCALATION": wire.Declined, "MODEL_ARMOR": wire.Declined,
	"IMAGE_SAFETY": wire.Declined, "IMAGE_PROHIBITED_CONTENT": wire.Declined, "IMAGE_RECITATION": wire.Declined,
}

// errorFinishes say nothing about the model.
var errorFinishes = map[string]wire.Error{
	"MISSING_THOUGHT_SIGNATURE": {Status: http.StatusBadRequest, Message: "the request is missing a thought signature"},
	"PUP_LIMITED_DISABLED":      {Status: http.StatusPaymentRequired, Message: "the account is limited or disabled (PUP_LIMITED_DISABLED)"},
}

var extras = wire.Extras{
	Citations:   []string{"candidates.0.citationMetadata", "candidates.0.groundingMetadata"},
	Media:       []string{"candidates.0.content.parts.#(inlineData)", "candidates.0.content.parts.#(fileData)"},
	HostedTools: []string{"candidates.0.content.parts.#(executableCode)", "candidates.0.content.parts.#(toolCall)"},
}

// framing is server-sent events, but for an error, which the API sends and its SDKs expect as bare JSON.
var framing = &wire.Framing{
	ContentType: wire.StreamType,
	Length:      wire.EventLength,
	Decode: func(frame []byte) ([]byte, error) {
		if !wire.IsObject(frame) {
			return frame, nil
		}
		return wire.Event{Data: wire.JSON(json.RawMessage(frame))}.Append(nil), nil
	},
	Encode: func(event []byte) []byte { return bytes.TrimPrefix(event, []byte("event: error\ndata: ")) },
}

func closes(event wire.Event) bool {
	return event.Get(`candidates.#(finishReason%"?*")`).Exists() || event.Get("promptFeedback.blockReason").Str != ""
}

func readStream(events []wire.Event) (wire.Reply, error) {
	chunks := make([]gjson.Result, len(events))
	for i, event := range events {
		chunks[i] = gjson.ParseBytes(event.Data)
	}
	return readChunks(chunks, wire.ErrCut)
}

// readResponse reads a whole response, or a stream that came as one array.
func readResponse(root gjson.Result) (wire.Reply, error) {
	if root.IsArray() {
		return readChunks(root.Array(), wire.ErrCut)
	}
	if !root.Get("candidates").IsArray() && !root.Get("promptFeedback").Exists() && !root.Get("usageMetadata").Exists() {
		return wire.Reply{}, fmt.Errorf("the response has no candidates: %.200s", root.Raw)
	}
	return readChunks([]gjson.Result{root}, &wire.Error{Message: "the response has no finished candidate"})
}

// readChunks reads the first candidate. A stream has no mark at its end, so each must have its reason to stop.
func readChunks(chunks []gjson.Result, unfinished error) (wire.Reply, error) {
	var reply wire.Reply
	var parts []gjson.Result
	var blocked string
	reasons := map[int64]string{}
	for i, chunk := range chunks {
		if chunk.Get("error").Type != gjson.Null {
			return wire.Reply{}, errorAmongChunks(chunk, i > 0)
		}
		reply.ID = cmp.Or(chunk.Get("responseId").Str, reply.ID)
		reply.Served = cmp.Or(chunk.Get("modelVersion").Str, reply.Served)
		blocked = cmp.Or(chunk.Get("promptFeedback.blockReason").Str, blocked)
		if usage := chunk.Get("usageMetadata"); usage.Get("promptTokenCount").Type == gjson.Number {
			reply.Usage = readUsage(usage)
		}
		for _, candidate := range chunk.Get("candidates").Array() {
			index := candidate.Get("index").Int()
			reasons[index] = cmp.Or(candidate.Get("finishReason").Str, reasons[index])
			if index == 0 {
				parts = append(parts, candidate.Get("content.parts").Array()...)
			}
		}
	}
	readParts(&reply, parts)
	if blocked != "" {
		reply.Reason = blocked
		reply.Finish = wire.Declined
		return reply, nil
	}
	reply.Reason = reasons[0]
	reply.Finish = finishes[reply.Reason]
	for _, reason := range reasons {
		if reason == "" {
			return wire.Reply{}, unfinished
		}
	}
	if reply.Reason == "" {
		return wire.Reply{}, unfinished
	}
	if failure, failed := errorFinishes[reply.Reason]; failed {
		return wire.Reply{}, &failure
	}
	return reply, nil
}

// errorAmongChunks does not blame a request that the model had begun to answer.
func errorAmongChunks(chunk gjson.Result, begun bool) error {
	failure := wire.ReadError(0, []byte(chunk.Raw))
	if begun && failure.Rejects() {
		failure.Status = 0
	}
	return failure
}

func readParts(reply *wire.Reply, parts []gjson.Result) {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(spoken(part))
		if call := part.Get("functionCall"); call.IsObject() {
			reply.ToolCalls = append(reply.ToolCalls, readCall(call))
		}
		if signature := signatureOf(part); signature != "" {
			reply.Signatures = append(reply.Signatures, signature)
		}
	}
	reply.Text = text.String()
	if reply.Signatures != nil {
		reply.Signed = signedTurn(parts)
	}
}

// spoken is a part's text, unless that is the summary of a thought.
func spoken(part gjson.Result) string {
	if part.Get("thought").Bool() {
		return ""
	}
	return part.Get("text").Str
}

func readCall(call gjson.Result) wire.ToolCall {
	return wire.ToolCall{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: cmp.Or(compact(call.Get("args")), "{}")}
}

// compact is empty for null. The API indents its responses.
func compact(value gjson.Result) string {
	if value.Type == gjson.Null {
		return ""
	}
	return value.Get("@ugly").Raw
}

// readUsage takes an absent count for zero, as the API leaves those out.
func readUsage(usage gjson.Result) wire.Usage {
	count := func(field string) int64 { return wire.Tokens(wire.Count(usage.Get(field))) }
	prompt := count("promptTokenCount") + count("toolUsePromptTokenCount")
	cached := count("cachedContentTokenCount")
	visible := count("candidatesTokenCount")
	output := visible + count("thoughtsTokenCount")
	// The total decides, since gateways count thoughts among the candidates' tokens too, or nowhere else.
	if rest := count("totalTokenCount") - prompt; rest > 0 && rest >= visible {
		output = rest
	}
	return wire.Usage{Input: new(prompt - cached), CacheRead: &cached, Output: &output}
}

func readEmbeddings(root gjson.Result) (wire.Reply, error) {
	if !root.Get("embeddings").IsArray() && !root.Get("embedding").IsObject() {
		return wire.Reply{}, fmt.Errorf("the response has no embeddings: %.200s", root.Raw)
	}
	return wire.Reply{Usage: wire.Usage{Input: wire.Count(root.Get("usageMetadata.promptTokenCount")), Output: new(int64(0))}}, nil
}

func readNewCache(root gjson.Result) (wire.Reply, error) {
	if root.Get("name").Str == "" {
		return wire.Reply{}, fmt.Errorf("the response names no cache: %.200s", root.Raw)
	}
	usage := wire.Free()
	usage.CacheWrite = wire.Count(root.Get("usageMetadata.totalTokenCount"))
	return wire.Reply{Usage: usage}, nil
}

// readFree asks for no field, since a count of zero and an empty list are both left out.
func readFree(root gjson.Result) (wire.Reply, error) {
	if !root.IsObject() {
		return wire.Reply{}, fmt.Errorf("the response is not a JSON object: %.200s", root.Raw)
	}
	return wire.Reply{Usage: wire.Free()}, nil
}
