package openai

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
)

func wantJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	if string(canon.Append(nil, got)) != string(canon.Append(nil, []byte(want))) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func readResponsesPrompt(t *testing.T, request string) *wire.Prompt {
	t.Helper()
	p, err := Responses.Codec.ReadPrompt(ResponsesPath, gjson.Parse(request))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestResponsesRequestBecomesChat(t *testing.T) {
	p := readResponsesPrompt(t, `{"instructions":"Be brief.","max_output_tokens":50,"parallel_tool_calls":false,"prompt_cache_key":"k",
		"tools":[{"type":"function","name":"look","parameters":{"type":"object"},"strict":true}],"tool_choice":{"type":"function","name":"look"},
		"text":{"verbosity":"low","format":{"type":"json_schema","name":"n","schema":{"type":"object"}}},
		"input":[{"role":"developer","content":"Use tools."},
		{"role":"user","content":[{"type":"input_text","text":"What?"},{"type":"input_image","image_url":"data:image/png;base64,AA=="}]},
		{"type":"reasoning","id":"rs_1","encrypted_content":"secret"},
		{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking."}]},
		{"type":"function_call","call_id":"a","name":"look","arguments":"{}"},{"type":"function_call","call_id":"b","name":"look","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"one"},{"type":"function_call_output","call_id":"b","output":[{"type":"input_text","text":"two"}]}]}`)
	_, chat, _ := Chat.Codec.WritePrompt(p)
	wantJSON(t, chat, `{"messages":[{"role":"system","content":"Be brief.\n\nUse tools."},
		{"role":"user","content":[{"type":"text","text":"What?"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]},
		{"role":"assistant","content":"Looking.","tool_calls":[{"id":"a","type":"function","function":{"name":"look","arguments":"{}"}},{"id":"b","type":"function","function":{"name":"look","arguments":"{}"}}]},
		{"role":"tool","content":"one","tool_call_id":"a"},{"role":"tool","content":"two","tool_call_id":"b"}],
		"tools":[{"type":"function","function":{"name":"look","parameters":{"type":"object"},"strict":true}}],
		"tool_choice":{"type":"function","function":{"name":"look"}},"parallel_tool_calls":false,"max_tokens":50,
		"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{"type":"object"}}}}`)
	if want := []string{"prompt_cache_key", "verbosity"}; !reflect.DeepEqual(p.Dropped, want) {
		t.Errorf("dropped %q, want %q", p.Dropped, want)
	}
	p.Dropped = nil
	_, again, _ := Responses.Codec.WritePrompt(p)
	if back := readResponsesPrompt(t, string(again)); !reflect.DeepEqual(back, p) {
		t.Errorf("written and read again it is\n%+v, want\n%+v", back, p)
	}
}

func TestResponsesRefusesByName(t *testing.T) {
	for name, request := range map[string]string{
		"previous_response_id": `{"previous_response_id":"resp_1"}`,
		"conversation":         `{"conversation":{"id":"conv_1"}}`,
		"background":           `{"background":true}`,
		"web_search":           `{"tools":[{"type":"web_search"}]}`,
		"item_reference":       `{"input":[{"id":"msg_1"}]}`,
		"compaction":           `{"input":[{"type":"compaction","encrypted_content":"x"}]}`,
		"file_id":              `{"input":[{"role":"user","content":[{"type":"input_image","file_id":"f"}]}]}`,
		"input_file":           `{"input":[{"type":"function_call_output","output":[{"type":"input_file"}]}]}`,
	} {
		if _, err := Responses.Codec.ReadPrompt(ResponsesPath, gjson.Parse(request)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gives %v", request, err)
		}
	}
}

func TestResponsesReplyReadsBack(t *testing.T) {
	calls := []wire.ToolCall{{ID: "a", Name: "look", Arguments: `{"x":1}`}, {ID: "b", Name: "look", Arguments: "{}"}}
	for _, reply := range []wire.Reply{
		{Text: "Hello", Finish: wire.Complete}, {Text: "Hel", Finish: wire.OutOfTokens}, {Finish: wire.Declined},
		{ToolCalls: calls, Finish: wire.Complete}, {Text: "Looking.", ToolCalls: calls, Finish: wire.Complete},
	} {
		for _, stream := range []bool{false, true} {
			response := Responses.Codec.Respond(&wire.Prompt{Stream: stream}, "1", "m")
			var body []byte
			if stream && reply.Text != "" {
				body = response.Text(reply.Text)
			}
			body = append(body, response.End(reply)...)
			got, err := Responses.Answer(200, body, nil)
			if err != nil || got.Text != reply.Text || got.Finish != reply.Finish || !reflect.DeepEqual(got.ToolCalls, reply.ToolCalls) {
				t.Errorf("%+v comes back as %+v (%v) from %s", reply, got, err, body)
			}
		}
	}
}

func TestCustomToolInNamespaceKeepsItsForm(t *testing.T) {
	p := readResponsesPrompt(t, `{"tools":[{"type":"namespace","name":"files","tools":[{"type":"custom","name":"patch"}]}]}`)
	call := wire.ToolCall{ID: "a", Name: p.Tools[0].Name, Arguments: `{"input":"a\nb"}`}
	item := gjson.GetBytes(Responses.Codec.Respond(p, "1", "m").End(wire.Reply{ToolCalls: []wire.ToolCall{call}}), "output.0").Raw
	wantJSON(t, []byte(item), `{"type":"custom_tool_call","id":"ctc_1_0","call_id":"a","namespace":"files","name":"patch","input":"a\nb","status":"completed"}`)
	if got := readResponsesPrompt(t, `{"input":[`+item+`]}`).Turns[0].Calls()[0]; got != call {
		t.Errorf("sent back it is %+v, want %+v", got, call)
	}
}

func TestToolsThatAClientFindsAreOffered(t *testing.T) {
	const tools = `"tools":[{"type":"tool_search","execution":"client","parameters":{"type":"object"}}]`
	call := wire.ToolCall{ID: "a", Name: "tool_search", Arguments: `{"query":"mail"}`}
	response := Responses.Codec.Respond(readResponsesPrompt(t, "{"+tools+"}"), "1", "m")
	item := gjson.GetBytes(response.End(wire.Reply{ToolCalls: []wire.ToolCall{call}}), "output.0").Raw
	wantJSON(t, []byte(item), `{"type":"tool_search_call","id":"tsc_1_0","call_id":"a","execution":"client","arguments":{"query":"mail"},"status":"completed"}`)
	const found = `{"type":"tool_search_output","call_id":"a","tools":[{"type":"function","name":"send"}]}`
	p := readResponsesPrompt(t, "{"+tools+`,"input":[`+item+","+found+","+found+"]}")
	if len(p.Tools) != 2 || p.Tools[1].Name != "send" || p.Turns[0].Calls()[0] != call {
		t.Errorf("got %+v", p)
	}
}

func TestReasoningReturnsOrGoesWithItsIDs(t *testing.T) {
	const output = `[{"type":"reasoning","id":"rs_1","encrypted_content":"sealed"},{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}]`
	reply, err := Responses.Answer(200, []byte(`{"status":"completed","output":`+output+`}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	_, request, _ := Responses.Codec.WritePrompt(&wire.Prompt{Turns: []wire.Turn{{Role: wire.Assistant, Signed: reply.Signed}}})
	input := func(request []byte) []byte { return []byte(gjson.GetBytes(request, "input").Raw) }
	const bare = `[{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]`
	wantJSON(t, input(Responses.Unsign(request, func(string) bool { return false })), output)
	wantJSON(t, input(Responses.Unsign(request, func(signature string) bool { return signature == "sealed" })), bare)
	wantJSON(t, input(Responses.Mend(request, "The encrypted content for item rs_1 could not be verified.")), bare)
	if mended := Responses.Mend(request, "Unsupported parameter: 'reasoning.effort'"); mended != nil {
		t.Errorf("another complaint is mended as %s", mended)
	}
}
