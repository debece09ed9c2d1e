package bedrock

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func toolHistory() *wire.Prompt {
	p := &wire.Prompt{Tools: []wire.Tool{{Name: "f"}}}
	p.Add(wire.Assistant, wire.Part{Text: "Hello."})
	p.Add(wire.Assistant, wire.Part{Text: " "}, wire.Part{Call: &wire.ToolCall{ID: "t", Name: "f", Arguments: `{"a":1}`}})
	p.Add(wire.System, wire.Part{Text: "Be brief."})
	p.Add(wire.User, wire.Part{Result: &wire.ToolResult{ID: "t", Parts: []wire.Part{{Text: "no"}}, Failed: true}})
	p.Add(wire.Assistant, wire.Part{Text: ""})
	p.Add(wire.User, wire.Part{Text: "And?"})
	return p
}

func TestRolesAlternateAndResultsComeFirst(t *testing.T) {
	_, got, err := codec{}.WritePrompt(toolHistory())
	const want = `{"messages":[{"role":"user","content":[{"text":"(empty)"}]},` +
		`{"role":"assistant","content":[{"text":"Hello."},{"toolUse":{"toolUseId":"t","name":"f","input":{"a":1}}}]},` +
		`{"role":"user","content":[{"toolResult":{"toolUseId":"t","content":[{"text":"no"}],"status":"error"}},{"text":"Be brief."},{"text":"And?"}]}],` +
		`"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":{"type":"object"}}}}]}}`
	if string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestWithNoToolToCallEarlierCallsAreText(t *testing.T) {
	forbidden, withdrawn := toolHistory(), toolHistory()
	forbidden.Choice = wire.ChooseNone
	withdrawn.Tools = nil
	for _, p := range []*wire.Prompt{forbidden, withdrawn} {
		_, got, err := codec{}.WritePrompt(p)
		if strings.Contains(string(got), `"tool`) || !strings.Contains(string(got), `[Error from tool call t]"},{"text":"no"}`) {
			t.Errorf("got %s (%v)", got, err)
		}
		if !strings.Contains(strings.Join(p.Dropped, ";"), "earlier tool calls") {
			t.Errorf("only %q are noted", p.Dropped)
		}
	}
}

func TestARequestIsReadAndWrittenBack(t *testing.T) {
	const request = `{"system":[{"text":"s"}],"messages":[{"role":"user","content":[{"text":"a"},{"image":{"format":"png","source":{"bytes":"AA=="}}}]}],` +
		`"toolConfig":{"tools":[{"toolSpec":{"name":"f","description":"d","inputSchema":{"json":{"type":"object","properties":{"b":{},"a":{}}}}}}],"toolChoice":{"tool":{"name":"f"}}},` +
		`"outputConfig":{"textFormat":{"structure":{"jsonSchema":{"name":"n","schema":"{\"type\":\"object\"}"}},"type":"json_schema"}},` +
		`"inferenceConfig":{"maxTokens":5,"stopSequences":["x"],"temperature":0,"topP":0.5}}`
	p := must(codec{}.ReadPrompt(streamPath, gjson.Parse(request)))
	path, got, err := codec{}.WritePrompt(p)
	if path != streamPath || string(got) != request || p.Dropped != nil || converse.OutputLimit(got) != 5 {
		t.Errorf("got %s %s without %q (%v)", path, got, p.Dropped, err)
	}
}

func TestWhatCannotBeCarriedIsNamed(t *testing.T) {
	for name, request := range map[string]string{
		"document":        `{"messages":[{"role":"user","content":[{"document":{}}]}]}`,
		"s3Location":      `{"messages":[{"role":"user","content":[{"image":{"source":{"s3Location":{}}}}]}]}`,
		"prefill":         `{"messages":[{"role":"assistant","content":[{"text":"a"}]}]}`,
		"guardrailConfig": `{"guardrailConfig":{"guardrailIdentifier":"g"}}`,
		"systemTool":      `{"toolConfig":{"tools":[{"systemTool":{"name":"n"}}]}}`,
	} {
		if _, err := (codec{}).ReadPrompt(conversePath, gjson.Parse(request)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	p := &wire.Prompt{}
	p.Add(wire.User, wire.Part{Image: &wire.Image{URL: "https://example.com/a.png"}})
	if _, _, err := (codec{}).WritePrompt(p); err == nil || !strings.Contains(err.Error(), "URL") {
		t.Errorf("an image's URL gave %v", err)
	}
}

func TestReasoningThatNoLongerFitsIsDropped(t *testing.T) {
	const request = `{"messages":[{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"hm","signature":"sig"}}},{"text":"a"}]}],` +
		`"additionalModelRequestFields":{"thinking":{"type":"enabled"}}}`
	const unsigned = `"messages":[{"role":"assistant","content":[{"text":"a"}]}]`
	for complaint, want := range map[string]string{
		"messages.1.content.0: Invalid `signature` in `thinking` block": `{"additionalModelRequestFields":{"thinking":{"type":"enabled"}},` + unsigned + `}`,
		"a final `assistant` message must start with a thinking block":  `{` + unsigned + `,"additionalModelRequestFields":{}}`,
		"Input is too long for requested model.":                        "",
	} {
		if got := reasoning.Mend([]byte(request), complaint); string(got) != want {
			t.Errorf("%s gave %s", complaint, got)
		}
	}
	if got := reasoning.Unsign([]byte(request), func(signature string) bool { return signature != "sig" }); string(got) != request {
		t.Errorf("the model's own reasoning became %s", got)
	}
}
