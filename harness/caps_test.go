package harness_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// Each call to this model costs 30 cents, which is also its worst case.
const dearModel = "models: {m: {base_url: $URL, model: id, params: {max_tokens: 2}, price: {input: 0, output: 150000}}}\n"

func cents(dollars float64) int { return int(math.Round(dollars * 100)) }

func TestACapHoldsAcrossWorkersAndResumes(t *testing.T) {
	for limits, raised := range map[string]harness.ResumeOptions{"cost: 1": {MaxCost: new(1.5)}, "calls: 3": {MaxCalls: new(5)}} {
		s := newStudy(t, countingServer())
		r := s.run(dearModel+"stimuli: [{say: hi}, {say: again}]\ntrials: 20\nlimits: {"+limits+"}", harness.Options{Jobs: 8})
		s.wantUpstream(3)
		r = s.resume(r.Run, harness.ResumeOptions{Jobs: 1})
		s.wantUpstream(3)
		s.want(limits, []any{r.Status, r.Totals.LiveCalls, cents(r.Totals.Spent), r.Totals.Errored}, []any{runs.Stopped, 3, 90, 0})

		r = s.resume(s.resume(r.Run, raised).Run, harness.ResumeOptions{})
		s.wantUpstream(5)
		s.want("spent under the raised cap", cents(r.Totals.Spent), 150)
	}
}

func TestACallLostInFlightCountsTowardsTheCap(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var s *study
	crashed := filepath.Join(t.TempDir(), "run")
	s = newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		if r.Number == 2 {
			// The folder as it is now is what a kill would leave.
			if run, err := s.Store.Find(""); err == nil {
				_ = os.CopyFS(crashed, os.DirFS(run.Dir))
			}
			cancel()
		}
		return "ok"
	}))
	s.collect(s.Lab.Run(ctx, s.load(dearModel+"stimuli: [{say: hi}]\ntrials: 9\nlimits: {cost: 1}"), oneJob))
	run, err := runs.Open(crashed)
	s.must(err)
	reason := s.resume(run, harness.ResumeOptions{}).StopReason
	s.want(reason, strings.Contains(reason, "($0.3 by requests that got no answer"), true)
	s.wantUpstream(3)
}

func TestOnlyAttemptsThatMayBeBilledUseTheCap(t *testing.T) {
	s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		w.Header().Set("Retry-After", "0")
		switch r.Number {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			w.WriteHeader(http.StatusInternalServerError)
		case 3:
			w.Header().Set("Content-Length", "1000")
		}
		mockmodel.Reply(w, r, "ok")
	}))
	r := s.run(dearModel+"stimuli: [{say: hi}]\ntrials: 9\nlimits: {cost: 1}", oneJob)
	s.want("forks done", r.Totals.Done, 2)
	const reason = "$0.9 of the $1 that limits.cost allows is used ($0.3 by requests that got no answer but may be billed)"
	s.want(r.StopReason, strings.HasPrefix(r.StopReason, reason), true)
	s.wantUpstream(5)
}

func TestACostCapNeedsAPriceAndAnOutputLimit(t *testing.T) {
	s := newStudy(t, countingServer())
	const rest = "stimuli: [{say: hi}]\nlimits: {cost: 1}"
	_, err := s.Lab.Run(s.Context(), s.load(loneModel+rest), oneJob)
	s.want("without a price", err != nil && strings.Contains(err.Error(), "has no price"), true)
	r := s.run("models: {m: {base_url: $URL, model: id, price: {input: 1, output: 1}}}\n"+rest, oneJob)
	s.want("without an output limit", strings.Contains(r.StopReason, "max_tokens"), true)
	s.wantUpstream(0)
}

func TestADryRunForetellsTheCallsAndMakesNone(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprint(r.Number, " GRADE: PASS") }))
	const scenario = dearModel + `
stimuli: [{say: hi}, {id: aside, say: aside}, {say: bye, expect: [{judge: Polite.}]}, {say: again}]
variants: {plain: {}, short: {omit: [aside]}, terse: {config: {system: Be brief.}}}`
	recorded := s.record(scenario, oneJob).Totals.LiveCalls
	options := harness.Options{Trials: 3}
	estimate, err := s.Estimate(s.Context(), s.load(scenario), options)
	s.must(err)
	s.wantUpstream(recorded)
	stored, _ := os.ReadDir(filepath.Join(s.Store.Dir, "runs"))
	s.want("the store has the one run and its .gitignore", len(stored), 2)
	totals, m := s.run(scenario, options).Totals, estimate.Models[0]
	s.want("forecast", []int{estimate.Forks, estimate.CutShort, m.Recorded, m.Live, cents(*m.CostLow), cents(*m.CostHigh)},
		[]int{9, 0, recorded, totals.LiveCalls, 0, cents(totals.Spent)})
}

func TestAThrottledModelDoesNotHoldUpAnother(t *testing.T) {
	const trials = 40
	var fast, slowInFlight, slowPeak atomic.Int64
	fastDone := make(chan struct{})
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		if r.Body.Get("model").Str == "fast" {
			if fast.Add(1) == trials {
				close(fastDone)
			}
			return "ok"
		}
		if n := slowInFlight.Add(1); n > 1 {
			slowPeak.Store(n)
		}
		defer slowInFlight.Add(-1)
		// The run ends only if the fast model can finish while the slow one answers nothing.
		<-fastDone
		return "ok"
	}))
	var variants strings.Builder
	for i := range 6 {
		fmt.Fprintf(&variants, "slow%d: {config: {system: s%[1]d}}, ", i)
	}
	r := s.run(`models: {slow: {base_url: $URL, model: slow, concurrency: 1}, fast: {base_url: $URL, model: fast}}
llm_roles: {default: slow}
stimuli: [{say: hi}]
variants: {`+variants.String()+`fast: {llm_roles: {default: fast}}}`, harness.Options{Jobs: 4, Trials: trials})
	s.want("forks done, and calls beyond the model's concurrency", []int{r.Totals.Done, int(slowPeak.Load())}, []int{7 * trials, 0})
}
