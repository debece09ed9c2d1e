package bedrock

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var finishes = map[string]wire.Finish{
	"end_turn": wire.Complete, "stop_sequence": wire.Complete, "tool_use": wire.Complete,
	"max_tokens": wire.OutOfTokens, "model_context_window_exceeded": wire.OutOfTokens,
	"guardrail_intervened": wire.Declined, "content_filtered": wire.Declined, "refusal": wire.Declined,
}

var extras = wire.Extras{
	Citations:   []string{"output.message.content.#(citationsContent)", "delta.citation"},
	Media:       []string{"output.message.content.#(image)", "output.message.content.#(audio)", "output.message.content.#(video)", "start.image"},
	HostedTools: []string{`output.message.content.#(toolUse.type=="server_tool_use")`, `[start.toolUse].#(type=="server_tool_use")`},
}

func readReply(root gjson.Result) (wire.Reply, error) {
	content := root.Get("output.message.content")
	if !content.IsArray() {
		return wire.Reply{}, fmt.Errorf("the response has no output.message.content: %.200s", root.Raw)
	}
	return newReply(content, root.Get("stopReason").Str, root), nil
}

// newReply takes the usage and the trace from metadata.
func newReply(content gjson.Result, reason string, metadata gjson.Result) wire.Reply {
	reply := wire.Reply{
		Reason: reason, Finish: finishes[reason],
		Usage: readUsage(metadata.Get("usage")), Served: metadata.Get("trace.promptRouter.invokedModelId").Str,
	}
	for _, block := range content.Array() {
		reply.Text += block.Get("text").Str + strings.Join(wire.Strings(block.Get("citationsContent.content.#.text")), "")
		if use := block.Get("toolUse"); use.IsObject() && use.Get("type").Str != "server_tool_use" {
			reply.ToolCalls = append(reply.ToolCalls, readCall(use))
		}
		if signature := signatureOf(block); signature != "" {
			reply.Signatures = append(reply.Signatures, signature)
		}
	}
	if reply.Signatures != nil {
		reply.Signed = json.RawMessage(wire.Rewrite(content, withoutBlankText))
	}
	return reply
}

// withoutBlankText drops a block that a model may write and the API refuses to take back.
func withoutBlankText(_ string, block gjson.Result) string {
	if text := block.Get("text"); text.Exists() && isBlank(text.Str) {
		return ""
	}
	return block.Raw
}

func readCall(use gjson.Result) wire.ToolCall {
	return wire.ToolCall{ID: use.Get("toolUseId").Str, Name: use.Get("name").Str, Arguments: cmp.Or(use.Get("input").String(), "{}")}
}

func readUsage(usage gjson.Result) wire.Usage {
	u := wire.Usage{Input: wire.Count(usage.Get("inputTokens")), Output: wire.Count(usage.Get("outputTokens"))}
	if u.Input != nil {
		u.CacheRead = new(wire.Tokens(wire.Count(usage.Get("cacheReadInputTokens"))))
		u.CacheWrite = new(wire.Tokens(wire.Count(usage.Get("cacheWriteInputTokens"))))
		u.LongCacheWrite = min(wire.Tokens(wire.Count(usage.Get(`cacheDetails.#(ttl=="1h").inputTokens`))), *u.CacheWrite)
	}
	return u
}

// closesStream waits for the usage, which comes after the message has stopped.
func closesStream(event wire.Event) bool { return event.Name == "metadata" }

// readStream builds the content that the events describe, and reads that.
func readStream(events []wire.Event) (wire.Reply, error) {
	var blocks []*streamedBlock
	var metadata gjson.Result
	reason := ""
	for _, event := range events {
		switch event.Name {
		case "contentBlockStart", "contentBlockDelta":
			// Only a tool's block is announced. Others begin with their first delta.
			index := event.Get("contentBlockIndex").Int()
			at := slices.IndexFunc(blocks, func(b *streamedBlock) bool { return b.index == index })
			if at < 0 {
				at = len(blocks)
				blocks = append(blocks, &streamedBlock{index: index})
			}
			blocks[at].add(event)
		case "messageStop":
			reason = event.Get("stopReason").Str
		case "metadata":
			metadata = gjson.ParseBytes(event.Data)
		}
	}
	if reason == "" || !metadata.Exists() {
		return wire.Reply{}, wire.ErrCut
	}
	content := []block{}
	for _, streamed := range blocks {
		content = append(content, streamed.whole()...)
	}
	return newReply(gjson.ParseBytes(wire.JSON(content)), reason, metadata), nil
}

type streamedBlock struct {
	index                                     int64
	use                                       gjson.Result
	text, input, thought, signature, redacted []byte
}

func (b *streamedBlock) add(event wire.Event) {
	if use := event.Get("start.toolUse"); use.IsObject() {
		b.use = use
	}
	delta := event.Get("delta")
	b.text = append(b.text, delta.Get("text").Str...)
	b.input = append(b.input, delta.Get("toolUse.input").Str...)
	b.thought = append(b.thought, delta.Get("reasoningContent.text").Str...)
	b.signature = append(b.signature, delta.Get("reasoningContent.signature").Str...)
	// Each piece is encoded on its own.
	redacted, _ := base64.StdEncoding.DecodeString(delta.Get("reasoningContent.redactedContent").Str)
	b.redacted = append(b.redacted, redacted...)
}

func (b *streamedBlock) whole() (blocks []block) {
	if b.signature != nil {
		blocks = append(blocks, block{Reasoning: wire.Object{"reasoningText": wire.Object{"text": string(b.thought), "signature": string(b.signature)}}})
	}
	if b.redacted != nil {
		blocks = append(blocks, block{Reasoning: wire.Object{"redactedContent": b.redacted}})
	}
	if b.text != nil {
		blocks = append(blocks, block{Text: string(b.text)})
	}
	if b.use.Exists() {
		use := &toolUse{ID: b.use.Get("toolUseId").Str, Name: b.use.Get("name").Str, Type: b.use.Get("type").Str}
		use.Input = json.RawMessage(cmp.Or(string(b.input), "{}"))
		if !json.Valid(use.Input) {
			// The token limit fell inside the arguments.
			use.Input = wire.JSON(string(b.input))
		}
		blocks = append(blocks, block{Use: use})
	}
	return blocks
}

func readTokenCount(root gjson.Result) (wire.Reply, error) {
	if root.Get("inputTokens").Type != gjson.Number {
		return wire.Reply{}, fmt.Errorf("the response has no inputTokens: %.200s", root.Raw)
	}
	return wire.Reply{Usage: wire.Free()}, nil
}
