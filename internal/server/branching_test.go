package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

// In a walk, the judge's call comes second, so the mind's later calls have a seq that is not their number.
const walk = `mind: chat
models:
  walker: {base_url: "%[1]s", model: walker}
  homer: {base_url: "%[1]s", model: homer}
llm_roles: {default: walker}
config: {tools: [{name: go, result: ok}], max_tool_rounds: 9}
stimuli:
  - {say: "Ready?", expect: [judge: It is ready.]}
  - {say: Go., expect: [word: home]}
variants: {plain: {}}
`

func (l *testLab) write(name, content string) string {
	path := filepath.Join(l.Root, name)
	l.check(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// runWalk runs a fork of four calls. Its model slips at call 3, the first time that it is asked.
func (l *testLab) runWalk(more string) (*runs.Run, *mockmodel.Server) {
	var hasSlipped atomic.Bool
	mock := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		const form = `{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"go","arguments":%q}}]}}]}`
		uses := len(r.Body.Get(`messages.#(role=="tool")#`).Array())
		switch {
		case strings.Contains(r.Body.Raw, "GRADE"):
			mockmodel.Reply(w, r, "GRADE: PASS")
		case r.LastText() == "Ready?":
			mockmodel.Reply(w, r, "Ready.")
		case r.Body.Get("model").Str == "homer":
			mockmodel.Reply(w, r, "flown home")
		case uses == 1 && !hasSlipped.Swap(true):
			fmt.Fprintf(w, form, `{"to":"<b>cliff</b>"}`)
		case uses < 2:
			fmt.Fprintf(w, form, `{"to":"path"}`)
		case strings.Contains(r.Body.Raw, "cliff"):
			mockmodel.Reply(w, r, "lost")
		default:
			mockmodel.Reply(w, r, "home")
		}
	})
	l.t.Cleanup(mock.Close)
	return l.run(l.write("walk.yaml", strings.Replace(fmt.Sprintf(walk, mock.URL+"/v1"), "{plain: {}}", "{plain: {"+more+"}}", 1))), mock
}

func (l *testLab) show(tab *browser.Tab, run *runs.Run) {
	tab.Go(l.url + "/#token=" + token)
	tab.See("h1", "Experiments")
	tab.Eval(`location.hash = "/experiments/` + run.ID + `"`)
	tab.See("h1", run.Name)
}

func (l *testLab) newest() *runs.Run {
	run, err := l.Lab.Store.Find("")
	l.check(err)
	return run
}

func (l *testLab) useBlame() {
	run, mock := l.runWalk("")
	address, before := "/experiments/"+run.ID, len(mock.Requests())
	l.want(l.get(200, address+"/blame/plan"), "[calls,budget.fresh_trials,earlier]", "[4,160]")
	l.wantError(l.get(404, address+"/blame"), "no search")
	l.wantError(l.post(400, address+"/blame", `{"max_calls": -1}`), "negative")
	l.wantError(l.post(400, address+"/branch", `{"step": 1, "reply": "x"}`), "go with call")
	l.wantError(l.post(400, address+"/branch", `{"call": 5}`), "no call 5")
	l.want(l.get(200, address+"/exchange?case=default&call=4"), "answer.tool_calls.0.name", "go")
	l.want(l.get(200, address+"/rerun"), "[start.scenario,changes]", `["walk.yaml",[]]`)
	if calls := len(mock.Requests()) - before; calls != 0 {
		l.t.Errorf("a plan made %d calls", calls)
	}
	search := l.await(l.post(202, address+"/blame", `{"max_calls": 2}`), "status", "interrupted")
	l.want(l.get(200, search+"/blame"), "[conclusion,live_calls,source_run]", `["stopped",2,"`+run.ID+`"]`)
	l.want(l.get(200, address+"/blame/plan"), "earlier.live_calls", "2")
}

func TestForkAtAnyCallInBrowser(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run, mock := l.runWalk("inject: [{tool: go, use: 1, result: Muddy.}]")
	open := func(number int) {
		l.show(tab, run)
		tab.Click(".mark", "")
		tab.See("dialog .use", "injected result")
		tab.Until(`[...document.querySelectorAll("dialog .moves li:has(button) .kind")].map((e) => e.textContent).join() === "call 1,call 2,call 3,call 4"`)
		tab.Eval(fmt.Sprintf(`document.querySelectorAll("dialog .moves button")[%d].click()`, number-1))
		tab.See("dialog h2", fmt.Sprint("Fork at call ", number))
	}
	open(3)
	tab.Until(`document.querySelector("[name=arguments]").value === '{"to":"<b>cliff</b>"}' && document.querySelector("[name=how]").value === "again"`)
	tab.Fill("[name=arguments]", `{"to": bridge}`)
	tab.Click("button", "Fork and run")
	tab.See("dialog .warning", "arguments of go are not JSON")
	tab.Fill("[name=arguments]", `{"to": "bridge"}`)
	tab.Fill("[name=trials]", "2")
	tab.Look("fork-at-call")
	before := len(mock.Requests())
	tab.Click("button", "Fork and run")
	tab.See(".heads > div", "plain → edited at call 3trial 1passed")
	tab.See(".moves li:has(.badge.warn)", "call 3respondedited answer")
	tab.See(".use", "bridge")
	tab.Look("edited")
	if calls := len(mock.Requests()) - before; calls != 2 {
		t.Errorf("two trials with one live call each made %d", calls)
	}

	open(4)
	tab.Fill("[name=text]", `{"choices": "home"}`)
	tab.Click("button", "Fork and run")
	tab.See(".reply", `{"choices": "home"}`)

	open(2)
	tab.Fill("[name=model]", "homer")
	tab.Click("button", "Fork and run")
	tab.See(".heads", "plain → homer at call 2")
	tab.See(".parting", "flown home")
	l.wantSnapshotToAsk(mock, l.newest(), "plain → homer at call 2", "homer")
}

// wantSnapshotToAsk saves a fork of a run's one case, and sends to a mind that is forked from that.
func (l *testLab) wantSnapshotToAsk(mock *mockmodel.Server, run *runs.Run, variant, model string) {
	l.t.Helper()
	l.post(201, "/experiments/"+run.ID+"/snapshots", fmt.Sprintf(`{"name": %q, "variant": %q}`, model, variant))
	l.post(201, "/snapshots/"+model+"/fork", fmt.Sprintf(`{"name": "of-%s"}`, model))
	l.post(201, "/minds/of-"+model+"/stimuli", `{"text": "And now?"}`)
	requests := mock.Requests()
	l.want(requests[len(requests)-1].Body, "model", model)
}

func TestBlameInBrowser(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run, mock := l.runWalk("")
	before := len(mock.Requests())
	l.show(tab, run)
	tab.Click(".mark", "")
	tab.Click("dialog button", "Find the call that lost it")
	tab.See("dialog", "Budget: at most")
	tab.Look("blame-budget")
	if len(mock.Requests()) != before {
		t.Error("calls were made before the budget was accepted")
	}
	tab.Fill("[name=max_calls]", "3")
	tab.Click("button", "Start the search")
	tab.See(".finding .warning", "the budget of live calls is spent.")
	tab.Look("blame-stopped")

	tab.Click("button", "Go on")
	tab.See("dialog option:checked, dialog select", "Reuse those of the earlier search")
	tab.Click("button", "Start the search")
	tab.See(".lead", "It was lost at call 3.")
	tab.See(".finding dd", "cliff")
	tab.See(".blame .moves li:has(.lost)", "call 3")
	finding, err := blame.Load(l.newest())
	l.check(err)
	tab.Click(".blame summary", "Figures")
	for _, point := range finding.Curve[:len(finding.Curve)-1] {
		tab.See(".blame tr", fmt.Sprintf("%d%d/%d", point.Call, point.Passed, point.Trials))
		tab.See(".blame .moves li", fmt.Sprintf("%d/%d pass if asked again", point.Passed, point.Trials))
	}
	tab.Until(fmt.Sprint(`document.querySelectorAll(".blame svg g:first-of-type circle").length === `, len(finding.Curve)))
	tab.Look("blame")
	tab.Until(`((curve, fork) => curve.getBoundingClientRect().right <= fork.getBoundingClientRect().left)(...document.querySelector(".blame").children)`)

	// The command line's search has the same page. This fork fails whatever its call is answered.
	hopeless := l.run(l.write("hopeless.yaml", "models: models.yaml\nllm_roles: {default: echo}\nstimuli: [{say: left, expect: [word: right]}]\n"))
	_, err = l.Lab.Blame(t.Context(), hopeless, blame.Question{})
	l.check(err)
	l.show(tab, l.newest())
	tab.See(".lead", "No call is to blame: the task fails from the start")
	tab.See(".blame .reply", "left")
	tab.Look("blame-none")
}
