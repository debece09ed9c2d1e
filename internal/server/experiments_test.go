package server

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// deadAddress holds a port that refuses connections, so that no other server can take it.
func (l *testLab) deadAddress() string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	l.check(err)
	l.t.Cleanup(func() { _ = syscall.Close(socket) })
	l.check(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	l.check(err)
	return fmt.Sprint("http://127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// writePair writes two variants over two cases. The baseline's model is at an address of its own.
func (l *testLab) writePair(name, address string, retries int, more string) string {
	return l.write(name+".yaml", fmt.Sprintf(`models:
  far: {base_url: "%s/v1", model: echo, retries: %d}
  near: {base_url: "%s/v1", model: upper}
llm_roles: {default: near}
cases: [{id: a, text: "tide at 6"}, {id: b, text: wind}]
stimuli: [{say: "{{text}}", expect: [{matches: "^[^a-z]+$"}]}]
variants: {far: {llm_roles: {default: far}}, near: {}}
%s
`, address, retries, l.mock.URL, more))
}

func (l *testLab) terminalReport(run *runs.Run) string {
	var text bytes.Buffer
	l.check(present.Report(l.t.Context(), &text, run, present.Style{}))
	return text.String()
}

func (l *testLab) countCalls(what string, want int, do func()) {
	l.t.Helper()
	before := len(l.mock.Requests())
	do()
	if calls := len(l.mock.Requests()) - before; calls != want {
		l.t.Errorf("%s made %d calls, want %d", what, calls, want)
	}
}

func TestFailingRunsInBrowser(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	dead := l.deadAddress()
	browseDownServer(l, tab, dead)
	browseErrors(l, tab, dead)
	browseCap(l, tab)
	browseBranchOfAnError(l, tab)
}

func browseBranchOfAnError(l *testLab, tab *browser.Tab) {
	flaky := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if r.LastText() == "two" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mockmodel.Reply(w, r, "fine")
	})
	defer flaky.Close()
	const form = `models: {flaky: {base_url: %q, model: m, retries: 0}, sound: {base_url: %q, model: echo}}
llm_roles: {default: flaky}
stimuli: [say: one, {say: two, expect: [word: two]}]
variants: {plain: {}}
`
	l.show(tab, l.run(l.write("halfway.yaml", fmt.Sprintf(form, flaky.URL, l.mock.URL+"/v1"))))
	tab.Click(".mark.error", "")
	tab.Click("dialog button", "Fork from here")
	tab.Fill("[name=model]", "sound")
	tab.Click("button", "Fork and run")
	tab.See(".masthead .badge.warn", "done, with errors")
	tab.Until(`!document.querySelector(".masthead").innerText.includes("Retry")`)
}

func browseDownServer(l *testLab, tab *browser.Tab, dead string) {
	l.writePair("patient", dead, 50, "")
	tab.Go(l.url + "/#token=" + token)
	tab.Click("button", "Start a scenario")
	tab.Fill("[name=scenario]", "patient.yaml")
	tab.See("dialog", "2 variants × 2 cases × 1 trial = 4 forks")
	tab.Fill("[name=trials]", "3")
	tab.Fill("[name=limit]", "1")
	tab.See("dialog", "2 variants × 1 case × 3 trials = 6 forks")
	tab.Fill("[name=calls]", "recorded")
	tab.See("dialog", "cannot run offline")
	tab.Fill("[name=calls]", "auto")
	tab.Click("dialog button.primary", "Start")
	tab.See(".warning", `the model "far": its server is down`)
	tab.See(".figures", "3 of 6")
	tab.Look("server-down")

	// The baseline's forks have not ended.
	patient := l.newest()
	tab.Click("a", "Results so far")
	tab.Until(`document.querySelector(".mark.passed") || (document.querySelector("main:not([aria-busy]) .mark") && dispatchEvent(new Event("hashchange")) && false)`)
	tab.Click(".mark.passed", "")
	tab.See("dialog .reply", "TIDE AT 6")
	tab.See("dialog .warning", "has not run")
	tab.Look("one-side")
	l.post(200, "/experiments/"+patient.ID+"/stop", "")

	// What a stopped run never got to is no drift either.
	replay, err := l.Lab.Replay(l.t.Context(), l.newest(), harness.Options{})
	l.check(err)
	if text := l.terminalReport(replay); replay.Totals.Label != runs.NotRun || strings.Contains(text, "forklab resume") {
		l.t.Errorf("the replay of a stopped run says:\n%s", text)
	}
	l.show(tab, replay)
	tab.Until(`!/Resume|approximate|diverged/.test(document.querySelector("main").innerText)`)
}

func browseErrors(l *testLab, tab *browser.Tab, dead string) {
	scenario, err := l.Lab.Load(l.writePair("broken", dead, 0, `masks: ['\d']`))
	l.check(err)
	hopeless, err := l.Lab.Run(l.t.Context(), scenario, harness.Options{Variants: []string{"far"}})
	l.check(err)
	l.show(tab, hopeless)
	tab.See(".masthead .badge.bad", "every fork failed")
	tab.See(".finding", "its server is down, or its address is wrong: connection refused")
	tab.Until(`!document.querySelector(".masthead .good") && !document.body.innerText.includes("dial tcp")`)
	tab.Look("all-failed")

	run := l.run(scenario.Path)
	l.show(tab, run)
	tab.See(".masthead .badge.warn", "done, with errors")
	tab.Click(".mark.error", "")
	tab.Click("dialog summary", "1 call")
	tab.Click("dialog .call summary", "request")
	tab.See("dialog .call pre", "tide at")
	tab.See("dialog .call", "This call got no answer.")
	tab.See("dialog .call", "Masks blank 1 place")
	tab.Look("unanswered")
	tab.Click("dialog button", "Close")

	// The first click's page is shown before the second click, which is the worst case.
	tab.Click("button", "Replay")
	tab.See("main", "That is no drift")
	tab.Eval(`[...document.querySelectorAll("button")].find((b) => b.textContent === "Replay").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	tab.See(".masthead .badge", "exact")
	tab.Until(`!/Resume|Retry|approximate|diverged/.test(document.querySelector("main").innerText)`)
	tab.Look("replay-of-errors")
	l.want(l.get(200, "/experiments?scenario=broken"), "items.#.command", `["replay","run","run"]`)

	// The list has the terminal's figures.
	var listed bytes.Buffer
	l.check(present.List(&listed, []*runs.Run{run}, present.Style{}))
	cells := strings.Fields(listed.String()[strings.Index(listed.String(), run.ID):])
	tab.Click(".top a", "Experiments")
	tab.See("tr", run.ID+"done, with errors2 errors2"+cells[4]+cells[5])
	tab.Look("experiments-errors")

	l.writePair("broken", l.mock.URL, 0, `masks: ['\d']`)
	l.countCalls("the retry", 2, func() {
		l.show(tab, run)
		tab.Click("button", "Retry errors")
		tab.See("dialog .warning", "has changed since this run: models.far.base_url.")
		tab.Look("retry")
		tab.Click("dialog button.primary", "Retry errors")
		tab.See(".masthead .badge.good", "done")
	})
	l.want(l.get(200, "/experiments/"+hopeless.ID+"/rerun"), "start.[variants,reuse]", `[["far"],"`+hopeless.ID+`"]`)
}

func browseCap(l *testLab, tab *browser.Tab) {
	l.countCalls("a run with a raised cap", 4, func() {
		l.show(tab, l.run(l.writePair("capped", l.mock.URL, 0, "limits: {calls: 1}")))
		tab.Click("button", "Raise the cap")
		tab.Fill("[name=cap]", "1")
		tab.Click("dialog button.primary", "Resume")
		tab.See("dialog .warning", "The cap is 1 already")
		tab.Look("cap")
		tab.Fill("[name=cap]", "4")
		tab.Click("dialog button.primary", "Resume")
		tab.See(".masthead .badge.good", "done")
	})
}

func TestBranchOfIndependentStudyInBrowser(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run := l.run(l.write("apart.yaml", study+"independent: true\n"))
	branch := func(step int) {
		l.show(tab, run)
		tab.Click(`.mark[title^="loud, case tide, trial 1"]`, "")
		tab.Click(fmt.Sprintf(`dialog .step:nth-of-type(%d) [data-variant=loud] button:not(.moves *)`, step+1), "Change the model from this step")
		tab.Fill("[name=model]", "promiser")
		tab.Click("button", "Fork and run")
		tab.See(".heads", fmt.Sprint("loud → promiser at step ", step))
	}
	l.countCalls("a branch at the last step of two trials", 2, func() { branch(2) })
	last := l.newest()
	l.want(l.get(200, "/experiments/"+last.ID+"/report"), "scores.#.[variant,mean]", `[["loud",1],["loud → promiser at step 2",0]]`)
	l.await(l.post(202, "/experiments/"+last.ID+"/replay", ""), "[status,totals.label]", `["done","exact"]`)
	l.wantSnapshotToAsk(l.mock, last, "loud → promiser at step 2", "promiser")
	l.wantSnapshotToAsk(l.mock, last, "loud", "upper")

	// From the first step on, the model that the variant names is never called.
	branch(1)
	tab.Until(`!document.body.innerText.includes("never called")`)
}

// One variant got the answer that another, asking the same, did not.
func TestReplayRepeatsAFailureOfASharedRequest(t *testing.T) {
	l := newLab(t)
	var hasFailed atomic.Bool
	flaky := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		if !hasFailed.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mockmodel.Reply(w, r, "fine")
	})
	defer flaky.Close()
	run := l.run(l.write("twins.yaml", fmt.Sprintf("models: {m: {base_url: %q, model: m, retries: 0}}\nstimuli: [say: hi]\nvariants: {a: {}, b: {}}\n", flaky.URL)))
	replay, err := l.Lab.Replay(t.Context(), run, harness.Options{})
	l.check(err)
	if got := replay.Totals; got.Errored != 1 || got.Label != runs.Exact || got.Outcome != run.Totals.Outcome || got.LiveCalls != 0 {
		t.Errorf("the replay has %+v, and the run %+v", got, run.Totals)
	}
}
