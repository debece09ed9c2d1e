package conversation

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

func TestLogsAsTheyAreSavedReadAlike(t *testing.T) {
	const (
		user     = `{"role":"user","content":"Oslo?"}`
		function = `{"name":"weather","arguments":"{\"city\":\"Oslo\"}"}`
		calls    = `[{"id":"a","type":"function","function":` + function + `}]`
		result   = `{"role":"tool","tool_call_id":"a","content":"cold"}`
		want     = "user: Oslo?\nassistant calls weather: {\"city\":\"Oslo\"}\ntool: cold"
	)
	for name, rest := range map[string]string{
		"an SDK's dump":  `{"role":"assistant","content":null,"refusal":null,"annotations":[],"audio":null,"function_call":null,"tool_calls":` + calls + `},` + result,
		"calls as text":  `{"role":"assistant","content":"","tool_calls":` + string(wire.JSON(calls)) + `},{"role":"tool","content":"cold","tool_calls":""}`,
		"functions":      `{"role":"assistant","function_call":` + function + `},{"role":"function","name":"weather","content":"cold"}`,
		"a table's rows": `{"role":"assistant","content":null,"tool_call_id":null,"tool_calls":` + calls + `},{"role":"tool","content":"cold","tool_call_id":"a","tool_calls":null}`,
		"Anthropic's dump": `{"id":"msg_1","type":"message","role":"assistant","stop_reason":"tool_use","usage":{"input_tokens":1},` +
			`"content":[{"type":"tool_use","id":"a","name":"weather","input":{"city":"Oslo"},"caller":null}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"cold","is_error":false}]}`,
	} {
		messages, err := Read(gjson.Parse("["+user+","+rest+"]"), 0)
		if got := Transcript(messages); err != nil || got != want {
			t.Errorf("%s: got %q (%v)", name, got, err)
		}
	}
}

func TestEachResultKeepsItsCallWhateverTheIDs(t *testing.T) {
	ids := rapid.SampledFrom([]string{"a", "b", "logged001", "logged002", "f:0", strings.Repeat("x", 41)})
	rapid.Check(t, func(t *rapid.T) {
		var log []minds.Message
		for turn, own := range rapid.SliceOfN(rapid.SliceOfNDistinct(ids, 1, 3, rapid.ID), 1, 5).Draw(t, "turns") {
			asking := minds.Message{Role: minds.Assistant}
			var results []minds.Message
			for _, id := range own {
				name := strings.Repeat("t", turn+1) + id
				asking.ToolCalls = append(asking.ToolCalls, minds.ToolCall{ID: id, Name: name})
				results = append(results, minds.Message{Role: minds.ToolResult, ToolCallID: id, Text: name})
			}
			log = slices.Concat(log, []minds.Message{asking}, rapid.Permutation(results).Draw(t, "results"))
		}
		messages, err := Read(gjson.ParseBytes(wire.JSON(AsChat(log))), 0)
		if err != nil || len(messages) != len(log) {
			t.Fatalf("%d of %d messages (%v)", len(messages), len(log), err)
		}
		names := map[string]string{}
		for _, message := range messages {
			for _, call := range message.ToolCalls {
				if names[call.ID] != "" || !portableID.MatchString(call.ID) {
					t.Fatalf("the id %q is taken or would be refused", call.ID)
				}
				names[call.ID] = call.Name
			}
			if message.Role == minds.ToolResult && names[message.ToolCallID] != message.Text {
				t.Fatalf("the result of %s went to %s", message.Text, names[message.ToolCallID])
			}
		}
	})
}
