package vendors

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var anthropic = api{readAnthropic, answerAnthropic, rejectAnthropic}

var toolUseID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func rejectAnthropic(w http.ResponseWriter, complaint string) {
	writeJSON(w, http.StatusBadRequest, object{"type": "error", "error": object{"type": "invalid_request_error", "message": complaint}})
}

func readAnthropic(x *exchange, r *http.Request, body gjson.Result) {
	x.Model = body.Get("model").Str
	x.Streamed = body.Get("stream").Bool()
	x.require(r.Header.Get("X-Api-Key") == Key || r.Header.Get("Authorization") == "Bearer "+Key, "no key")
	allowed := "system tools tool_choice output_config stop_sequences stream thinking metadata"
	switch version := r.Header.Get("Anthropic-Version"); version {
	case "2023-06-01":
		allowed += " temperature top_p top_k"
	case "2026-10-21":
	default:
		x.require(false, "anthropic-version: %q is not a valid version", version)
	}
	x.fields(body, "model messages max_tokens", allowed)
	x.require(body.Get("temperature").Num <= 1, "temperature: range: 0..1")
	x.fieldsIfGiven(body.Get("tool_choice"), "type", "name disable_parallel_tool_use")
	x.fieldsIfGiven(body.Get("output_config.format"), "type schema", "")
	x.System = blocksText(x, body.Get("system"))
	for _, tool := range body.Get("tools").Array() {
		x.fields(tool, "name input_schema", "type description strict cache_control")
		x.require(tool.Get("input_schema.type").Str == "object", "input_schema.type: Input should be 'object'")
		x.tools = append(x.tools, tool.Get("name").Str)
	}
	for _, message := range body.Get("messages").Array() {
		x.fields(message, "role content", "")
		role, content := message.Get("role").Str, message.Get("content")
		x.require(role == user || role == assistant, "Unexpected role %q", role)
		x.require(content.Get("0").Exists() || strings.TrimSpace(content.Str) != "", "all messages must have non-empty content")
		x.speaking(role).text += content.Str
		for _, block := range content.Get("#(type)#").Array() {
			readAnthropicBlock(x, role, block)
		}
	}
	x.requireBound(body.Get("thinking"), body.Get("max_tokens").Int())
}

func readAnthropicBlock(x *exchange, role string, block gjson.Result) {
	t := x.speaking(role)
	switch block.Get("type").Str {
	case "thinking":
		x.fields(block, "type thinking signature", "")
		x.require(t.text == "" && t.calls == nil && block.Get("thinking").Str == thought, "`thinking` blocks cannot be modified")
		t.signature = block.Get("signature").Str
	case "tool_use":
		x.fields(block, "type id name input", "cache_control caller")
		x.require(toolUseID.MatchString(block.Get("id").Str), "tool_use.id: String should match pattern '%s'", toolUseID)
		x.require(block.Get("input").IsObject(), "tool_use.input: Input should be a valid dictionary")
		t.calls = append(t.calls, call{block.Get("id").Str, block.Get("name").Str, compact(block.Get("input"))})
	case "tool_result":
		x.fields(block, "type tool_use_id", "content is_error cache_control")
		x.addResult(block.Get("tool_use_id").Str, blocksText(x, block.Get("content")))
	default:
		t.text += blocksText(x, block)
	}
}

// blocksText reads a string, or one or more blocks of text and images.
func blocksText(x *exchange, content gjson.Result) (text string) {
	if content.Type != gjson.JSON {
		return content.Str
	}
	for _, block := range content.Array() {
		if block.Get("type").Str == "image" {
			x.fields(block, "type source", "cache_control")
			x.fields(block.Get("source"), "type", "media_type data url")
			continue
		}
		x.fields(block, "type text", "cache_control citations")
		x.require(strings.TrimSpace(block.Get("text").Str) != "", "text content blocks must contain non-whitespace text")
		text += block.Get("text").Str
	}
	return text
}

func answerAnthropic(x *exchange, w http.ResponseWriter, reply turn) {
	reason := reply.reason("tool_use", "end_turn")
	content := []object{{"type": "thinking", "thinking": thought, "signature": reply.signature}, {"type": "text", "text": reply.text}}
	for _, c := range reply.calls {
		content = append(content, object{"type": "tool_use", "id": "toolu_" + c.id, "name": c.name, "input": json.RawMessage(c.arguments)})
	}
	message := object{
		"id": "msg_1", "type": "message", "role": assistant, "model": x.Model, "content": content, "stop_reason": reason, "stop_sequence": nil,
		"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens},
	}
	if !x.Streamed {
		writeJSON(w, http.StatusOK, message)
		return
	}
	opening := object{"content": []any{}, "stop_reason": nil, "usage": object{"input_tokens": inputTokens, "output_tokens": 1}}
	writeTyped(w, "message_start", object{"message": with(message, opening)})
	writeTyped(w, "ping", object{})
	for i, block := range content {
		start := func(blank object) {
			writeTyped(w, "content_block_start", object{"index": i, "content_block": with(block, blank)})
		}
		add := func(kind, field string, texts ...string) {
			for _, text := range texts {
				writeTyped(w, "content_block_delta", object{"index": i, "delta": object{"type": kind, field: text}})
			}
		}
		switch block["type"] {
		case "thinking":
			start(object{"thinking": "", "signature": ""})
			add("thinking_delta", "thinking", pieces(thought)...)
			add("signature_delta", "signature", reply.signature)
		case "text":
			start(object{"text": ""})
			add("text_delta", "text", pieces(reply.text)...)
		default:
			start(object{"input": object{}})
			add("input_json_delta", "partial_json", pieces(encode(block["input"]))...)
		}
		writeTyped(w, "content_block_stop", object{"index": i})
	}
	writeTyped(w, "message_delta", object{"delta": object{"stop_reason": reason, "stop_sequence": nil}, "usage": object{"output_tokens": outputTokens}})
	writeTyped(w, "message_stop", object{})
}
