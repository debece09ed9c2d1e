package harness_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

func TestWhatAResponseMeans(t *testing.T) {
	choice := func(fields string) string { return `{"choices":[{"message":{"content":"Par"},` + fields + `}]}` }
	for _, c := range []struct {
		status       int
		header, body string
		// want is the fork's status and failure, its call's outcome, and the requests made.
		want string
	}{
		{200, "", choice(`"finish_reason":"abort"`), "error backend_failed backend_failed 2"},
		{200, "", choice(`"finish_reason":"insufficient_system_resource"`), "error backend_failed backend_failed 2"},
		{200, "", choice(`"finish_reason":"stop","error":{"code":502,"message":"gone"}`), "error backend_failed backend_failed 2"},
		{200, "", choice(`"finish_reason":"novel"`), "done  unknown_finish 1"},
		{200, "", `{"error":{"code":"insufficient_quota","message":"pay"}}`, "stopped backend_failed backend_failed 1"},
		{200, "", `{"error":{"type":"invalid_request_error","message":"too long"}}`, "error backend_failed rejected 1"},
		{403, "", `{"error":{"code":403,"message":"Your input was flagged by moderation"}}`, "error backend_failed rejected 1"},
		{403, "", `{"error":{"message":"no"}}`, "stopped credentials_unavailable credentials_unavailable 1"},
		{503, "X-Should-Retry: false", `{}`, "error backend_failed backend_failed 1"},
		{404, "X-Should-Retry: true", `{}`, "error backend_failed backend_failed 2"},
		{503, "Retry-After-Ms: 86400000", `{}`, "stopped backend_failed backend_failed 1"},
	} {
		s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, _ mockmodel.Request) {
			w.Header().Set("Retry-After", "0")
			if name, value, ok := strings.Cut(c.header, ": "); ok {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		fork := s.run("models: {m: {base_url: $URL, model: id, retries: 1}}\nstimuli: [say: hi]", harness.Options{}).only()
		s.want(c.header+c.body, fmt.Sprintf("%s %s %s %d", fork.Status, fork.Failure, fork.Calls[0].Outcome, len(s.server.Requests())), c.want)
	}
}

func TestARateLimitInsideA200UsesNoRetry(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Number > 3 {
			mockmodel.Reply(w, r, "ok")
			return
		}
		w.Header().Set("Retry-After-Ms", "1")
		fmt.Fprint(w, `{"error":{"type":"rate_limit_error","message":"slow down"}}`)
	}))
	s.want("reply", repliesOf(s.run("models: {m: {base_url: $URL, model: id, retries: 1}}\nstimuli: [say: hi]", harness.Options{}).only()), "ok")
}

func TestTokensThatOnlySomeCountsShowAreCosted(t *testing.T) {
	for api, c := range map[string]struct {
		body string
		cost float64
	}{
		"openai": {`{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":101}}`, 1 + 1000},
		"anthropic": {`{"content":[],"usage":{"input_tokens":1,"output_tokens":1,"iterations":[{"input_tokens":1,"output_tokens":1},` +
			`{"input_tokens":50,"output_tokens":5,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":10}}]}}`, 51 + 60 + 20*1.25 + 10*2},
	} {
		s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, _ mockmodel.Request) { fmt.Fprint(w, c.body) }))
		r := s.run("models: {m: {api: "+api+", base_url: $URL, model: id, price: {input: 1, output: 10, cache_write: 1.25}}}\nstimuli: [say: hi]", harness.Options{})
		s.want(api, r.Totals.Spent, c.cost/1e6)
	}
}

func TestHeadersAreSentAndNeverStored(t *testing.T) {
	const token = "canary-0123456789-canary"
	t.Setenv("GATEWAY_TOKEN", token)
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return r.Header.Get("X-Team") + " " + r.Header.Get("Authorization") }))
	const scenario = `models: {m: {base_url: $URL, model: id, headers: {X-Team: lab, Authorization: "Bearer ${GATEWAY_TOKEN}"}}}` + "\nstimuli: [say: hi]\n"
	r := s.record(scenario, harness.Options{})
	s.want("sent", s.server.Requests()[0].Header.Get("Authorization"), "Bearer "+token)
	s.want("reply", repliesOf(r.only()), "lab Bearer [key]")
	s.must(filepath.WalkDir(s.dir, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), token) {
			t.Errorf("%s holds the token", path)
		}
		return err
	}))
	t.Setenv("GATEWAY_TOKEN", "")
	s.want("label", s.check(strings.Replace(scenario, "lab", "other", 1)).Totals.Label, runs.Exact)
	s.want("without it", s.run(scenario, harness.Options{Calls: harness.Live}).only().Failure, "credentials_unavailable")
	for addition, want := range map[string]string{
		"variants: {a: {models: {m: {headers: {X-Team: b}}}}}": "cannot change the headers",
		"variants: {a: {models: {m: {endpoint: chat}}}}":       "cannot change the endpoint",
	} {
		if _, err := s.Load(s.write("s.yaml", scenario+addition)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", addition, err)
		}
	}
}

func TestTheChatMindGivesAModelItsReasoningBack(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.Number == 1 {
			fmt.Fprint(w, `{"choices":[{"message":{"reasoning_content":"hm","tool_calls":[{"id":"1","function":{"name":"look","arguments":"{}"},`+
				`"extra_content":{"google":{"thought_signature":"sig"}}}]}}]}`)
			return
		}
		mockmodel.Reply(w, r, r.Body.Get("messages.1.[reasoning_content,tool_calls.0.extra_content.google.thought_signature]").Raw)
	}))
	r := s.run(loneModel+"config: {tools: [{name: look, result: a}]}\nstimuli: [say: hi]", harness.Options{})
	s.want("sent back", repliesOf(r.only()), `["hm","sig"]`)
}
