package harness_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

const geminiModel = "models: {m: {api: gemini, base_url: $URL, model: id, retries: 0}}\n"

// geminiServer answers with the parts that a function gives.
func geminiServer(parts func(r mockmodel.Request) string) *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		fmt.Fprintf(w, `{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9}}`, parts(r))
	})
}

func TestTheChatMindAndTheJudgeOnGemini(t *testing.T) {
	const call = `{"functionCall":{"name":"weather","args":{}},"thoughtSignature":"c2ln"}`
	s := newStudy(t, geminiServer(func(r mockmodel.Request) string {
		switch {
		case strings.Contains(r.Body.Raw, "GRADE"):
			return `{"text":"GRADE: PASS"}`
		case strings.Contains(r.Body.Raw, "functionResponse"):
			return `{"text":"hm","thought":true},{"text":"Cold."}`
		}
		return call
	}))
	const scenario = `models:
  m: {api: gemini, base_url: $URL, model: id, params: {generation_config: {max_output_tokens: 9, response_mime_type: text/plain}}}
config: {tools: [{name: weather, result: frost}]}
stimuli: [{say: "Is it cold?", expect: [{judge: It says that it is cold.}]}]`
	fork := s.record(scenario, oneJob).only()
	s.want("reply", repliesOf(fork), "Cold.")
	s.want("judged", fork.Expectations[0].Passed, true)
	s.want("label", s.check(scenario).Totals.Label, runs.Exact)
	s.wantUpstream(3)
	second, judged := s.server.Requests()[1], s.server.Requests()[2]
	s.want("path", second.Path, "/v1/models/id:generateContent")
	s.want("signed call", second.Body.Get("contents.1.parts.0").Raw, call)
	s.want("result", second.Body.Get("contents.2.parts.0.functionResponse").Raw, `{"name":"weather","response":{"output":"frost"}}`)
	s.want("the judge's params", judged.Body.Get("generationConfig").Raw, `{"maxOutputTokens":9}`)
}

func TestTheCognitiveMindKeepsItsSchemaBesideGeminiParams(t *testing.T) {
	s := newStudy(t, geminiServer(func(mockmodel.Request) string { return `{"text":"{\"reply\":\"Noted, thanks.\"}"}` }))
	fork := s.run(`models: {m: {api: gemini, base_url: $URL, model: id, params: {generation_config: {top_k: 3}}}}
mind: cognitive
llm_roles: {default: none, respond: m}
stimuli: [{say: The dome is closed.}]`, oneJob).only()
	s.want("reply", repliesOf(fork), "Noted, thanks.")
	config := s.server.Requests()[0].Body.Get("generationConfig")
	s.want("config", config.Get("[topK,responseMimeType,responseJsonSchema.type]").Raw, `[3,"application/json","object"]`)
}

func TestTheOrderInAGeminiSchemaTellsVariantsApart(t *testing.T) {
	s := newStudy(t, geminiServer(func(mockmodel.Request) string { return `{"text":"hi"}` }))
	s.run(geminiModel+`stimuli: [{say: hi}]
variants:
  ab: {config: {tools: [{name: f, result: x, parameters: {type: object, properties: {a: {}, b: {}}}}]}}
  ba: {config: {tools: [{name: f, result: x, parameters: {type: object, properties: {b: {}, a: {}}}}]}}`, oneJob)
	s.wantUpstream(2)
}

func TestAGeminiRecordingHoldsEachMessageOnce(t *testing.T) {
	s := newStudy(t, geminiServer(func(mockmodel.Request) string { return `{"text":"hi"}` }))
	s.record(geminiModel+"stimuli: [{say: opening words}"+strings.Repeat(", {say: more}", 5)+"]", oneJob)
	recording, err := os.ReadFile(filepath.Join(s.dir, "s.recording.jsonl"))
	s.want("error", err, nil)
	s.wantUpstream(6)
	s.want("copies", strings.Count(string(recording), `{"parts":[{"text":"opening words"}],"role":"user"}`), 1)
}
