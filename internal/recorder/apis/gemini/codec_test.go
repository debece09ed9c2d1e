package gemini

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func read(request string) (*wire.Prompt, error) {
	return codec{}.ReadPrompt(generatePath, gjson.Parse(request))
}

func write(t *testing.T, p *wire.Prompt) gjson.Result {
	t.Helper()
	_, body, err := codec{}.WritePrompt(p)
	want(t, "error", err, nil)
	return gjson.ParseBytes(body)
}

func wantJSON(t *testing.T, got, wanted string) {
	t.Helper()
	want(t, "JSON", compact(gjson.Parse(got)), compact(gjson.Parse(wanted)))
}

func TestAHistoryInSnakeCaseWithoutIDs(t *testing.T) {
	p := must(read(`{"system_instruction":{"parts":{"text":"Be brief."}},"contents":[
		{"parts":[{"inline_data":{"mime_type":"image/png","data":"a-b_c2"}}]},
		{"role":"model","parts":[{"text":"hm","thought":true},{"text":"Let "}]},
		{"role":"model","parts":[{"text":"me."},{"function_call":{"name":"f","args":{"a_b":1}},"thought_signature":"c2ln"},{"function_call":{"name":"g"}},{"function_call":{"name":"f"}}]},
		{"role":"user","parts":[{"function_response":{"name":"g","response":{"error":"no"}}},{"function_response":{"name":"f","response":{"result":[1, 2]}}}]},
		{"role":"function","parts":[{"function_response":{"name":"f","response":{"a":1}}}]}],
		"generation_config":{"top_k":40.0,"thinking_config":{"thinking_budget":0}},"safety_settings":[{}]}`))
	want(t, "dropped", fmt.Sprint(p.Dropped), "[safetySettings thinkingConfig]")
	wantJSON(t, write(t, p).Raw, `{"systemInstruction":{"parts":[{"text":"Be brief."}]},"contents":[
		{"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"a+b/c2=="}}]},
		{"role":"model","parts":[{"text":"Let me."},
			{"functionCall":{"id":"call_unnamed_1","name":"f","args":{"a_b":1}},"thoughtSignature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="},
			{"functionCall":{"id":"call_unnamed_2","name":"g","args":{}}},{"functionCall":{"id":"call_unnamed_3","name":"f","args":{}}}]},
		{"role":"user","parts":[{"functionResponse":{"id":"call_unnamed_1","name":"f","response":{"output":"[1,2]"}}},
			{"functionResponse":{"id":"call_unnamed_2","name":"g","response":{"error":"no"}}},
			{"functionResponse":{"id":"call_unnamed_3","name":"f","response":{"output":"{\"a\":1}"}}}]}],
		"generationConfig":{"topK":40}}`)
}

func TestWhatCannotBeCarriedIsNamed(t *testing.T) {
	for request, name := range map[string]string{
		`{"cached_content":"cachedContents/c"}`:                                         "cachedContent",
		`{"tools":[{"google_search":{}}]}`:                                              "googleSearch",
		`{"generationConfig":{"candidateCount":2}}`:                                     "candidateCount",
		`{"generationConfig":{"responseModalities":["TEXT","IMAGE"]}}`:                  "responseModalities",
		`{"generationConfig":{"responseMimeType":"text/x.enum"}}`:                       "text/x.enum",
		`{"contents":[{"parts":[{"inlineData":{"mimeType":"audio/wav","data":"x"}}]}]}`: "audio/wav",
		`{"contents":[{"parts":[{"fileData":{"fileUri":"https://youtu.be/x"}}]}]}`:      "fileData",
		`{"contents":[{"parts":[{"functionResponse":{"name":"f"}}]}]}`:                  "functionResponse",
		`{"contents":[{"role":"model","parts":[{"text":"I"}]}]}`:                        "prefill",
	} {
		if _, err := read(request); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gives %v, and should name %s", request, err, name)
		}
	}
}

func TestToolChoice(t *testing.T) {
	for config, wanted := range map[string]string{
		`{"mode":"none"}`: `["f","g","h"]{"mode":"NONE"}`,
		`{"mode":"AUTO"}`: `["f","g","h"]`,
		`{"mode":"ANY","allowed_function_names":["g"]}`:   `["f","g","h"]{"allowedFunctionNames":["g"],"mode":"ANY"}`,
		`{"mode":"ANY","allowedFunctionNames":["f","h"]}`: `["f","h"]{"mode":"ANY"}`,
	} {
		written := write(t, must(read(`{"tools":{"function_declarations":[{"name":"f"},{"name":"g"},{"name":"h"}]},"tool_config":{"function_calling_config":`+config+`}}`)))
		want(t, config, written.Get("tools.0.functionDeclarations.#.name").Raw+written.Get("toolConfig.functionCallingConfig").Raw, wanted)
	}
}

func TestItsOwnSchemasBecomeJSONSchema(t *testing.T) {
	p := must(read(`{"generationConfig":{"responseSchema":{"type":"OBJECT","property_ordering":["type","my_list"],"required":["my_list"],"properties":{
		"my_list":{"type":"ARRAY","min_items":"1","items":{"ref":"#/defs/a_b"}},"type":{"type":"STRING","nullable":true}},
		"defs":{"a_b":{"any_of":[{"type":"INTEGER","format":"enum","enum":["1","2"]}]}}}}}`))
	wantJSON(t, string(p.Format.Schema), `{"type":"object","required":["my_list"],"properties":{
		"type":{"anyOf":[{"type":"string"},{"type":"null"}]},"my_list":{"type":"array","minItems":1,"items":{"$ref":"#/$defs/a_b"}}},
		"$defs":{"a_b":{"anyOf":[{"type":"integer","enum":[1,2]}]}}}`)
}

func TestASignedTurnGoesBackAsItCame(t *testing.T) {
	const call = `{"functionCall":{"name":"f","args":{}},"thoughtSignature":"a+b/"}`
	reply := must(generate.Answer(http.StatusOK, []byte(events(chunk(`{"text":"O"}`, ""), chunk(`{"text":"K"},`+call, ""), chunk(`{"text":""}`, "STOP"))), nil))
	p := &wire.Prompt{Turns: []wire.Turn{
		{Role: wire.Assistant, Signed: reply.Signed, Parts: []wire.Part{{Call: &wire.ToolCall{ID: "invented", Name: "f"}}}},
		{Role: wire.User, Parts: []wire.Part{{Result: &wire.ToolResult{ID: "invented"}}, {Text: "Go on."}}},
	}}
	wantJSON(t, write(t, p).Get("contents").Raw, `[{"role":"model","parts":[{"text":"OK"},`+call+`]},
		{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":""}}}]},{"role":"user","parts":[{"text":"Go on."}]}]`)
}

func TestForeignSignaturesGiveWayToThePlaceholder(t *testing.T) {
	turn := func(parts string) string { return `{"contents":[{"role":"model","parts":[` + parts + `]}]}` }
	const call = `{"functionCall":{"name":"f"}}`
	// The Python SDK sends a signature back in the other alphabet.
	signed := turn(`{"text":"hm","thought":true},{"functionCall":{"name":"f"},"thought_signature":"a-b_"},` + call + `,{"text":"","thoughtSignature":"a-b_"}`)
	vouched := turn(`{"functionCall":{"name":"f"},"thoughtSignature":"` + placeholder + `"},` + call)
	wantJSON(t, string(unsign([]byte(signed), func(signature string) bool { return signature == "a+b/" })), vouched)
	want(t, "its own", string(unsign([]byte(signed), func(string) bool { return false })), signed)
	wantJSON(t, string(mend([]byte(signed), "Corrupted thought signature.")), vouched)
	const missing = "Function call is missing a thought_signature in functionCall parts."
	wantJSON(t, string(mend([]byte(turn(call+","+call)), missing)), vouched)
	want(t, "nothing is missing", string(mend([]byte(signed), missing)), signed)
	want(t, "another complaint", mend([]byte(signed), "Too long.") == nil, true)
}

func TestRespellingLeavesTheUsersWords(t *testing.T) {
	wantJSON(t, string(respell([]byte(`{"generationConfig":{"top_k":1,"thinkingConfig":{"thinking_budget":1}},"labels":{"a_b":"c"},
		"generation_config":{"topK":2,"response_schema":{"properties":{"a_b":{}}}}}`))),
		`{"generationConfig":{"topK":2,"thinkingConfig":{"thinkingBudget":1},"responseSchema":{"properties":{"a_b":{}}}},"labels":{"a_b":"c"}}`)
}
