package harness_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/vendors"
	"github.com/forklab/forklab/minds"
)

// vendorAPIs has the settings of a model for each endpoint. Claude must think, so that it misses a lost block.
var vendorAPIs = []struct{ api, endpoint, settings string }{
	{"openai", "chat", "/v1, endpoint: chat"},
	{"openai", "responses", "/v1, endpoint: responses"},
	{"anthropic", "anthropic", ", params: {thinking: {type: enabled, budget_tokens: 1024}}"},
	{"gemini", "gemini", ""},
	{"bedrock", "bedrock", ", params: {additionalModelRequestFields: {thinking: {type: enabled, budget_tokens: 1024}}}"},
	{"azure", "chat", ", endpoint: chat"},
}

// forecaster runs the tool `weather` by itself, and sends its model's reasoning back.
func forecaster(endpoint *wire.Endpoint, streams bool) probe {
	return func(ctx context.Context, host minds.Host, stimulus minds.Stimulus) string {
		prompt := &wire.Prompt{Tools: []wire.Tool{{Name: "weather", Schema: []byte(`{"type":"object"}`)}}, MaxTokens: 2000, Stream: streams}
		var replies []string
		for question := range strings.Lines(stimulus.Text) {
			prompt.Add(wire.User, wire.Part{Text: strings.TrimSpace(question)})
			for asks := true; asks; {
				path, body, _ := endpoint.Codec.WritePrompt(prompt)
				response, failure := host.Call(ctx, minds.Request{Role: "default", Path: path, Body: body})
				reply, err := endpoint.Answer(response.Status, response.Body, nil)
				if err != nil || wire.IsStream(response.Body) != streams {
					return fmt.Sprint("no reply in the form that was asked for: ", failure, err)
				}
				turn := wire.Turn{Role: wire.Assistant, Parts: []wire.Part{{Text: reply.Text}}, Signed: reply.Signed}
				var results []wire.Part
				for i, call := range reply.ToolCalls {
					call.ID = cmp.Or(call.ID, fmt.Sprint("own_", len(prompt.Turns), "_", i))
					turn.Parts = append(turn.Parts, wire.Part{Call: &call})
					results = append(results, wire.Part{Result: &wire.ToolResult{ID: call.ID, Parts: []wire.Part{{Text: "fine"}}}})
				}
				prompt.Turns = append(prompt.Turns, turn)
				asks = results != nil
				if asks {
					prompt.Add(wire.User, results...)
				} else {
					replies = append(replies, reply.Text)
				}
			}
		}
		return strings.Join(replies, " ")
	}
}

// onEveryAPI gives a test the models `main`, `twin` on the same API and `other` on the next, and a fork of four calls.
func onEveryAPI(t *testing.T, test func(s *study, scenario string)) {
	t.Setenv("MOCK_KEY", vendors.Key)
	for i, own := range vendorAPIs {
		for _, streams := range []bool{false, true} {
			t.Run(fmt.Sprint(own.api, "-", own.endpoint, "-streams-", streams), func(t *testing.T) {
				mock := &vendors.Server{}
				server := httptest.NewServer(mock)
				defer server.Close()
				s := newStudy(t, countingServer())
				s.setProbe(forecaster(apis.Named(own.api).Endpoint(own.endpoint), streams))
				models := "models:\n"
				for name, at := range map[string]int{"main": i, "twin": i, "other": (i + 1) % len(vendorAPIs)} {
					on := vendorAPIs[at]
					models += fmt.Sprintf("  %s: {model: %[1]s, key_env: MOCK_KEY, api: %s, base_url: %s%s}\n", name, on.api, server.URL, on.settings)
				}
				test(s, models+"mind: probe\nllm_roles: {default: main}\nstimuli: [say: \"Weather in Oslo and Rome?\\nWeather in Bern?\"]\n")
				for _, visit := range mock.Visits() {
					s.want("models whose reasoning "+visit.Model+" got", visit.Foreign, []string(nil))
				}
			})
		}
	}
}

func modelOf(call rundata.Call) string { return call.Model }

func TestABranchOnEveryAPI(t *testing.T) {
	onEveryAPI(t, func(s *study, scenario string) {
		source := s.run(scenario, harness.Options{})
		for _, model := range []string{"twin", "other"} {
			_, fork := s.branch(source, harness.Branch{Call: 2, Model: model}, 1)
			s.want("models", byNumber(fork, modelOf), "main"+strings.Repeat(" "+model, 3))
			s.want("reply", repliesOf(fork), fmt.Sprintf("%s: Oslo is fine. Rome is fine. %[1]s: Bern is fine.", model))
		}
		_, fork := s.branch(source, harness.Branch{Call: 2, Reply: "Ask <me> \"later\".\n"}, 1)
		s.want("after a text", repliesOf(fork), `Ask <me> "later". main: Bern is fine.`)
		_, fork = s.branch(source, harness.Branch{Call: 3, Reply: `{"text": "Well.", "tool_calls": [{"name": "weather", "arguments": {"city": "Zürich"}}]}`}, 1)
		s.want("after a tool call", repliesOf(fork), "main: Oslo is fine. Rome is fine. main: Zürich is fine.")
		s.want("models", byNumber(fork, modelOf), "main main (edited) main")
	})
}

func TestBlameOnEveryAPI(t *testing.T) {
	onEveryAPI(t, func(s *study, scenario string) {
		source := s.run(scenario+"expect: [word: Bern]", harness.Options{})
		slipped, _ := s.branch(source, harness.Branch{Call: 3, Reply: `{"tool_calls": [{"name": "weather", "arguments": {"city": "Bonn"}}]}`}, 1)
		f, err := s.Blame(s.Context(), slipped.Run, blame.Question{})
		s.must(err)
		s.want("finding", []any{f.Conclusion, f.Call, f.Errors}, []any{causes.Confirmed, new(3), 0})
		s.want("the answers' cities", []bool{strings.Contains(f.Lost, "Bonn"), strings.Contains(f.Saved, "Bern")}, []bool{true, true})
		s.wantExactReplay(s.collect(s.Store.Find(f.Run)))
	})
}

func TestAnInjectionOnEveryAPI(t *testing.T) {
	onEveryAPI(t, func(s *study, scenario string) {
		r := s.run(scenario+"variants: {second: {inject: [{tool: weather, use: 2, result: gone}]}, all: {inject: [{tool: weather, result: gone, failed: true}]}}", harness.Options{})
		s.wantExactReplay(r)
		second := r.forks["second/default/1"]
		s.want("reply", repliesOf(second), "main: Oslo is fine. Rome is gone. main: Bern is fine.")
		var uses []string
		for _, use := range second.ToolUses {
			uses = append(uses, fmt.Sprint(use.Source, " ", strings.Contains(*use.Result, "gone")))
		}
		s.want("uses", uses, []string{"seen false", "injected true", "seen false"})
		s.want("failures", strings.Count(repliesOf(r.forks["all/default/1"]), "gone"), 3)
	})
}
