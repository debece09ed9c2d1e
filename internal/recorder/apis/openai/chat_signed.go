package openai

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// signaturePath is where Gemini's compatible endpoint keeps a signature, inside `extra_content`.
const signaturePath = "google.thought_signature"

// foreignSignature is what Gemini takes for a call that it did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// eachAssistant rewrites the assistant's messages in a request.
func eachAssistant(request []byte, change func(message gjson.Result) string) []byte {
	root := gjson.ParseBytes(request)
	messages := wire.Rewrite(root.Get("messages"), func(_ string, message gjson.Result) string {
		if message.Get("role").Str != wire.Assistant {
			return message.Raw
		}
		return change(message)
	})
	if messages == root.Get("messages").Raw {
		return request
	}
	return []byte(wire.With(root, "messages", messages))
}

func eachCall(message gjson.Result, change func(call gjson.Result) string) string {
	return wire.Rewrite(message, func(key string, value gjson.Result) string {
		if key != "tool_calls" {
			return value.Raw
		}
		return wire.Rewrite(value, func(_ string, call gjson.Result) string { return change(call) })
	})
}

func unsignChat(request []byte, goes func(signature string) bool) []byte {
	unsign := func(holder gjson.Result) string {
		if signature := holder.Get("extra_content." + signaturePath).Str; signature != "" && goes(signature) {
			return wire.With(holder, "extra_content", "")
		}
		return holder.Raw
	}
	return eachAssistant(request, func(message gjson.Result) string {
		if text := message.Get("reasoning_content").Str; text != "" && goes(text) {
			message = gjson.Parse(wire.With(message, "reasoning_content", ""))
		}
		return eachCall(gjson.Parse(unsign(message)), unsign)
	})
}

// mendChat gives another model's tool calls the empty reasoning that DeepSeek and Gemini accept for them.
func mendChat(request []byte, complaint string) []byte {
	switch {
	case strings.Contains(complaint, "reasoning_content"):
		return eachAssistant(request, func(message gjson.Result) string {
			if message.Get("reasoning_content").Type == gjson.String {
				return message.Raw
			}
			return wire.With(message, "reasoning_content", `""`)
		})
	case strings.Contains(complaint, "thought_signature"):
		return eachAssistant(request, func(message gjson.Result) string {
			if message.Get("tool_calls.0.extra_content").Exists() {
				return message.Raw
			}
			return eachCall(message, func(call gjson.Result) string { return wire.With(call, "extra_content", foreignSignature) })
		})
	}
	return nil
}
