package server

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/internal/testing/mockmodel"
)

// mindTab is a browser on a lab of its own.
type mindTab struct {
	*browser.Tab
	l *testLab
}

func (tab mindTab) visit(address string) { tab.Go(tab.l.url + "/#" + address) }

func (tab mindTab) send(text string) {
	tab.Fill("textarea", text)
	tab.Click("button", "Send")
}

func (tab mindTab) seeDraft(text string) {
	tab.Until(fmt.Sprintf(`document.querySelector("textarea")?.value === %q`, text))
}

func TestMindPages(t *testing.T) {
	t.Parallel()
	shared := browser.Open(t)
	for _, part := range []func(mindTab){sendThroughTrouble, giveGrants, readHistoryAndCompare, makeMinds} {
		tab := mindTab{shared, newLab(t)}
		tab.Go(tab.l.url + "/#token=" + token)
		tab.See("h1", "Experiments")
		part(tab)
	}
}

func sendThroughTrouble(tab mindTab) {
	l := tab.l
	l.post(201, "/minds", `{"name": "ada", "models": "models.yaml", "model": "echo"}`)
	tab.visit("/minds/ada")
	l.tell("ada", "say", "from the terminal")
	tab.See(".reply", "from the terminal")

	tab.send("hold")
	tab.Click(".tabs a", "State")
	tab.See("h2", "Setup")
	tab.See(".sending", "hold")
	tab.Click(".tabs a", "History")
	tab.seeDraft("hold")
	tab.Look("mind-sending")
	l.awaitAttempts("ada", `["unfinished"]`)
	tab.Click("button", "Cancel")
	tab.See(".outbox", "cancelled")
	l.awaitAttempts("ada", `["cancelled"]`)

	tab.Click("button", "Send")
	tab.Click(".tabs a", "Snapshots")
	tab.See("h2", "Lineage")
	close(l.open)
	tab.Until(`!document.querySelector(".sending")`)
	tab.Click(".tabs a", "History")
	tab.See(".reply", "hold")
	tab.seeDraft("")

	tab.Fill("[name=kind]", "wait")
	tab.send("a while")
	tab.Click(".tabs a", "State")
	tab.See(".outbox .warning", "length of time")
	tab.visit("/minds/ada")
	tab.See(".outbox .warning", "length of time")
	tab.seeDraft("a while")
	tab.Fill("[name=kind]", "say")

	// The connection drops once the send has arrived, and stays down until the reload.
	tab.Eval(`((real) => (window.fetch = (url, options) =>
		(url.endsWith("/stimuli") ? real(url, options) : Promise.resolve()).then(() => Promise.reject(new TypeError()))))(fetch)`)
	tab.send("only once")
	tab.See(".outbox .warning", "may have arrived")
	tab.visit("/minds/ada")
	tab.See(".outbox", "did arrive, as commit 3")
	tab.Click("button", "Send")
	tab.See(".outbox", "sent before, as commit 3")
	tab.send("only once")
	tab.See(".commit", "commit 4")
	l.want(l.get(200, "/minds/ada/history"), "items.#.steps.1.input", `["from the terminal","hold","only once","only once"]`)

	tab.Click(".tabs a", "Commitments")
	tab.See(".note", "nothing guards them")
	tab.Until(`!/Only a grant|Receipts/.test(document.body.innerText)`)
	tab.See("tr", "cancelledpage-")
}

func (l *testLab) awaitAttempts(mind, outcomes string) {
	l.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for l.get(200, "/minds/"+mind+"/attempts").Get("items.#.outcome").Raw != outcomes {
		if time.Now().After(deadline) {
			l.t.Fatalf("the attempts never became %s", outcomes)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func giveGrants(tab mindTab) {
	l, onWake := tab.l, make(chan string, 2)
	model := mockmodel.Say(func(r mockmodel.Request) string {
		if strings.HasPrefix(r.LastText(), "{") {
			return r.LastText()
		}
		return <-onWake
	})
	defer model.Close()
	l.writeFiles(map[string]string{"rin.yaml": fmt.Sprintf("{models: {main: {base_url: %q, model: m}}, self: {profile: {name: Rin}, wakes: true, max_attempts: 2}}", model.URL+"/v1")})
	l.post(201, "/minds", `{"name": "rin", "settings": "rin.yaml"}`)
	l.tell("rin", "observe", "It rains.")
	proposal := func(op string) string {
		return `{"reply": "Done: ` + op + `.", "wake_after": 3600, "changes": [{"op": "` + op + `", "id": "log", "text": "Keep: the \"log\"."}]}`
	}
	tab.visit("/minds/rin")
	tab.send(proposal("create"))
	tab.See(".outbox .warning", "not_granted")
	tab.Click("summary", "Give a grant")
	tab.Fill("[name=commitment]", "log")
	tab.Fill("[name=terms]", `Keep: the "log".`)
	tab.Look("mind-grant")
	tab.Click("button", "Send")
	tab.See(".granted", "may create log")
	tab.See("details:not([open]) > summary", "Give a grant")

	// A wake that was tried before is granted too, and the next one runs out of attempts.
	onWake <- proposal("close")
	tab.Fill("[name=kind]", "wait")
	tab.send("2h")
	tab.See(".outbox .warning", "not_granted")
	onWake <- proposal("close")
	tab.Click("summary", "Give a grant")
	tab.Fill("[name=settle]", "log closed")
	tab.Click("button", "Send")
	tab.See(".granted", "may close log")
	onWake <- "no proposal"
	onWake <- "no proposal"
	tab.send("3h")
	tab.See(".outbox .warning", "invalid_output")
	tab.Click("button", "Send")
	tab.See(".turn .badge", "undeliverable")
	tab.Look("mind-wakes")

	tab.Click(".tabs a", "Commitments")
	tab.See("tr", `closedKeep: the "log".`)
	history := l.get(200, "/minds/rin/history")
	tab.See("tr", "commit 2"+history.Get("items.2.hash").Str[:12]+"create log")
	tab.See("tr", "not_granted"+history.Get("items.2.key").Str)
	tab.Look("mind-receipts")
}

func readHistoryAndCompare(tab mindTab) {
	l := tab.l
	l.writeFiles(map[string]string{"dome.yaml": "{mind: cognitive, config: {capabilities: [{name: close_dome}]}}"})
	l.post(201, "/minds", `{"name": "a-stranger"}`)
	l.post(201, "/minds", `{"name": "ada", "settings": "dome.yaml"}`)
	l.tell("ada", "operator", "{policy: {capability: close_dome, effect: allow}}")
	l.tell("ada", "say", "The code is 41.")
	l.tell("ada", "say", "Please close the dome.")
	l.post(201, "/minds/ada/snapshots", `{"name": "dusk"}`)
	l.post(201, "/snapshots/dusk/fork", `{"name": "eve"}`)
	l.tell("eve", "say", "The code is 42.")
	l.tell("ada", "operator", "{goal: {title: Rest, priority: 0.50001}}")
	l.tell("eve", "operator", "{goal: {title: Rest, priority: 0.50002}}")

	tab.visit("/minds/eve")
	tab.See(".commit:has(time)", "ada, commit 3")
	tab.See(".answer", "asks for close_dome")
	tab.See(".highlight dl", "authority")
	tab.Look("mind-actions")
	tab.Click(".tabs a", "State")
	tab.See(".relations", "alternative: ")
	tab.Look("mind-relations")

	tab.visit("/minds/ada/compare")
	tab.Until(`document.querySelector("[aria-label='Compare with']")?.value === "eve"`)
	tab.See(".compared tr", "(0.50001)")
	tab.Until(`[...document.querySelectorAll(".compared tbody tr")].every((row) => row.cells[1].innerText !== row.cells[2].innerText)`)
	tab.See(".compared .relations", "contradicts: ")
	tab.Look("mind-compare-relations")
	tab.visit("/minds/a-stranger/compare")
	tab.See(".finding", "It has no source, fork or snapshot")
}

func makeMinds(tab mindTab) {
	l := tab.l
	l.writeFiles(map[string]string{"compose.yaml": "services: {db: {image: postgres}}"})
	l.post(201, "/minds", `{"name": "broken"}`)
	l.damage("UPDATE minds SET head = 'lost'")
	tab.visit("/minds")
	tab.Click("button", "New mind")
	tab.Fill("[name=name]", "ada")
	tab.Fill("[name=models]", "models.yaml")
	tab.Click("dialog button.primary", "Create")
	tab.See("dialog .warning", "choose the model for every role")
	tab.Until(`!document.querySelector("option[value='compose.yaml'], [name=settings] option[value='models.yaml']")`)
	tab.Click("summary", "1 YAML file cannot serve")
	tab.See("dialog .note", "services")
	tab.Look("mind-new-refused")
	tab.Fill("[name=model]", "upper")
	tab.Click("dialog button.primary", "Create")
	tab.See("h1", "ada")

	for i := range 26 {
		_, err := l.Lab.Stored().TakeSnapshot("ada", fmt.Sprint("old-", i))
		l.check(err)
	}
	tab.Click("button", "Take a snapshot")
	tab.Click("dialog button.primary", "Take")
	tab.See("tbody tr:first-child", "ada-0")

	l.writeFiles(map[string]string{"ada.json.gz": gzipped(l.t, []byte(l.get(200, "/minds/ada/export").Raw))})
	tab.Click(".top a", "Minds")
	tab.See(".warning", `the mind "broken" cannot be read`)
	tab.See(".twig", "ada")
	tab.Look("minds-damaged")
	tab.Click("button", "Import")
	tab.Fill("[name=name]", "copy")
	tab.Upload("[name=archive]", filepath.Join(l.Root, "ada.json.gz"))
	tab.Click("dialog button.primary", "Import")
	tab.See(".milestone", "copy was imported")
	tab.send("Hello.")
	tab.See(".outbox .warning", "fork it with a models file")
}
