package dispatch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
)

const simulatedLatency = 100 * time.Millisecond

// simulation runs calls on a fake clock against a provider that refuses as it is told.
type simulation struct {
	model       provider.Model
	calls, jobs int
	// refuse returns the Retry-After of a 429, or "" to answer.
	refuse func(number, inFlight int64, elapsed time.Duration) string

	started                     time.Time
	requests, inFlight, refused atomic.Int64
	took                        time.Duration
	failures                    []error
}

func (s *simulation) AppendAnswer(tape.Request, tape.Answer) error { return nil }

func (s *simulation) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	inFlight := s.inFlight.Add(1)
	defer s.inFlight.Add(-1)
	if wait := s.refuse(s.requests.Add(1), inFlight, time.Since(s.started)); wait != "" {
		s.refused.Add(1)
		w.Header().Set("Retry-After", wait)
		w.WriteHeader(http.StatusTooManyRequests)
		return w.Result(), nil
	}
	time.Sleep(simulatedLatency)
	fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":900,"completion_tokens":100}}`)
	return w.Result(), nil
}

func (s *simulation) run(t *testing.T) *simulation {
	s.model.API, s.model.BaseURL = "openai", "http://127.0.0.1/v1"
	if s.refuse == nil {
		s.refuse = func(int64, int64, time.Duration) string { return "" }
	}
	synctest.Test(t, func(t *testing.T) {
		r, err := New(Options{Journal: s})
		if err != nil {
			t.Fatal(err)
		}
		r.network.client.Transport, s.started = s, time.Now()
		var next atomic.Int64
		var workers sync.WaitGroup
		var mutex sync.Mutex
		for range s.jobs {
			workers.Go(func() {
				for next.Add(1) <= int64(s.calls) {
					request := Request{Name: "m", Model: &s.model, Path: openai.ChatPath, Body: []byte(`{"messages":[]}`)}
					if _, err := r.Group("", 1).Fork("").Call(t.Context(), request); err != nil {
						mutex.Lock()
						s.failures = append(s.failures, err)
						mutex.Unlock()
					}
				}
			})
		}
		workers.Wait()
		s.took = time.Since(s.started)
	})
	return s
}

func (s *simulation) wantDone(t *testing.T, what string, soonest, latest time.Duration) {
	t.Helper()
	t.Logf("%s: %s, %d refusals", what, s.took, s.refused.Load())
	if len(s.failures) > 0 {
		t.Errorf("%s: %v", what, s.failures[0])
	}
	if s.took < soonest || s.took > latest {
		t.Errorf("%s took %s, want %s to %s", what, s.took, soonest, latest)
	}
}

func TestDeclaredLimitsAreKeptAndUsedInFull(t *testing.T) {
	const second = time.Second
	(&simulation{model: provider.Model{Concurrency: 4}, calls: 200, jobs: 32}).run(t).wantDone(t, "concurrency", 5*second, 5*second)
	(&simulation{model: provider.Model{RPM: 60}, calls: 121, jobs: 32}).run(t).wantDone(t, "rpm", 120*second, 121*second)
	// Each call takes 1,000 tokens, far more than its request suggests.
	(&simulation{model: provider.Model{TPM: 30_000}, calls: 61, jobs: 1}).run(t).wantDone(t, "tpm by usage", 120*second, 121*second)
	limited := provider.Model{TPM: 30_000, Params: []byte(`{"max_tokens":1000}`)}
	(&simulation{model: limited, calls: 61, jobs: 32}).run(t).wantDone(t, "tpm by max_tokens", 120*second, 123*second)
}

func refuseIf(condition bool) string {
	if condition {
		return "1"
	}
	return ""
}

func TestScatteredRefusalsCostOnlyTheirOwnWaits(t *testing.T) {
	s := &simulation{calls: 2000, jobs: 64, refuse: func(number, _ int64, _ time.Duration) string { return refuseIf(number%10 == 0) }}
	// The answers and the waits come to 6.6 s for each worker, and the last calls may be refused several times.
	s.run(t).wantDone(t, "every tenth refused", 6*time.Second, 13*time.Second)
}

func TestTheLoadAdaptsToAnUndeclaredLimit(t *testing.T) {
	s := &simulation{model: provider.Model{Retries: new(1)}, calls: 2000, jobs: 64}
	s.refuse = func(_, inFlight int64, _ time.Duration) string { return refuseIf(inFlight > 5) }
	if s.run(t).wantDone(t, "five at a time", 40*time.Second, 50*time.Second); s.refused.Load() > 1000 {
		t.Errorf("%d requests were refused", s.refused.Load())
	}
}

func TestTheLoadRecoversQuicklyAfterASpellOfRefusals(t *testing.T) {
	s := &simulation{calls: 2000, jobs: 64, refuse: func(_, _ int64, elapsed time.Duration) string { return refuseIf(elapsed < time.Minute) }}
	if s.run(t).wantDone(t, "a minute of refusals", 63*time.Second, 66*time.Second); s.refused.Load() > 200 {
		t.Errorf("%d requests were refused", s.refused.Load())
	}
}

func TestRefusalsWithoutEndStopTheRun(t *testing.T) {
	for wait, latest := range map[string]time.Duration{"86400": 0, "1": quotaAfter + time.Minute} {
		s := (&simulation{calls: 100, jobs: 8, refuse: func(int64, int64, time.Duration) string { return wait }}).run(t)
		for _, err := range s.failures {
			if failure := stopped(err); !failure.Stops || !strings.Contains(failure.Message, "429") {
				t.Fatalf("Retry-After %s: %v", wait, err)
			}
		}
		if len(s.failures) != s.calls || s.took > latest {
			t.Errorf("Retry-After %s: %d calls stopped after %s", wait, len(s.failures), s.took)
		}
	}
}
