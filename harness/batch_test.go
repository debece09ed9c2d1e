package harness_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockbatch"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/vendors"
	"github.com/forklab/forklab/runs"
)

const twoSteps = "stimuli: [{say: 'first {{trial}}'}, {say: second}]\n"

var batchAPIs = map[string]string{
	"chat":      "api: openai, base_url: ROOT/v1, params: {max_tokens: 7}",
	"responses": "api: openai, base_url: ROOT/v1, endpoint: responses, params: {max_output_tokens: 7}",
	"anthropic": "api: anthropic, base_url: ROOT, params: {max_tokens: 7}",
	"gemini":    "api: gemini, base_url: ROOT, params: {generationConfig: {maxOutputTokens: 7}}",
}

// batchStudy has a strict mock behind a batch API. Each answer costs 70 cents, or half that in a batch.
type batchStudy struct {
	*study
	provider *mockbatch.Server
	model    *vendors.Server
	models   string
	// fail gives the status with which a request to the model fails, if it does.
	fail func(body string) int
	at   atomic.Pointer[func(moment string) int]
}

func eachBatchAPI(t *testing.T, test func(s *batchStudy, api string)) {
	for api := range batchAPIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(newBatchStudy(t, api), api)
		})
	}
}

func newBatchStudy(t *testing.T, api string) *batchStudy {
	s := &batchStudy{model: &vendors.Server{}, fail: func(string) int { return 0 }}
	s.provider = &mockbatch.Server{Polls: 1, Model: http.HandlerFunc(s.answer), At: func(moment string) int {
		if at := s.at.Load(); at != nil {
			return (*at)(moment)
		}
		return 0
	}}
	server := httptest.NewServer(s.provider)
	s.study = newStudy(t, &mockmodel.Server{Server: server})
	s.models = fmt.Sprintf("models: {m: {%s, model: id, batch: true, price: {input: 0, output: 100000}}}\n", strings.ReplaceAll(batchAPIs[api], "ROOT", server.URL))
	return s
}

func (s *batchStudy) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if status := s.fail(string(body)); status != 0 {
		kind := map[int]string{http.StatusBadRequest: "invalid_request_error"}[status]
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"message":"not this one"}}`, kind)
		return
	}
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	r.Header = r.Header.Clone()
	r.Header.Set("X-Goog-Api-Key", vendors.Key)
	r.Header.Set("Authorization", "Bearer "+vendors.Key)
	s.model.ServeHTTP(w, r)
}

// interruptAt returns a context that ends at a moment, which then fails with a status.
func (s *batchStudy) interruptAt(moment string) context.Context {
	ctx, cancel := context.WithCancel(s.Context())
	s.at.Store(new(func(now string) int {
		if now != moment {
			return 0
		}
		s.at.Store(nil)
		cancel()
		return http.StatusBadGateway
	}))
	return ctx
}

func TestForksGoThroughABatchAPIInWavesAtHalfPrice(t *testing.T) {
	eachBatchAPI(t, func(s *batchStudy, _ string) {
		// The variants share their first call, and no fork works for as long as it waits.
		scenario := s.models + "trials: 30\nstimuli: [{say: 'first {{trial}}'}, {id: aside, say: aside}, {say: last}]\nvariants: {a: {}, b: {omit: [aside]}}\n"
		run := s.record(scenario, harness.Options{Jobs: 2})
		s.want("batches", s.provider.Sizes(), []int{30, 60, 30})
		s.want("totals", []any{run.Totals.Done, run.Totals.Errored, run.Totals.LiveCalls, cents(run.Totals.Spent)}, []any{60, 0, 120, 120 * 35})

		plain := strings.Replace(scenario, "batch: true, ", "", 1)
		replay := s.check(plain)
		s.want("without batch", []any{replay.Totals.Label, replay.Totals.Outcome, replay.Definition}, []any{runs.Exact, run.Totals.Outcome, run.Definition})
		s.want("with it", s.check(scenario).Totals.Label, runs.Exact)
		s.want("calls", len(s.model.Visits()), 120)
	})
}

func TestWarmUpsAndJudgesGoInBatchesToo(t *testing.T) {
	t.Parallel()
	s := newBatchStudy(t, "chat")
	s.write("warmup.yaml", s.models+"stimuli: [{say: hello}]")
	run := s.run(s.models+"trials: 5\nsnapshot: {from: warmup.yaml}\nstimuli: [{say: 'q {{trial}}', expect: [{judge: 'It is {{trial}}.'}]}]", oneJob)
	s.want("batches", s.provider.Sizes()[:3], []int{1, 5, 5})
	s.want("status", run.Status, runs.Done)
}

func TestWaitingForABatchIsNoPartOfAForksDuration(t *testing.T) {
	t.Parallel()
	s := newBatchStudy(t, "chat")
	// Seven polls take more than 1.5 s.
	s.provider.Polls = 7
	run := s.run(s.models+"stimuli: [{say: hi}]\nlimits: {duration: 1s}", oneJob)
	s.want("errors", run.Totals.Errored, 0)
}

func TestOnlyFailedAndExpiredItemsAreSentAgain(t *testing.T) {
	eachBatchAPI(t, func(s *batchStudy, _ string) {
		var seen sync.Map
		s.fail = func(body string) int {
			_, isRepeat := seen.LoadOrStore(body, true)
			switch {
			case strings.Contains(body, "first 4"):
				return http.StatusBadRequest
			case isRepeat:
			case strings.Contains(body, "first 2"):
				return http.StatusInternalServerError
			case strings.Contains(body, "first 3"):
				return mockbatch.Expire
			}
			return 0
		}
		run := s.run(s.models+"trials: 6\nstimuli: [{say: 'first {{trial}}'}]", oneJob)
		s.want("batches", s.provider.Sizes(), []int{6, 2})
		s.want("totals", []any{run.Totals.Done, run.Totals.Errored, cents(run.Totals.Spent)}, []any{5, 1, 5 * 35})
	})
}

func TestAnInterruptedBatchIsCollectedAndNeverSentTwice(t *testing.T) {
	for _, moment := range []string{mockbatch.Sending, mockbatch.Sent, mockbatch.Polling} {
		t.Run(moment, func(t *testing.T) {
			eachBatchAPI(t, func(s *batchStudy, _ string) {
				// Other batches of the same size come before and after.
				other := s.models + "name: other\ntrials: 4\nstimuli: [{say: 'other {{trial}}'}]"
				s.run(other, harness.Options{Calls: harness.Live})
				stopped := s.collect(s.Lab.Run(s.interruptAt(moment), s.load(s.models+twoSteps+"trials: 4"), oneJob))
				s.want("stopped", []any{stopped.Status, stopped.Totals.InBatches}, []any{runs.Stopped, 4})
				for range 3 {
					s.run(other, harness.Options{Calls: harness.Live})
				}
				run := s.resume(stopped.Run, harness.ResumeOptions{})
				s.want("resumed", []any{run.Status, run.Totals.LiveCalls, cents(run.Totals.Spent), run.Totals.InBatches}, []any{runs.Done, 8, 8 * 35, 0})
				s.want("calls", len(s.model.Visits()), 4*4+8)
			})
		})
	}
}

func TestALostReplyIsLookedForInTheSameRun(t *testing.T) {
	eachBatchAPI(t, func(s *batchStudy, _ string) {
		s.interruptAt(mockbatch.Sent)
		s.want("status", s.run(s.models+twoSteps+"trials: 3", oneJob).Status, runs.Done)
		s.want("batches", s.provider.Sizes(), []int{3, 3})
	})
}

func TestABatchInDoubtIsSentAgainOnlyWhenAsked(t *testing.T) {
	eachBatchAPI(t, func(s *batchStudy, _ string) {
		stopped := s.collect(s.Lab.Run(s.interruptAt(mockbatch.Sent), s.load(s.models+twoSteps+"trials: 3"), oneJob))
		s.at.Store(new(func(moment string) int { return map[string]int{mockbatch.Listing: http.StatusForbidden}[moment] }))
		for range 2 {
			stopped = s.resume(stopped.Run, harness.ResumeOptions{})
			s.want(stopped.StopReason, strings.Contains(stopped.StopReason, "cannot tell whether it was"), true)
			s.want("batches", s.provider.Sizes(), []int{3})
		}
		s.want("when asked", s.resume(stopped.Run, harness.ResumeOptions{RetryErrors: true}).Status, runs.Done)
		s.want("batches", s.provider.Sizes(), []int{3, 3, 3})
	})
}

func TestAWaitingBatchIsOfferedAndReused(t *testing.T) {
	t.Parallel()
	s := newBatchStudy(t, "chat")
	scenario := s.models + twoSteps + "trials: 3"
	stopped := s.collect(s.Lab.Run(s.interruptAt(mockbatch.Polling), s.load(scenario), oneJob))
	s.want("status", s.run(scenario, harness.Options{Reuse: stopped.Run}).Status, runs.Done)
	s.want("batches", s.provider.Sizes(), []int{3, 3})
	offered := 0
	s.run(scenario, harness.Options{Calls: harness.Live, Offer: func(_ *runs.Run, answers int) { offered = answers }})
	s.want("offered", offered, 3)
}

func TestCapsHoldInBatches(t *testing.T) {
	t.Parallel()
	for limits, raised := range map[string]harness.ResumeOptions{"cost: 1.8": {MaxCost: new(math.MaxFloat32)}, "calls: 5": {MaxCalls: new(99)}} {
		s := newBatchStudy(t, "chat")
		run := s.collect(s.Lab.Run(s.interruptAt(mockbatch.Polling), s.load(s.models+twoSteps+"trials: 4\nlimits: {"+limits+"}"), oneJob))
		for range 2 {
			run = s.resume(run.Run, harness.ResumeOptions{})
			s.want(limits, []any{run.Status, run.Totals.LiveCalls, cents(run.Totals.Spent), s.provider.Sizes()}, []any{runs.Stopped, 5, 5 * 35, []int{4, 1}})
		}
		run = s.resume(run.Run, raised)
		s.want("raised", []any{run.Status, s.provider.Sizes()}, []any{runs.Done, []int{4, 1, 3}})
	}
}

func TestWhatCannotWaitForABatchIsRefused(t *testing.T) {
	t.Parallel()
	s := newBatchStudy(t, "chat")
	for more, reason := range map[string]string{
		"mind: {command: [cat]}": "a mind that is a program cannot wait",
		"tools: {shop: {command: [cat]}}\nconfig: {use_tools: [shop]}": "would keep its MCP server",
	} {
		_, err := s.Lab.Run(t.Context(), s.load(s.models+twoSteps+more), oneJob)
		s.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), reason), true)
	}
	_, err := s.Lab.Run(t.Context(), s.load(s.models+twoSteps), harness.Options{UntilDecided: true})
	s.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "use one or the other"), true)
	_, err = s.Prepare(s.load(s.models+twoSteps), oneJob)
	s.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "run it on one machine"), true)
	_, err = s.Prepare(s.load("models: {used: {model: id}, unused: {model: id, batch: true}}\nllm_roles: {default: used}\n"+twoSteps), oneJob)
	s.must(err)
	_, err = s.Load(s.write("azure.yaml", "models: {m: {api: azure, model: id, batch: true}}\n"+twoSteps))
	s.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "batch"), true)
	s.want("batches", s.provider.Sizes(), []int(nil))
}

func TestABatchInAKeptJournalIsAskedFor(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		w.WriteHeader(http.StatusNotFound)
	}))
	t.Setenv("MOCK_URL", s.server.URL+"/v1")
	dir := filepath.Join(s.dir, "run")
	s.must(os.CopyFS(dir, os.DirFS("../cmd/forklab/testdata/released/v2/batched")))
	run, err := runs.Open(dir)
	s.must(err)
	s.want("status", s.resume(run, harness.ResumeOptions{}).Status, runs.Stopped)
	s.wantUpstream(1)
	s.want("what it asks for", s.server.Requests()[0].Path, "/v1/batches/batch_1")
}
