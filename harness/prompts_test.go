package harness_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/internal/testing/vendors"
	"github.com/forklab/forklab/runs"
)

const pngFile = "\x89PNG\r\n\x1a\n and enough after it to be an image"

var pngBase64 = base64.StdEncoding.EncodeToString([]byte(pngFile))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everyAPI returns a study whose server is strict, and the keys that give it a variant for each API.
func everyAPI(t *testing.T) (*study, string) {
	t.Setenv("MOCK_KEY", vendors.Key)
	strict := &vendors.Server{}
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		strict.ServeHTTP(w, &http.Request{Method: http.MethodPost, URL: must(url.Parse(r.Path)), Header: r.Header, Body: io.NopCloser(strings.NewReader(r.Body.Raw))})
	}))
	return s, strings.ReplaceAll(`models:
  chat: {base_url: URL/v1, model: chat, key_env: MOCK_KEY}
  responses: {base_url: URL/v1, model: responses, endpoint: responses, key_env: MOCK_KEY}
  anthropic: {api: anthropic, base_url: URL/v1, model: claude, key_env: MOCK_KEY}
  gemini: {api: gemini, base_url: URL/v1beta, model: gemini, key_env: MOCK_KEY}
  bedrock: {api: bedrock, base_url: URL, model: nova, key_env: MOCK_KEY}
matrix: {llm_roles.default: [chat, responses, anthropic, gemini, bedrock]}
`, "URL", s.server.URL)
}

func (s *study) wantAllDone(r result, forks int) {
	s.Helper()
	s.want("forks", len(r.forks), forks)
	for name, fork := range r.forks {
		s.want(name, fork.Status+fork.Error, runs.Done)
	}
}

func TestARunStandsAloneAndHoldsAnImageOnce(t *testing.T) {
	s, apis := everyAPI(t)
	files := []string{s.write("a.png", pngFile), s.write("system.md", "You are {{id}}.\n")}
	scenario := apis + `config: {system: {file: system.md}}
cases: [{id: one, p: a.png}, {id: two, p: ` + pngBase64 + `}]
stimuli: [{say: {text: "What is {{id}}?", image: "{{p}}"}}, {restart: true}, {say: {image: a.png}}]`
	recorded := s.record(scenario, harness.Options{})
	s.wantAllDone(recorded, 10)
	for _, request := range s.server.Requests() {
		id := map[bool]string{true: "one", false: "two"}[strings.Contains(request.Body.Raw, "What is one?")]
		s.want("system and image", []bool{strings.Contains(request.Body.Raw, `"You are `+id+`."`), strings.Contains(request.Body.Raw, pngBase64)}, []bool{true, true})
	}
	input := recorded.forks["default=chat/one/1"].Steps[0].Input
	s.want(input, strings.HasPrefix(input, "What is one?\n[image: png, 43 bytes, "), true)
	s.want("copies", strings.Count(string(must(os.ReadFile(filepath.Join(s.dir, "s.recording.jsonl")))), pngBase64), 1)
	s.want("checked", s.check(scenario).Totals.Label, runs.Exact)

	s.write("a.png", pngFile+"!")
	s.want("checked with another image", s.check(scenario).Totals.Label, runs.Approximate)
	for _, file := range files {
		s.want("removed", os.Remove(file), nil)
	}
	s.want("replayed", s.collect(s.Replay(s.Context(), recorded.Run, harness.Options{})).Totals.Label, runs.Exact)
	s.wantUpstream(20)
}

func TestASetupFillsPromptsFromItsOwnRow(t *testing.T) {
	s := newStudy(t, countingServer())
	s.run(loneModel+`config: {system: "In {{lang}}."}
setup: {key: story, cases: [{id: a, lang: Latin}], stimuli: [say: first]}
cases: [{story: a, lang: Greek}, {story: a, lang: Dutch}]
stimuli: [say: second]`, oneJob)
	var systems []string
	for _, request := range s.server.Requests() {
		systems = append(systems, request.Body.Get("messages.0.content").Str)
	}
	slices.Sort(systems)
	s.want("systems", systems, []string{"In Dutch.", "In Greek.", "In Latin."})
}

// One conversation, which ends with the results of two calls, in three formats. The first repeats an id.
const loggedFormats = `cases:
  - id: chat
    log:
      - {role: system, content: Be brief.}
      - {role: user, content: Rome}
      - {role: assistant, content: null, tool_calls: [{id: a, type: function, function: {name: weather, arguments: '{"city":"Rome"}'}}]}
      - {role: tool, tool_call_id: a, content: ""}
      - {role: assistant, tool_calls: [{id: a, function: {name: weather, arguments: '{"city":"Oslo"}'}}, {id: "b:1", function: {name: weather, arguments: {city: Bern}}}]}
      - {role: tool, tool_call_id: "b:1", content: 7}
      - {role: tool, tool_call_id: a, content: cold}
      - {role: assistant, content: Cut off.}
  - id: anthropic
    log:
      system: [{type: text, text: Be brief.}]
      messages:
        - {role: user, content: [{type: text, text: Oslo and Bern}]}
        - {role: assistant, content: [{type: thinking, thinking: hm, signature: x}, {type: tool_use, id: a, name: weather, input: {city: Oslo}}, {type: tool_use, id: b, name: weather, input: {city: Bern}}]}
        - {role: user, content: [{type: tool_result, tool_use_id: a, content: [{type: text, text: cold}]}, {type: tool_result, tool_use_id: b, content: "7"}]}
        - {role: assistant, content: Cut off.}
  - id: responses
    log:
      - {role: developer, content: Be brief.}
      - {role: user, content: [{type: input_text, text: Oslo and Bern}]}
      - {type: function_call, call_id: a, name: weather, arguments: '{"city":"Oslo"}'}
      - {type: function_call, call_id: b, name: weather, arguments: '{"city":"Bern"}'}
      - {type: function_call_output, call_id: a, output: cold}
      - {type: function_call_output, call_id: b, output: "7"}
      - {type: message, role: assistant, content: [{type: output_text, text: Cut off.}]}
`

func TestAnyModelTakesTheNextTurnOfAnyLog(t *testing.T) {
	s, apis := everyAPI(t)
	scenario := apis + loggedFormats + `config: {tools: [{name: weather, result: x}]}
stimuli: [{history: {messages: log, before_reply: last}}, {restart: true}, {say: ""}]
expect: [{contains: Oslo is cold. Bern is 7.}, {not: {tool_called: weather}}]`
	r := s.record(scenario, harness.Options{})
	s.wantAllDone(r, 15)
	for name, fork := range r.forks {
		s.want(name+repliesOf(fork), []any{fork.Passed != nil && *fork.Passed, len(fork.Calls), len(fork.ToolUses)}, []any{true, 1, 0})
	}
	for _, request := range s.server.Requests() {
		s.want("system", strings.Count(request.Body.Raw, "Be brief."), 1)
	}
	s.want("label", s.check(scenario).Totals.Label, runs.Exact)
}

func TestAHistoryKeepsItsOrderAndItsJudgeSeesIt(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(mockmodel.Request) string { return "GRADE: PASS" }))
	s.write("log.json", `[{"role":"system","content":"Old."},{"role":"user","content":[{"type":"text","text":"{{a}}"},`+
		`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"`+pngBase64+`"}},{"type":"text","text":"b"}]}]`)
	r := s.run(loneModel+`config: {system: New.}
personality: Kind.
stimuli: [{history: {file: log.json}}, {say: "", expect: {judge: It fits.}}]`, oneJob)
	sent := s.server.Requests()[0].Body
	s.want("messages", sent.Get("[messages.#,messages.0.content,messages.1.content.#.type,messages.1.content.#.text]").Raw, `[2,"New.\n\nKind.",["text","image_url","text"],["{{a}}","b"]]`)
	s.want("judged", strings.Contains(s.server.Requests()[1].LastText(), "user: {{a}}"), true)
	s.want("notes", r.Notes, []string{"s.yaml:4: config.system takes the place of the history's own system message."})
}

func TestMindsThatTakeNoHistoryOrImagesAreRefused(t *testing.T) {
	s := newStudy(t, countingServer())
	s.write("a.png", pngFile)
	for _, mind := range []string{"cognitive", "frontier", "{run: [cat], sandbox: false}"} {
		_, err := s.Load(s.write("s.yaml", loneModel+"mind: "+mind+"\nstimuli: [history: [{role: user, content: hi}], say: {image: a.png}]"))
		s.want(fmt.Sprint(err), []bool{strings.Contains(fmt.Sprint(err), "takes no history"), strings.Contains(fmt.Sprint(err), "takes no images")}, []bool{true, true})
	}
}

func TestAnAgentGetsWhatItSaysItTakes(t *testing.T) {
	s := newStudy(t, countingServer())
	s.write("a.png", pngFile)
	s.write("who.md", "I am {{id}}.")
	s.write("agent.py", `import json, sys
for line in sys.stdin:
    request = json.loads(line)
    p = request["params"]
    if request["method"] == "restore":
        start, result = p, {"takes": p["config"]["takes"]}
    else:
        result = {"reply": json.dumps(p.get("messages") or p.get("images") or [start["personality"], start["config"]["system"]])}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`)
	r := s.run(`mind: {command: [`+strconv.Quote(testenv.Python(t))+`, agent.py]}
personality: {file: who.md}
config: {system: {file: who.md}}
cases: [{id: c}]
stimuli: [say: hi, history: [{role: user, content: "{{id}}"}], say: {image: a.png}]
variants: {all: {config: {takes: [history, images]}}, none: {config: {takes: []}}}`, oneJob)
	s.want("replies", repliesOf(r.forks["all/c/1"]), `["I am c.", {"file": "who.md"}]|[{"content": "c", "role": "user"}]|["data:image/png;base64,`+pngBase64+`"]`)
	s.want("refusal", strings.Contains(r.forks["none/c/1"].Error, `answer `+"`restore`"+` with {"takes": ["history"]}`), true)
}

func TestTauBenchLoadsAsHistories(t *testing.T) {
	s, apis := everyAPI(t)
	scenario := apis + "cases: " + strconv.Quote(testenv.Data(t, "tau-bench/gpt-4o-airline.json")) + "\nstimuli: [history: traj, say: '']"
	loaded := s.load(scenario)
	s.want("cases", len(loaded.Cases), 200)
	calls := 0
	for _, c := range loaded.Cases {
		ids := map[string]bool{}
		for _, message := range must(loaded.Script(c, 1)).Stimuli[0].Messages {
			for _, call := range message.ToolCalls {
				ids[call.ID] = true
			}
		}
		calls += len(ids)
	}
	s.want("tool calls, each with its own id", calls, 1164)
	s.wantAllDone(s.collect(s.Lab.Run(s.Context(), loaded, harness.Options{Limit: 5})), 25)
}
