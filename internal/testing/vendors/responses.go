package vendors

import (
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

var responses = api{readResponses, answerResponses, rejectOpenAI}

func readResponses(x *exchange, r *http.Request, body gjson.Result) {
	readOpenAI(x, r, body)
	x.System = body.Get("instructions").Str
	x.wantsEncryption = body.Get(`include.#(=="reasoning.encrypted_content")`).Exists()
	x.fields(body, "model input", "instructions tools tool_choice parallel_tool_calls text reasoning include max_output_tokens "+
		"temperature top_p truncation store stream stream_options metadata prompt_cache_key user")
	x.fieldsIfGiven(body.Get("text.format"), "type", "name schema strict description")
	for _, tool := range body.Get("tools").Array() {
		x.fields(tool, "type name", "description parameters strict")
		readFunction(x, tool)
	}
	if input := body.Get("input"); input.Type == gjson.String {
		x.speaking(user).text = input.Str
		return
	}
	for _, item := range body.Get("input").Array() {
		readItem(x, item, body.Get("store").Type != gjson.False)
	}
}

func readItem(x *exchange, item gjson.Result, stores bool) {
	id := item.Get("id").Str
	x.require(len(item.Get("call_id").Str) <= 64, "call_id: string too long")
	switch kind := item.Get("type").Str; kind {
	case "reasoning":
		x.fields(item, "type id summary", "encrypted_content content status")
		signature := item.Get("encrypted_content").Str
		if signature == "" {
			x.require(stores, "Item with id '%s' not found. Items are not persisted when `store` is set to false.", id)
			stored, _ := hex.DecodeString(strings.TrimPrefix(id, "rs_"))
			signature = base64.StdEncoding.EncodeToString(stored)
		}
		x.require(x.isOwn(signature), "The encrypted content for item %s could not be verified.", id)
		x.speaking(assistant).signature = signature
	case "function_call":
		x.fields(item, "type call_id name arguments", "id status")
		x.require(id == "" || strings.HasPrefix(id, "fc_"), "Invalid 'id': Expected an ID that begins with 'fc'.")
		t := x.speaking(assistant)
		x.require(!strings.HasPrefix(id, "fc_stored") || t.signature != "", "Item '%s' was provided without its required 'reasoning' item.", id)
		t.calls = append(t.calls, call{item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str})
	case "function_call_output":
		x.fields(item, "type call_id output", "id status")
		x.addResult(item.Get("call_id").Str, itemText(x, item.Get("output"), "input_text input_image"))
	case "", "message":
		x.fields(item, "role content", "type id status phase")
		x.require(id == "" || strings.HasPrefix(id, "msg_"), "Invalid 'id': Expected an ID that begins with 'msg'.")
		switch role := item.Get("role").Str; role {
		case assistant:
			x.speaking(role).text += itemText(x, item.Get("content"), "output_text refusal")
		case user:
			x.speaking(role).text += itemText(x, item.Get("content"), "input_text input_image")
		default:
			x.require(role == "system" || role == "developer", "invalid role %q", role)
		}
	default:
		x.require(false, "invalid item type %q", kind)
	}
}

func itemText(x *exchange, content gjson.Result, kinds string) (text string) {
	if !content.IsArray() {
		return content.Str
	}
	for _, part := range content.Array() {
		x.fields(part, "type", "text refusal annotations logprobs image_url detail")
		x.require(strings.Contains(kinds, part.Get("type").Str), "Invalid value: %s. Supported values are: %s.", part.Get("type").Raw, kinds)
		text += part.Get("text").Str
	}
	return text
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}, "logprobs": []any{}}
}

func answerResponses(x *exchange, w http.ResponseWriter, reply turn) {
	// A stored item is known by its id alone, so the id holds the signature.
	signature, _ := base64.StdEncoding.DecodeString(reply.signature)
	id := hex.EncodeToString(signature)
	output := []object{
		{"type": "reasoning", "id": "rs_" + id, "summary": []any{}},
		{"type": "message", "id": "msg_" + id, "role": assistant, "status": "completed", "content": []object{outputText(reply.text)}},
	}
	if x.wantsEncryption {
		output[0]["encrypted_content"] = reply.signature
	}
	for _, c := range reply.calls {
		output = append(output, object{
			"type": "function_call", "id": "fc_stored" + c.id, "call_id": "call_" + c.id, "name": c.name, "arguments": c.arguments, "status": "completed",
		})
	}
	usage := object{
		"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens,
		"input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 3},
	}
	response := object{
		"id": "resp_" + id, "object": "response", "created_at": 1, "model": x.Model, "status": "completed", "error": nil,
		"output": output, "usage": usage, "tools": []any{}, "tool_choice": "auto", "parallel_tool_calls": true,
	}
	if x.Streamed {
		streamResponse(w, response, output, reply.text)
		return
	}
	writeJSON(w, http.StatusOK, response)
}

func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}

func streamResponse(w http.ResponseWriter, response object, output []object, text string) {
	sequence := 0
	send := func(kind string, fields object) {
		writeTyped(w, "response."+kind, with(fields, object{"sequence_number": sequence}))
		sequence++
	}
	send("created", object{"response": with(response, object{"status": "in_progress", "output": []any{}, "usage": nil})})
	for i, item := range output {
		place := object{"output_index": i, "item_id": item["id"]}
		switch item["type"] {
		case "message":
			place["content_index"] = 0
			send("output_item.added", object{"output_index": i, "item": with(item, object{"content": []any{}})})
			send("content_part.added", with(place, object{"part": outputText("")}))
			for _, piece := range pieces(text) {
				send("output_text.delta", with(place, object{"delta": piece, "logprobs": []any{}}))
			}
			send("content_part.done", with(place, object{"part": outputText(text)}))
		case "function_call":
			send("output_item.added", object{"output_index": i, "item": with(item, object{"arguments": ""})})
			send("function_call_arguments.delta", with(place, object{"delta": item["arguments"]}))
		default:
			send("output_item.added", object{"output_index": i, "item": item})
		}
		send("output_item.done", object{"output_index": i, "item": item})
	}
	send("completed", object{"response": response})
}
