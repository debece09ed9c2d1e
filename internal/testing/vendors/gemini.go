package vendors

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

var gemini = api{readGemini, answerGemini, rejectGemini}

var (
	geminiPath       = regexp.MustCompile(`^/v1(?:beta)?/models/([^/:]+):(generateContent|streamGenerateContent)$`)
	foreignSignature = base64.StdEncoding.EncodeToString([]byte("skip_thought_signature_validator"))
)

func rejectGemini(w http.ResponseWriter, complaint string) {
	writeJSON(w, http.StatusBadRequest, object{"error": object{"code": http.StatusBadRequest, "message": complaint, "status": "INVALID_ARGUMENT"}})
}

func readGemini(x *exchange, r *http.Request, body gjson.Result) {
	match := geminiPath.FindStringSubmatch(r.URL.Path)
	x.Model = match[1]
	x.Streamed = match[2] != "generateContent"
	x.require(r.Header.Get("X-Goog-Api-Key") == Key, "no key")
	x.require(!x.Streamed || r.URL.Query().Get("alt") == "sse", "the mock streams only with alt=sse")
	x.fields(body, "contents", "systemInstruction tools toolConfig generationConfig safetySettings")
	x.fieldsIfGiven(body.Get("generationConfig"), "",
		"maxOutputTokens stopSequences temperature topP topK seed responseMimeType responseSchema responseJsonSchema thinkingConfig")
	x.fieldsIfGiven(body.Get("toolConfig.functionCallingConfig"), "mode", "allowedFunctionNames")
	x.System = body.Get("systemInstruction.parts.0.text").Str
	for _, declared := range body.Get("tools.#.functionDeclarations|@flatten").Array() {
		x.fields(declared, "name", "description parameters parametersJsonSchema parameters_json_schema response responseJsonSchema response_json_schema")
		x.fieldsIfGiven(declared.Get("parameters"), "type", "properties required description title")
		x.tools = append(x.tools, declared.Get("name").Str)
	}
	for _, content := range body.Get("contents").Array() {
		readGeminiContent(x, content)
	}
	for i, t := range x.turns {
		x.require(i < x.underWay() || t.calls == nil || t.signature != "", "Function call is missing a thought_signature in functionCall parts.")
	}
}

func readGeminiContent(x *exchange, content gjson.Result) {
	x.fields(content, "parts", "role")
	x.require(content.Get("parts.0").Exists(), "contents.parts must not be empty.")
	role := map[string]string{"": user, user: user, "model": assistant}[content.Get("role").Str]
	x.require(role != "", "Please use a valid role: user, model.")
	t := x.speaking(role)
	for _, part := range content.Get("parts").Array() {
		x.fields(part, "", "text thought thoughtSignature inlineData fileData functionCall functionResponse")
		x.require(len(part.Map()) > 0, "required oneof field 'data' must have one initialized field")
		signature := standardBase64(part.Get("thoughtSignature").Str)
		x.require(signature == "" || signature == foreignSignature || x.isOwn(signature), "Corrupted thought signature.")
		made := part.Get("functionCall")
		// Of a turn with calls, only the first call's signature counts.
		if t.calls == nil && (made.Exists() || signature != "") {
			t.signature = signature
		}
		if made.Exists() {
			x.fields(made, "name", "id args")
			t.calls = append(t.calls, call{strconv.Itoa(len(t.calls)), made.Get("name").Str, compact(made.Get("args"))})
		}
		if response := part.Get("functionResponse"); response.Exists() {
			x.fields(response, "name response", "id parts")
			x.require(response.Get("response").IsObject(), "function_response.response: expected a Struct")
			// Results are matched by their order.
			x.addResult(strconv.Itoa(len(t.results)), response.Get("response|@values|0").String())
		}
		t.text += part.Get("text").Str
	}
	if responded := content.Get("parts.#(functionResponse)#|#").Int(); responded > 0 {
		x.require(len(x.turns) > 1 && int(responded) == len(x.turns[len(x.turns)-2].calls),
			"Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
	}
}

func answerGemini(x *exchange, w http.ResponseWriter, reply turn) {
	chunk := func(candidate object, parts ...object) object {
		candidate["content"] = object{"role": "model", "parts": parts}
		return object{"candidates": []object{candidate}, "modelVersion": x.Model, "responseId": fmt.Sprint(len(x.turns))}
	}
	parts := []object{{"text": reply.text}}
	if x.Streamed {
		for _, piece := range pieces(reply.text) {
			writeData(w, encode(chunk(object{}, object{"text": piece})))
		}
		parts = nil
	}
	// The signature is on the first call, or else on the last part, which in a stream is empty.
	signed := len(parts)
	for _, c := range reply.calls {
		parts = append(parts, object{"functionCall": object{"name": c.name, "args": json.RawMessage(c.arguments)}})
	}
	if parts == nil {
		parts = []object{{"text": ""}}
	}
	parts[min(signed, len(parts)-1)]["thoughtSignature"] = reply.signature
	last := chunk(object{"finishReason": "STOP"}, parts...)
	last["usageMetadata"] = object{
		"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens - 3, "thoughtsTokenCount": 3, "totalTokenCount": inputTokens + outputTokens,
	}
	if x.Streamed {
		writeData(w, encode(last))
		return
	}
	writeJSON(w, http.StatusOK, last)
}
