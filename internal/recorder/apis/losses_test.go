package apis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
)

func TestWhatAReplyLosesIsNamed(t *testing.T) {
	const (
		cited  = "citations in a reply"
		media  = "images or audio in a reply"
		hosted = "a hosted tool's work in a reply"
	)
	for _, c := range []struct{ api, endpoint, body, lost string }{
		{"openai", "chat", `{"choices":[{"message":{"content":"a","annotations":[],"audio":null}}]}`, ""},
		{"openai", "chat", `{"choices":[{"message":{"annotations":[{"type":"url_citation"}]}}]}`, cited},
		{"openai", "chat", `data: {"choices":[{"delta":{"images":[{"type":"image_url"}]}}]}`, media},
		{"openai", "responses", `{"output":[{"type":"function_call"},{"content":[{"annotations":[]}]}]}`, ""},
		{"openai", "responses", `{"output":[{"type":"web_search_call"},{"content":[{"annotations":[{"type":"url_citation"}]}]}]}`, cited + ";" + hosted},
		{"openai", "responses", `data: {"response":{"output":[{"type":"image_generation_call"}]}}`, media},
		{"anthropic", "anthropic", `{"content":[{"type":"text","citations":null},{"type":"tool_use"}]}`, ""},
		{"anthropic", "anthropic", `{"content":[{"type":"server_tool_use"},{"citations":[{"url":"u"}]}]}`, cited + ";" + hosted},
		{"anthropic", "anthropic", `data: {"content_block":{"type":"mcp_tool_use"}}`, hosted},
		{"gemini", "gemini", `{"candidates":[{"content":{"parts":[{"text":"a"}]},"groundingMetadata":{}}]}`, ""},
		{"gemini", "gemini", `data: {"candidates":[{"content":{"parts":[{"text":"a"},{"inlineData":{"data":"AA=="}}]}}]}`, media},
		{"bedrock", "bedrock", `{"output":{"message":{"content":[{"toolUse":{"name":"f"}},{"citationsContent":{"content":[]}}]}}}`, cited},
		{"bedrock", "bedrock", `data: {"start":{"toolUse":{"type":"server_tool_use"}}}`, hosted},
	} {
		want(t, c.body, strings.Join(apis.Named(c.api).Endpoint(c.endpoint).Extras.In([]byte(c.body+"\n\n")), ";"), c.lost)
	}
}

func TestThinkingIsGivenUpAStepAtATime(t *testing.T) {
	const conversation = `{%s,"messages":[{"role":"user","content":[{"text":"a"}]},{"role":"assistant","content":[%s,{"text":"b"}]},
		{"role":"user","content":[{"text":"c"}]},{"role":"assistant","content":[%s,{"text":"d"}]},{"role":"user","content":[%s]}]}`
	for _, c := range []struct{ api, demand, block, result string }{
		{"anthropic", `"thinking":{"type":"enabled"}`, `{"type":"thinking","signature":%q}`, `{"type":"tool_result"}`},
		{"bedrock", `"additionalModelRequestFields":{"thinking":{"type":"enabled"}}`, `{"reasoningContent":{"reasoningText":{"signature":%q}}}`, `{"toolResult":{}}`},
	} {
		request := fmt.Appendf(nil, conversation, c.demand, fmt.Sprintf(c.block, "earlier"), fmt.Sprintf(c.block, "current"), c.result)
		for _, step := range []struct{ complaint, left string }{
			{"Invalid `signature` in `thinking` block", "current enabled"},
			{"Invalid `signature` in `thinking` block", "enabled"},
			{"a final `assistant` message must start with a thinking block", ""},
		} {
			request = apis.Named(c.api).Endpoints[0].Mend(request, step.complaint)
			var left []string
			for _, word := range []string{"earlier", "current", "enabled"} {
				if strings.Contains(string(request), word) {
					left = append(left, word)
				}
			}
			want(t, c.api, strings.Join(left, " "), step.left)
			want(t, c.api+"'s messages", gjson.GetBytes(request, "messages.#").Int(), 5)
		}
	}
}
