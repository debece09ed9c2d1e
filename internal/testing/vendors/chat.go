package vendors

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// chat is Chat Completions, with DeepSeek's rule for reasoning. Under /openai it is Azure's.
var chat = api{readChat, answerChat, rejectOpenAI}

var functionName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func rejectOpenAI(w http.ResponseWriter, complaint string) {
	writeJSON(w, http.StatusBadRequest, object{"error": object{"message": complaint, "type": "invalid_request_error", "param": nil, "code": nil}})
}

func readOpenAI(x *exchange, r *http.Request, body gjson.Result) {
	x.Model = body.Get("model").Str
	x.Streamed = body.Get("stream").Bool()
	if strings.HasPrefix(r.URL.Path, "/openai/") {
		x.require(r.Header.Get("Api-Key") == Key, "no api-key")
		x.require(strings.HasPrefix(r.URL.Path, "/openai/v1/") || r.URL.Query().Has("api-version"), "no api-version")
	} else {
		x.require(r.Header.Get("Authorization") == "Bearer "+Key, "no bearer key")
	}
	x.require(x.Streamed || !body.Get("stream_options").Exists(), "'stream_options' is only allowed when 'stream' is enabled")
}

func readFunction(x *exchange, function gjson.Result) {
	x.require(functionName.MatchString(function.Get("name").Str), "invalid function name %s", function.Get("name").Raw)
	schema := function.Get("parameters")
	x.require(!schema.Exists() || schema.Get("type").Str == "object", "schema must be a JSON Schema of 'type: \"object\"'")
	x.require(!function.Get("strict").Bool() || schema.Get("additionalProperties").Type == gjson.False, "'additionalProperties' is required to be false")
	x.tools = append(x.tools, function.Get("name").Str)
}

func readChat(x *exchange, r *http.Request, body gjson.Result) {
	readOpenAI(x, r, body)
	x.signsOnlyCalls = true
	x.wantsUsage = body.Get("stream_options.include_usage").Bool()
	x.fields(body, "model messages", "tools tool_choice parallel_tool_calls response_format max_tokens max_completion_tokens stop n "+
		"temperature top_p seed presence_penalty frequency_penalty reasoning_effort stream stream_options store metadata user")
	for _, tool := range body.Get("tools").Array() {
		x.fields(tool, "type function", "")
		x.fields(tool.Get("function"), "name", "description parameters strict")
		readFunction(x, tool.Get("function"))
	}
	x.require(x.tools != nil || !body.Get("tool_choice").Exists() && !body.Get("parallel_tool_calls").Exists(), "only allowed when 'tools' are specified")
	x.fieldsIfGiven(body.Get("response_format.json_schema"), "name", "schema strict description")
	for _, message := range body.Get("messages").Array() {
		readChatMessage(x, message)
	}
}

func readChatMessage(x *exchange, message gjson.Result) {
	role := message.Get("role").Str
	text := chatText(x, message.Get("content"), role)
	switch role {
	case "system", "developer":
		x.fields(message, "role content", "name")
		x.System += text
	case user:
		x.fields(message, "role content", "name")
		x.speaking(user).text += text
	case "tool":
		x.fields(message, "role content tool_call_id", "")
		x.addResult(message.Get("tool_call_id").Str, text)
	case assistant:
		x.fields(message, "role", "content name refusal tool_calls reasoning_content")
		t := x.speaking(assistant)
		t.text += text
		t.signature = message.Get("reasoning_content").Str
		for _, made := range message.Get("tool_calls").Array() {
			x.fields(made, "id type function", "")
			x.require(len(made.Get("id").Str) <= 40, "tool_calls.id: string too long")
			x.require(made.Get("function.arguments").Type == gjson.String, "function.arguments: expected a string")
			x.require(message.Get("reasoning_content").Type == gjson.String, "The `reasoning_content` in the thinking mode must be passed back to the API.")
			t.calls = append(t.calls, call{made.Get("id").Str, made.Get("function.name").Str, made.Get("function.arguments").Str})
		}
	default:
		x.require(false, "invalid role %q", role)
	}
}

func chatText(x *exchange, content gjson.Result, role string) (text string) {
	if !content.IsArray() {
		return content.Str
	}
	for _, part := range content.Array() {
		kind := part.Get("type").Str
		x.require(kind == "text" || kind == "image_url" && role == user, "a %s message cannot hold %q", role, kind)
		x.fields(part, "type "+kind, "")
		text += part.Get("text").Str
	}
	return text
}

func answerChat(x *exchange, w http.ResponseWriter, reply turn) {
	reason := reply.reason("tool_calls", "stop")
	usage := object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	body := object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": x.Model}
	if !x.Streamed {
		var calls []object
		for _, c := range reply.calls {
			calls = append(calls, object{"id": "call_" + c.id, "type": "function", "function": object{"name": c.name, "arguments": c.arguments}})
		}
		message := object{"role": assistant, "content": reply.text, "reasoning_content": reply.signature, "tool_calls": calls}
		body["choices"] = []object{{"index": 0, "message": message, "finish_reason": reason}}
		body["usage"] = usage
		writeJSON(w, http.StatusOK, body)
		return
	}
	body["object"] = "chat.completion.chunk"
	send := func(delta object, reason any) {
		body["choices"] = []object{{"index": 0, "delta": delta, "finish_reason": reason}}
		writeData(w, encode(body))
	}
	send(object{"role": assistant, "content": nil}, nil)
	for _, piece := range pieces(reply.signature) {
		send(object{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(reply.text) {
		send(object{"content": piece}, nil)
	}
	for i, c := range reply.calls {
		send(object{"tool_calls": []object{{"index": i, "id": "call_" + c.id, "type": "function", "function": object{"name": c.name, "arguments": ""}}}}, nil)
		for _, piece := range pieces(c.arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, reason)
	if x.wantsUsage {
		body["choices"] = []object{}
		body["usage"] = usage
		writeData(w, encode(body))
	}
	writeData(w, "[DONE]")
}
