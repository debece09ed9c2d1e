package harness_test

import (
	"context"
	"fmt"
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

// unreliable echoes, but gives the status that it holds, if any, to messages that start with "bad".
func unreliable(status *atomic.Int64, body string) *mockmodel.Server {
	return mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if code := status.Load(); code != 0 && strings.HasPrefix(r.LastText(), "bad") {
			w.WriteHeader(int(code))
			fmt.Fprint(w, body)
			return
		}
		mockmodel.Reply(w, r, r.LastText())
	})
}

func holding(status int64) *atomic.Int64 {
	held := new(atomic.Int64)
	held.Store(status)
	return held
}

func TestResumeAfterAnOutageRepeatsTheForksThatItFailed(t *testing.T) {
	status := holding(http.StatusBadGateway)
	s := newStudy(t, unreliable(status, ""))
	r := s.run(loneModel+"stimuli: [{say: good}, {say: bad}]\ntrials: 100", oneJob)
	s.want("during the outage", []int{r.Totals.Done, r.Totals.Errored + r.Totals.Stopped}, []int{0, 100})
	status.Store(0)
	r = s.resume(r.Run, harness.ResumeOptions{})
	s.want("after it", []int{r.Totals.Done, r.Totals.LiveCalls}, []int{100, 200})
	s.wantUpstream(300)
}

func TestAnOutageStopsTheRunButRepeatedFailuresDoNot(t *testing.T) {
	s := newStudy(t, unreliable(holding(http.StatusInternalServerError), ""))
	r := s.run(loneModel+"stimuli: [{say: 'bad {{trial}}'}]\ntrials: 100", oneJob)
	s.want("stopped", []any{r.Status, strings.Contains(r.StopReason, "32 calls in a row")}, []any{runs.Stopped, true})
	s.wantUpstream(32)

	var cases strings.Builder
	for i := range 50 {
		fmt.Fprintf(&cases, "{id: bad%d}, {id: good%[1]d}, ", i)
	}
	r = s.run(loneModel+"stimuli: [{say: '{{id}}'}]\ncases: ["+cases.String()+"]\nlimits: {calls: 45}", oneJob)
	r = s.resume(r.Run, harness.ResumeOptions{Jobs: 1, MaxCalls: new(50)})
	s.want("past the cases that always fail", []any{r.Status, r.Totals.Done, r.Totals.Errored}, []any{runs.Done, 50, 50})
}

func TestASpentQuotaStopsAtOnceAndIsNeverRecorded(t *testing.T) {
	for status, body := range map[int64]string{
		http.StatusTooManyRequests: `{"error":{"code":"insufficient_quota"}}`,
		http.StatusBadRequest:      `{"error":{"message":"Your credit balance is too low to access the API."}}`,
		http.StatusPaymentRequired: "",
		http.StatusUnauthorized:    "",
	} {
		held := holding(status)
		s := newStudy(t, unreliable(held, body))
		const scenario = "models: {m: {base_url: $URL, model: id}}\ncases: [{id: good}, {id: bad}]\nstimuli: [{say: '{{id}}'}]\ntrials: 3"
		r := s.record(scenario, oneJob)
		s.want(fmt.Sprint("after ", status), []int{r.Totals.Done, r.Totals.Stopped, len(s.server.Requests())}, []int{3, 3, 4})
		held.Store(0)
		s.resume(r.Run, harness.ResumeOptions{})
		checked := s.check(scenario)
		s.want("the recording that resume wrote", []any{checked.Totals.Label, checked.Totals.Done}, []any{runs.Exact, 6})
		s.wantUpstream(7)
	}
}

func TestRetryErrorsRepeatsOnlyFailedForks(t *testing.T) {
	status := holding(http.StatusOK)
	s := newStudy(t, unreliable(status, "<html>"))
	r := s.run(loneModel+"cases: [{id: good}, {id: bad}]\nstimuli: [{say: hi}, {say: '{{id}}'}]", oneJob)
	status.Store(0)
	s.want("errors after a plain resume", s.resume(r.Run, harness.ResumeOptions{}).Totals.Errored, 1)
	s.wantUpstream(4)

	interrupted, cancel := context.WithCancel(s.Context())
	cancel()
	retry := harness.ResumeOptions{RetryErrors: true}
	s.want("totals after a retry that never began", s.collect(s.Resume(interrupted, r.Run, retry)).Totals, r.Totals)

	r = s.resume(r.Run, retry)
	s.want("forks and calls", []int{r.Totals.Done, r.Totals.LiveCalls}, []int{2, 4})
	s.wantUpstream(5)
}

func TestResumeWritesARecordingThatAKillPrevented(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = loneModel + "stimuli: [{say: hi}]\ntrials: 3"
	first, path := s.record(scenario, oneJob), filepath.Join(s.dir, "s.recording.jsonl")
	read := func() string {
		data, err := os.ReadFile(path)
		s.must(err)
		return string(data)
	}
	want := read()
	s.must(os.Remove(path))
	s.resume(first.Run, harness.ResumeOptions{})
	s.want("recording", read(), want)

	s.record(scenario, harness.Options{Calls: harness.Live})
	want = read()
	_, err := s.Resume(s.Context(), s.killed(first.Run, 0), harness.ResumeOptions{})
	s.want("a later recording stays", []any{read(), err != nil}, []any{want, true})
}

func TestReusePaysOnlyForWhatIsNew(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = loneModel + "stimuli: [{say: hi}]\ntrials: 3"
	three := s.run(scenario, oneJob)
	five := s.run(scenario, harness.Options{Jobs: 1, Trials: 5, Reuse: three.Run})
	for trial := 1; trial <= 5; trial++ {
		s.want("reply", repliesOf(five.forks[fmt.Sprint("default/default/", trial)]), fmt.Sprint(trial))
	}
	s.wantUpstream(5)
	s.want("live calls of a resume that starts over", s.resume(s.killed(five.Run, 0), harness.ResumeOptions{}).Totals.LiveCalls, 2)

	s.record(scenario, harness.Options{Calls: harness.Recorded, Reuse: three.Run})
	s.want("a recording made from a run", s.check(scenario).Totals.Label, runs.Exact)
	s.wantUpstream(7)
}
