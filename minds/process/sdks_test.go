package process_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/internal/testing/vendors"
)

// mockAPIs are the settings of a model on each API. Claude must think, so that it misses a lost block.
var mockAPIs = map[string]string{
	"chat":      "base_url: $HOST/v1, endpoint: chat",
	"responses": "base_url: $HOST/v1, endpoint: responses",
	"azure":     "base_url: $HOST, api: azure, endpoint: chat",
	"anthropic": "base_url: $HOST, api: anthropic, params: {thinking: {type: enabled, budget_tokens: 1024}}",
	"gemini":    "base_url: $HOST, api: gemini",
	"bedrock":   "base_url: $HOST, api: bedrock, params: {additionalModelRequestFields: {thinking: {type: enabled, budget_tokens: 1024}}}",
}

// everyAPI has a variant for each API. Each hands over to `other`, takes over again, and then has its system prompt edited.
func everyAPI(program, host, otherAPI string) string {
	model := func(name, api string) string {
		return fmt.Sprintf("\n  %s: {model: %[1]s, key_env: MOCK_KEY, %s}", name, strings.Replace(mockAPIs[api], "$HOST", host, 1))
	}
	models := model("other", otherAPI)
	var routes, variants string
	for name := range mockAPIs {
		var omitted []string
		for other := range mockAPIs {
			if other != name {
				omitted = append(omitted, other)
			}
		}
		models += model(name, name)
		routes += fmt.Sprintf("\n  - {id: %s, route: {default: %[1]s}}", name)
		variants += fmt.Sprintf("\n  %s: {llm_roles: {default: %[1]s}, omit: [%s]}", name, strings.Join(omitted, ", "))
	}
	return fmt.Sprintf(`
mind: {command: [python3, -B, %q]}
llm_roles: {default: other}
models:%s
cases: [{id: whole}, {id: streamed}]
stimuli:
  - say: Weather in Oslo and Zürich?
  - say: Thanks.
  - say: Thanks.
  - route: {default: other}
  - say: Weather in Rome and Oslo?%s
  - say: Weather in Rome?
  - observe: Edited.
  - say: Weather in Oslo and Rome?
variants:%s`, program, models, routes, variants)
}

func TestOfficialSDKsRecordOnEveryAPIAndReplay(t *testing.T) {
	for _, agent := range []struct{ file, module, api string }{
		{"on_agents.py", "agents", "responses"},
		{"on_anthropic.py", "anthropic", "anthropic"},
		{"on_genai.py", "google.genai", "gemini"},
		{"on_boto3.py", "boto3", "bedrock"},
	} {
		t.Run(agent.module, func(t *testing.T) {
			testenv.Python(t, agent.module)
			t.Setenv("MOCK_KEY", vendors.Key)
			mock := &vendors.Server{}
			server := httptest.NewServer(mock)
			defer server.Close()
			s := newStudy(t, nil)
			program := filepath.Join(testenv.Root(t), "minds", "process", "testdata", "sdks", agent.file)
			scenario := s.load(everyAPI(program, server.URL, agent.api))

			recorded := s.collect(s.lab.Record(t.Context(), scenario, harness.Options{Jobs: 1}))
			s.wantWeather(recorded)
			s.wantReasoningKeptApart(mock.Visits())

			server.Close()
			s.must(os.Unsetenv("MOCK_KEY"))
			replayed := s.collect(s.lab.Check(t.Context(), scenario, harness.Options{Jobs: 1}))
			s.wantWeather(replayed)
			for name, fork := range replayed.forks {
				s.want(name, fork.Label, "exact")
			}
		})
	}
}

func (s *study) wantWeather(r result) {
	s.Helper()
	s.want("forks", len(r.forks), 2*len(mockAPIs))
	for name, fork := range r.forks {
		var replies []string
		for _, step := range fork.Steps {
			if step.Kind == "say" {
				replies = append(replies, strings.TrimPrefix(step.Reply, fork.Variant+": "))
			}
		}
		s.want(name+" "+fork.Error, replies, []string{
			`Oslo is cold. Zürich is <wet> & "grey".`, "You are welcome.", "You are welcome.",
			"other: Rome is warm. Oslo is cold.", "Rome is warm.", "Oslo is cold. Rome is warm.",
		})
		for _, call := range fork.Calls {
			if call.Input == nil || call.Output == nil || *call.Input != 20 || *call.Output != 7 {
				s.Errorf("%s: the call in step %d has not the mock's usage: %+v", name, call.Step, call.Usage)
			}
		}
	}
}

func (s *study) wantReasoningKeptApart(visits []vendors.Visit) {
	s.Helper()
	returned, rejected := map[string]bool{}, map[string]bool{}
	for _, visit := range visits {
		edited := strings.HasSuffix(visit.System, "Edited.")
		switch {
		case visit.Foreign != nil:
			s.Errorf("a model got another's reasoning: %+v", visit)
		case edited && strings.Contains(visit.Complaint, "bound to a different conversation"):
			rejected[visit.Model] = true
		case strings.Contains(visit.Complaint, "`reasoning_content`") && slices.Contains([]string{"chat", "azure"}, visit.Model):
			// Only this complaint tells that a server wants the field on another model's calls.
		case visit.Complaint != "":
			s.Errorf("a request was rejected: %+v", visit)
		case visit.LostThisTurn, visit.Lost > 0 && (!edited || !rejected[visit.Model]):
			s.Errorf("a model lost its reasoning: %+v", visit)
		case visit.Returned > 0:
			returned[fmt.Sprint(visit.Model, visit.Streamed)] = true
		}
	}
	s.want("models whose reasoning returned, streamed and not", len(returned), 2*(len(mockAPIs)+1))
	s.want("models that refused an edited prefix", rejected, map[string]bool{"anthropic": true, "bedrock": true})
}
