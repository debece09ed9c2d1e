package harness_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

const years = loneModel + `masks: ['\d{4}']
stimuli: [{say: "Which year is it?"}]
variants:
  old: {config: {system: It is 2030.}}
`

func systemServer() *mockmodel.Server {
	return mockmodel.Say(func(r mockmodel.Request) string { return r.Body.Get("messages.0.content").Str })
}

func (r result) replyOf(variant string) string { return repliesOf(r.forks[variant+"/default/1"]) }

func TestVariantsShareAMaskedAnswerOnlyIfTheirRequestsWereEqual(t *testing.T) {
	const more = "  new: {config: {system: It is 2031.}}\n  same: {config: {system: It is 2030., window: 9}}\n"
	check := func(s *study, r result, live int) {
		s.Helper()
		s.want("replies", []string{r.replyOf("old"), r.replyOf("new"), r.replyOf("same")}, []string{"It is 2030.", "It is 2031.", "It is 2030."})
		s.want("live calls", r.Totals.LiveCalls, live)
	}
	t.Run("live", func(t *testing.T) {
		s := newStudy(t, systemServer())
		check(s, s.record(years+more, harness.Options{}), 2)
		// Each variant replays its own answer, whatever the masked text has become.
		r := s.check(strings.ReplaceAll(years+more, "203", "204"))
		check(s, r, 0)
		s.want("label", r.Totals.Label, runs.Exact)
	})
	t.Run("recorded", func(t *testing.T) {
		s := newStudy(t, systemServer())
		s.record(years, harness.Options{})
		check(s, s.run(years+more, harness.Options{}), 1)
	})
	t.Run("reused", func(t *testing.T) {
		s := newStudy(t, systemServer())
		check(s, s.run(years+more, harness.Options{Reuse: s.run(years, harness.Options{}).Run}), 1)
	})
	t.Run("after a shared prefix", func(t *testing.T) {
		s := newStudy(t, systemServer())
		const omitting = loneModel + `masks: ['\d{4}']
stimuli: [{id: a, observe: It is 2030.}, {id: b, observe: It is 2031.}, {say: Well}]
variants: {new: {omit: [a]}, old: {omit: [b]}}`
		r := s.record(omitting, harness.Options{})
		s.want("replies", r.replyOf("old")+r.replyOf("new"), "|It is 2030.|It is 2031.")
		s.want("label", s.check(omitting).Totals.Label, runs.Exact)
	})
}

func TestAPromptThatQuotesTheKeyReplaysWithoutIt(t *testing.T) {
	const key = "canary-0123456789-canary"
	const scenario = "models: {m: {base_url: $URL, model: id, key_env: QUOTED_KEY}}\nstimuli: [say: Is " + key + " safe]"
	s := newStudy(t, countingServer())
	t.Setenv("QUOTED_KEY", key)
	s.record(scenario, harness.Options{})
	if recording, _ := os.ReadFile(filepath.Join(s.dir, "s.recording.jsonl")); strings.Contains(string(recording), key) {
		t.Error("the recording holds the key")
	}
	t.Setenv("QUOTED_KEY", "")
	s.want("label", s.check(scenario).Totals.Label, runs.Exact)
}

func TestEveryClassOfVariantsStepsItsPrefixOnce(t *testing.T) {
	s := newStudy(t, countingServer())
	var stepped atomic.Int64
	s.setProbe(func(context.Context, minds.Host, minds.Stimulus) string { return fmt.Sprint(stepped.Add(1)) })
	s.run("mind: probe\n"+script(10)+`variants:
  a: {}
  a-cut: {omit: [s10]}
  b-cut: {omit: [s10], config: {x: 1}}
  b: {config: {x: 1}}`, harness.Options{})
	s.want("steps", stepped.Load(), int64(20))
}

func TestAVariantRunsNoMoreThanARoundAheadOfAThrottledOne(t *testing.T) {
	var mutex sync.Mutex
	asked := map[string]int{}
	lead := 0
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		model := r.Body.Get("model").Str
		if model == "slow" {
			time.Sleep(500 * time.Microsecond)
		}
		mutex.Lock()
		asked[model]++
		lead = max(lead, asked["fast"]-asked["slow"])
		mutex.Unlock()
		mockmodel.Reply(w, r, "ok")
	}))
	r := s.run(`models: {fast: {base_url: $URL, model: fast}, slow: {base_url: $URL, model: slow, concurrency: 1}}
variants: {fast: {llm_roles: {default: fast}}, slow: {llm_roles: {default: slow}}}
stimuli: [say: hi]
cases: `+rows(1500), harness.Options{})
	s.want("forks", r.Totals.Done, 3000)
	if lead > 2*256+8 {
		t.Errorf("the fast variant was %d forks ahead", lead)
	}
}

func TestARunThatStopsEarlyHasSeenASampleOfItsFile(t *testing.T) {
	s := newStudy(t, countingServer())
	var cases strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&cases, "{id: %s-%d}, ", map[bool]string{true: "easy", false: "hard"}[i < 500], i)
	}
	r := s.run(loneModel+"limits: {calls: 256}\nstimuli: [say: hi]\ncases: ["+cases.String()+"]", oneJob)
	hard := 0
	for _, fork := range r.forks {
		if fork.Status == runs.Done && strings.HasPrefix(fork.Case, "hard") {
			hard++
		}
	}
	s.want("kind of stop", r.StopKind, "max_calls")
	if hard < 100 || hard > 156 {
		t.Errorf("%d of the first 256 cases were from the file's second half", hard)
	}
}
