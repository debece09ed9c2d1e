package harness_test

import (
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// respondingAs answers each request with the JSON that its last message names.
func respondingAs(bodies map[string]string) *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) { fmt.Fprint(w, bodies[r.LastText()]) })
}

func TestOnlyDeclaredParamsAreSent(t *testing.T) {
	s := newStudy(t, countingServer())
	s.run(`models: {m: {base_url: $URL, model: id, params: {temperature: 0}}}
stimuli: [{say: hi}]
variants: {zero: {}, unset: {models: {m: {params: {temperature: null}}}}}`, oneJob)
	s.want("zero", s.server.Requests()[0].Body.Raw, `{"model":"id","messages":[{"role":"user","content":"hi"}],"temperature":0}`)
	s.want("unset", s.server.Requests()[1].Body.Raw, `{"model":"id","messages":[{"role":"user","content":"hi"}]}`)
}

func TestUnusableRepliesAreCountedApartFromWrongOnes(t *testing.T) {
	s := newStudy(t, respondingAs(map[string]string{
		"truncated": `{"choices":[{"message":{"content":null},"finish_reason":"length"}]}`,
		"empty":     `{"choices":[{"message":{"content":" "},"finish_reason":"stop"}]}`,
		"refused":   `{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`,
		"ok":        `{"choices":[{"message":{"content":"No."},"finish_reason":"stop"}]}`,
	}))
	r := s.run(loneModel+"cases: [{id: truncated}, {id: empty}, {id: refused}, {id: ok}]\nstimuli: [{say: '{{id}}', expect: [{not_contains: 'no'}]}]", oneJob)
	for _, fork := range r.forks {
		s.want("outcomes", []any{fork.Steps[0].Outcome, fork.Calls[0].Outcome, *fork.Passed}, []any{fork.Case, fork.Case, false})
		s.want("unknown usage", []bool{fork.Calls[0].Input == nil, fork.Calls[0].Cost == nil}, []bool{true, true})
	}
	s.want("forks", len(r.forks), 4)
}

func TestCachedTokensCostTheSameInBothAPIs(t *testing.T) {
	s := newStudy(t, respondingAs(map[string]string{
		"openai":    `{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":100,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":75}}}`,
		"anthropic": `{"content":[{"type":"text","text":"a"}],"usage":{"input_tokens":25,"cache_read_input_tokens":75,"output_tokens":4}}`,
	}))
	const scenario = `models:
  o: &o {base_url: $URL, model: id, price: {input: 2, cache_read: 0.2, output: 10}}
  a: {<<: *o, api: anthropic}
llm_roles: {default: o}
stimuli: [{say: openai}, {route: {default: a}}, {say: anthropic}]`
	calls := s.record(scenario, oneJob).only().Calls
	for _, call := range calls {
		s.want("buckets", []int64{*call.Input, *call.CacheRead, *call.CacheWrite, *call.Output}, []int64{25, 75, 0, 4})
		s.want("cost in millionths", math.Round(*call.Cost*1e6), 25*2+75*0.2+4*10.0)
	}
	s.want("paths", s.server.Requests()[0].Path+" "+s.server.Requests()[1].Path, "/v1/chat/completions /v1/messages")
	replayed := s.run(scenario, oneJob)
	s.want("replayed cost and spending", []float64{*replayed.only().Calls[0].Cost, replayed.Totals.Spent}, []float64{*calls[0].Cost, 0})
}

func TestThinkingBlocksGoBackOnlyToTheirOwnModel(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		thinking := fmt.Sprintf(`{"type":"thinking","thinking":"hm","signature":"by-%s"}`, r.Body.Get("model").Str)
		if sent := r.Body.Get(`messages.1.content.#(type=="thinking")`); sent.Exists() && sent.Raw != thinking {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprintf(w, `{"content":[%s,{"type":"text","text":"kept %v"}]}`, thinking, strings.Contains(r.Body.Raw, "signature"))
	}))
	s.write("warm.yaml", "stimuli: [{say: think}]")
	r := s.run(`models: {a: {api: anthropic, base_url: $URL, model: a}, b: {api: anthropic, base_url: $URL, model: b}}
llm_roles: {default: a}
snapshot: {from: warm.yaml}
stimuli: [{say: again}]
variants: {same: {}, other: {llm_roles: {default: b}}}`, oneJob)
	same, other := r.forks["same/default/1"], r.forks["other/default/1"]
	s.want("replies", []string{repliesOf(same), repliesOf(other)}, []string{"kept true", "kept false"})
	s.want("dropped turns", other.Measures["thinking_turns_dropped"], 1.0)
}

func TestFailuresAreTypedAndOnlyRejectionsAreRecorded(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		switch r.LastText() {
		case "rejected":
			w.WriteHeader(http.StatusBadRequest)
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "html":
			fmt.Fprint(w, "<html>")
		case "cut":
			w.Header().Set("Content-Length", "100")
		case "hidden":
			fmt.Fprint(w, `{"error":{"message":"overloaded"}}`)
		}
	}))
	const scenario = loneModel + "cases: [{id: rejected}, {id: broken}, {id: html}, {id: cut}, {id: hidden}]\nstimuli: [{say: '{{id}}', expect: [{not_contains: x}]}]"
	recorded, checked := s.record(scenario, oneJob), s.check(scenario)
	for id, want := range map[string][]string{
		"rejected": {"backend_failed", runs.Exact}, "broken": {"backend_failed", runs.Approximate}, "html": {"invalid_output", runs.Approximate},
		"cut": {"transport_failed", runs.Approximate}, "hidden": {"backend_failed", runs.Approximate},
	} {
		fork := recorded.forks["default/"+id+"/1"]
		s.want(id, []string{fork.Failure, checked.forks["default/"+id+"/1"].Label}, want)
		s.want(id+" is an error without a score", []any{fork.Status, fork.Score == nil}, []any{runs.Error, true})
	}
}

func TestRetriesAreAttemptsOfOneCall(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Number < 3 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(map[int]int{1: http.StatusTooManyRequests, 2: http.StatusBadGateway}[r.Number])
		}
		mockmodel.Reply(w, r, "fine")
	}))
	const scenario = "models: {m: {base_url: $URL, model: id}}\nstimuli: [{say: hi}]"
	calls := s.record(scenario, oneJob).only().Calls
	s.want("calls, attempts and occurrence", []int{len(calls), calls[0].Attempts, calls[0].N}, []int{1, 3, 1})
	s.want("label", s.check(scenario).Totals.Label, runs.Exact)
}

func TestAKeyIsNeededOnlyLiveAndIsNeverStored(t *testing.T) {
	const key = "sk-canary-0123456789"
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.LastText() == "denied" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		mockmodel.Reply(w, r, r.Header.Get("Authorization"))
	}))
	const head = "models: {m: {base_url: $URL, model: id, key_env: FORKLAB_TEST_KEY}}\n"
	t.Setenv("FORKLAB_TEST_KEY", key)
	s.record(head+"stimuli: [{say: hi}]", oneJob)
	s.want("header", s.server.Requests()[0].Header.Get("Authorization"), "Bearer "+key)
	s.want("a bad key", s.run(head+"stimuli: [{say: denied}]", oneJob).only().Failure, "credentials_unavailable")
	_ = filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), key) {
			t.Errorf("%s holds the key", path)
		}
		return nil
	})

	t.Setenv("FORKLAB_TEST_KEY", "")
	s.want("recorded forks", s.run(head+"stimuli: [{say: hi}]", oneJob).Totals.Done, 1)
	r := s.run(head+"stimuli: [{say: new}]\ntrials: 50", oneJob)
	s.want("stopped at the first live call", []any{r.Totals.Stopped, len(r.forks), strings.Contains(r.StopReason, "FORKLAB_TEST_KEY")}, []any{50, 1, true})
	s.wantUpstream(2)
}

func TestNoVariantGradesItself(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		switch {
		case !strings.HasPrefix(r.LastText(), "Rubric"):
			return r.Body.Get("model").Str
		case strings.Contains(r.LastText(), "confusing"):
			return "Hard to say."
		}
		return "Judged by " + r.Body.Get("model").Str + ". GRADE: PASS"
	}))
	r := s.run(loneModel+`stimuli: [{say: hi, expect: [{judge: It is polite.}]}]
variants: {base: {}, other: {models: {m: {model: other}}}, confusing: {models: {m: {model: confusing}}}}`, oneJob)
	s.want("reason", r.forks["other/default/1"].Expectations[0].Reason, "Judged by id. GRADE: PASS")
	confusing := r.forks["confusing/default/1"]
	s.want("a judge that fails", []any{confusing.Status, confusing.Failure, len(confusing.Expectations)}, []any{runs.Error, "invalid_output", 0})
}
