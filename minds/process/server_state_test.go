package process_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// storingModel counts each conversation's turns, and finishes a job in the background at the third poll, after failing the second.
func storingModel() *mockmodel.Server {
	var mutex sync.Mutex
	uses := map[string]int{}
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		respond := func(id, status, text string, background bool) {
			fmt.Fprintf(w, `{"id":%q,"object":"response","status":%q,"background":%t,"usage":{"input_tokens":10,"output_tokens":2},
				"output":[{"type":"message","content":[{"type":"output_text","text":%q}]}]}`, id, status, background, text)
		}
		id, conversation := fmt.Sprint("resp_", r.Number), r.Body.Get("conversation").Str
		uses[r.Path+conversation]++
		switch used := uses[r.Path+conversation]; {
		case r.Path == "/v1/chat/completions":
			mockmodel.Reply(w, r, r.LastText())
		case r.Path == "/v1/conversations" && r.Body.Get("model").Exists():
			w.WriteHeader(http.StatusBadRequest)
		case r.Path == "/v1/conversations":
			fmt.Fprintf(w, `{"id":"conv_%d"}`, r.Number)
		case r.Body.Get("background").Bool():
			respond("job", "queued", "", true)
		case r.Path == "/v1/responses/job" && used == 1:
			respond("job", "in_progress", "", true)
		case r.Path == "/v1/responses/job" && used == 2:
			w.WriteHeader(http.StatusInternalServerError)
		case r.Path == "/v1/responses/job":
			respond("job", "completed", "finished", true)
		case conversation != "":
			respond(id, "completed", fmt.Sprint("turn ", used), false)
		default:
			respond(id, "completed", "from "+r.Body.Get("model").Str+r.Path, false)
		}
	})
}

const (
	createConversation = `{say: "http POST /conversations {}"}`
	useConversation    = `{say: 'http POST /responses {"model":"any","conversation":"LAST","input":"hi"}'}`
	twoVariants        = "variants: {a: {}, b: {config: {x: 1}}}\n"
)

func stimuli(all ...string) string { return "stimuli: [" + strings.Join(all, ", ") + "]\n" }

func (s *study) record(scenario string) result {
	s.Helper()
	return s.collect(s.lab.Record(s.Context(), s.load(scenario), harness.Options{Jobs: 1}))
}

func (s *study) check(scenario string) result {
	s.Helper()
	return s.collect(s.lab.Check(s.Context(), s.load(scenario), harness.Options{Jobs: 1}))
}

func TestEachForkHasItsOwnConversation(t *testing.T) {
	s := newStudy(t, storingModel())
	head := puppetMind + loneModel + twoVariants
	scenario := head + stimuli(createConversation, useConversation, useConversation)
	recorded, checked := s.record(scenario), s.check(scenario)
	for _, name := range []string{"a/default", "b/default"} {
		s.want("reply", lastReply(recorded.forks[name]), "turn 2")
		s.want("label", checked.forks[name].Label, runs.Exact)
	}
	s.want("requests", len(s.server.Requests()), 6)

	longer := s.run(head + stimuli(createConversation, useConversation, useConversation, useConversation))
	s.wantFailure(longer.forks["a/default"], runs.Error, "server_state", "--calls live")
	s.want("requests", len(s.server.Requests()), 6)
}

func TestAConversationMadeElsewhereIsRefused(t *testing.T) {
	s := newStudy(t, storingModel())
	head := puppetMind + loneModel
	fixed := s.run(head + stimuli("{say: keep conv_fixed}", useConversation))
	s.wantFailure(fixed.only(), runs.Error, "server_state", `did not create the conversation "conv_fixed"`)
	s.want("requests", len(s.server.Requests()), 0)

	s.write("warm.yaml", loneModel+stimuli(createConversation))
	inherited := s.run(head + "snapshot: {from: warm.yaml}\n" + stimuli(useConversation))
	s.wantFailure(inherited.forks["default/default"], runs.Error, "server_state", "did not create")

	branched := s.run(head + "variants: {a: {}, b: {omit: [aside]}}\n" + stimuli(createConversation, "{say: pid, id: aside}", useConversation))
	s.want("the fork that goes on", lastReply(branched.forks["a/default"]), "turn 1")
	s.wantFailure(branched.forks["b/default"], runs.Error, "server_state", "did not create")
}

func TestABackgroundResponseIsOneCall(t *testing.T) {
	s := newStudy(t, storingModel())
	const poll = "{say: http GET /responses/LAST}"
	scenario := puppetMind + loneModel + stimuli(`{say: 'http POST /responses {"model":"any","background":true}'}`, poll, poll)
	fork := s.record(scenario).only()
	s.want("reply", lastReply(fork), "finished")
	s.want("calls", len(fork.Calls), 1)
	s.want("tokens", fork.Calls[0].Input, new(int64(10)))
	s.want("label", s.check(scenario).only().Label, runs.Exact)
	s.want("requests", len(s.server.Requests()), 4)
}

func TestTheCostCapAllowsForWhatCompactionWrites(t *testing.T) {
	s := newStudy(t, storingModel())
	scenario := puppetMind + "models: {m: {base_url: $URL, model: id, price: {input: 0, output: 1000}}}\n" + stimuli(`{say: 'http POST /responses/compact {"model":"any"}'}`)
	s.wantFailure(s.run(scenario+"limits: {cost: 0.5}").only(), runs.Stopped, "stopped", "limits.cost")
	s.want("cost", s.run(scenario + "limits: {cost: 2}").only().Calls[0].Cost, new(0.002))
}

const twoRoles = "models: {m: {base_url: $URL, model: usual}, n: {base_url: $URL, model: special}}\nllm_roles: {default: m, other: n}\n"

var buildOnAResponse = []string{`{say: 'http POST /responses {"model":"other"}'}`, `{say: 'http POST /responses {"previous_response_id":"LAST"}'}`}

func TestARequestWithoutAModelGoesToTheMaker(t *testing.T) {
	s := newStudy(t, storingModel())
	fork := s.run(puppetMind + twoRoles + stimuli(append(buildOnAResponse, "{say: http GET /responses/LAST}")...)).only()
	s.want("reply", fork.Steps[1].Reply, "from special/v1/responses")
	s.want("model", fork.Calls[2].Model, "n")
	s.want("tokens of a stored response", fork.Calls[2].Input, new(int64(0)))
}

func TestAResponseThatVariantsShareIsNotDeleted(t *testing.T) {
	s := newStudy(t, storingModel())
	scenario := puppetMind + loneModel + twoVariants + stimuli(buildOnAResponse[0], "{say: http DELETE /responses/LAST}")
	s.want("done", s.run(scenario).Totals.Done, 2)
	s.want("requests", len(s.server.Requests()), 1)
	s.run(scenario + "independent: true")
	s.want("requests", len(s.server.Requests()), 1+4)
}

func TestAMissEndsAProgramThatWouldRetryForEver(t *testing.T) {
	s := newStudy(t, nil)
	s.record(puppetMind + loneModel + stimuli("{say: insist hello}"))
	s.wantFailure(s.check(puppetMind+loneModel+stimuli("{say: insist goodbye}")).only(), runs.Stopped, "missed", "no answer")
}

func TestASwallowedRefusalIsNeverExact(t *testing.T) {
	s := newStudy(t, nil)
	scenario := puppetMind + loneModel + stimuli("{say: ask hello}")
	t.Setenv("PUPPET_ASIDE", "GET /health")
	s.record(scenario)
	for _, c := range []struct{ onRestore, aside, label string }{
		{"", "GET /health", runs.Exact},
		{"GET /health", "", runs.Exact},
		{"", "", runs.Exact},
		{"", "GET /files/1", runs.Diverged},
		{"GET /files/1", "", runs.Diverged},
		{"", "POST /moderations {}", runs.Diverged},
		{"POST /chat/completions {}", "", runs.Diverged},
	} {
		t.Setenv("PUPPET_ON_RESTORE", c.onRestore)
		t.Setenv("PUPPET_ASIDE", c.aside)
		s.want(c.onRestore+"|"+c.aside, s.check(scenario).only().Label, c.label)
	}
}

// The first release made the recording, with a mock, from these very stimuli.
func TestARecordingThatSharedAConversationReplays(t *testing.T) {
	s := newStudy(t, nil)
	recording, err := os.ReadFile("testdata/v1.state.recording.jsonl")
	s.must(err)
	s.write("s.recording.jsonl", string(recording))
	t.Setenv("PUPPET_ASIDE", "POST /moderations {}")
	head, steps := puppetMind+twoRoles+twoVariants, append(buildOnAResponse, "{say: ask hello}", "{say: keep conv_fixed}", useConversation)
	checked := s.check(head + stimuli(steps...))
	s.want("labels", checked.forks["a/default"].Label+" "+checked.forks["b/default"].Label, "exact exact")
	s.want("old rules", len(checked.OldRules), 3)
	s.wantFailure(s.run(head + stimuli(append(steps, useConversation)...)).forks["a/default"], runs.Error, "server_state", "did not create")
	s.want("requests", len(s.server.Requests()), 0)
}

func TestAFailedForkNamesWhatWasWithheld(t *testing.T) {
	s := newStudy(t, nil)
	t.Setenv("OPENAI_ADMIN_KEY", "canary-0123456789")
	t.Setenv("AWS_ACCESS_KEY_ID", "canary-9876543210")
	const rest = "models: {m: bedrock/id}\n"
	fork := s.run(puppetMind + rest + stimuli("{say: crash no access}")).only()
	s.wantFailure(fork, runs.Error, "crashed", "OPENAI_ADMIN_KEY")
	s.wantFailure(fork, runs.Error, "crashed", "AWS_ACCESS_KEY_ID")
	environment := lastReply(s.run("mind: {command: $PUPPET, pass_env: [OPENAI_ADMIN_KEY, AWS_ACCESS_KEY_ID]}\n" + rest + stimuli("{say: env}")).only())
	s.want("passed on", strings.Count(environment, "=canary-"), 2)
	s.want("tracing is off", strings.Contains(environment, "OPENAI_AGENTS_DISABLE_TRACING=1"), true)
}
