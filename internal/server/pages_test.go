package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/forklab/forklab/internal/testing/browser"
)

func TestPagesInBrowser(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	tab.Go(l.url)
	tab.Fill("[name=token]", "wrong")
	tab.Click("button", "Open the lab")
	tab.See(".warning", "not this server's token")
	tab.Look("token")
	tab.Go(l.url + "/#token=" + token)
	tab.See(".empty", "No runs yet")
	tab.Until(`!location.href.includes("token")`)
	tab.Look("experiments-empty")
	tab.Click(".top a", "SQL")
	tab.See(".empty", "No runs to query")
	tab.Look("sql-empty")

	browseMinds(l, tab)
	browseExperiments(l, tab)

	tab.Click(".top a", "SQL")
	tab.Fill("textarea", "SELECT 9007199254740993 AS n, '<b>x</b>' AS text, count(*) AS runs FROM runs")
	tab.Fill("[aria-label='Runs to query']", "*")
	tab.Click("button", "Run")
	tab.See("tbody tr", "9007199254740993<b>x</b>4")
	tab.Click("aside summary", "comparisons")
	tab.See("aside .columns-list", "verdict")
	tab.Click("aside button", "Query it")
	tab.See("td", "inconclusive")
	tab.Look("sql")

	// Rules have no noise, so their report has no test to be inconclusive.
	rules := filepath.Join(l.Root, "rules.yaml")
	l.check(os.WriteFile(rules, []byte("mind: cognitive\nstimuli: [{say: The dome is closed., expect: [{contains: noted}]}]\nvariants: {whole: {}, flat: {ablations: [affect]}}\n"), 0o644))
	tab.Eval(`location.hash = "/experiments/` + l.run(rules).ID + `"`)
	tab.See(".lead", "Score against whole")
	tab.Until(`!/inconclusive|interval|Too few trials|Holm/.test(document.querySelector("main").innerText)`)
	tab.Until(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(location.origin + "/api/"))`)
}

func browseMinds(l *testLab, tab *browser.Tab) {
	send := func(text string) {
		tab.Fill("textarea", text)
		tab.Eval(`document.querySelector("textarea").focus()`)
		tab.Press(kb.Enter)
		tab.See(".sent", text)
	}
	tab.Click(".top a", "Minds")
	tab.See(".empty", "No minds yet")
	tab.Look("minds-empty")
	tab.Click("button", "New mind")
	tab.Fill("[name=name]", "ada")
	tab.Look("mind-new")
	tab.Click("dialog button", "Create")
	tab.See(".milestone", "ada was created")
	tab.Look("mind-empty")
	for _, page := range [][2]string{{"State", "Setup"}, {"Compare", "Nothing to compare with"}, {"Replay", "There have been none"}, {"Commitments", "has made none"}, {"History", "was created"}} {
		tab.Click(".tabs a", page[0])
		tab.See("main", page[1])
		tab.Look("mind-empty-" + page[0])
	}
	send("The dome is closed.")

	tab.Click("button", "Take a snapshot")
	tab.Fill("[name=name]", "told")
	tab.Click("dialog button.primary", "Take")
	tab.Click("td button", "Fork")
	tab.Fill("[name=name]", "twin")
	tab.Click("dialog button.primary", "Fork")
	tab.See("h1", "twin")
	send("The gate is <b>open</b>.")
	send("Is the dome closed?")
	tab.See(".turn:last-child .reply", "closed")
	tab.Look("mind-history")

	tab.Click(".tabs a", "State")
	tab.Fill("[type=search]", "gate")
	tab.See("td", "gate")
	tab.Look("mind-state")
	tab.Click(".tabs a", "Snapshots")
	tab.See(".twig.child", "forked from the snapshot “told”")
	tab.Look("mind-snapshots")
	tab.Click(".tabs a", "Compare")
	tab.See(".lead", "They differ in")
	tab.See("tr", "absent")
	tab.Look("mind-compare")
	tab.Click(".tabs a", "Replay")
	tab.Click("button.primary", "Replay")
	tab.See(".finding .controls .badge", "exact")
	tab.See(".finding td", "Is the dome closed?")
	tab.Look("mind-replay")

	archive := filepath.Join(l.t.TempDir(), "twin.json")
	l.check(os.WriteFile(archive, []byte(l.get(200, "/minds/twin/export").Raw), 0o644))
	tab.Click(".top a", "Minds")
	tab.Click("button", "Import")
	tab.Fill("[name=name]", "copy")
	tab.Upload("[name=archive]", archive)
	tab.Click("dialog button.primary", "Import")
	tab.See(".milestone", "copy was imported")

	l.makePromise()
	tab.Click(".top a", "Minds")
	tab.See("td", "keeper")
	tab.Look("minds")
	tab.Click("td a", "keeper")
	tab.Click(".tabs a", "Commitments")
	tab.See("tr", "openKeep the log.")
	tab.See("tr:has(.badge.good)", "create")
	tab.See("tr", "self_rejected")
	tab.Click("button", "Verify")
	tab.See("[role=status]", "intact")
	tab.Look("mind-commitments")
}

func browseExperiments(l *testLab, tab *browser.Tab) {
	start := func(scenario, size string) {
		tab.Click(".top a", "Experiments")
		tab.Click("button", "Start a scenario")
		tab.Fill("[name=scenario]", scenario)
		tab.See("dialog", size)
		tab.Look("start")
		tab.Click("dialog button.primary", "Start")
	}
	start("slow.yaml", "2 cases")
	tab.See(".figures", "1 of 2")
	tab.Look("progress")
	tab.Click("button", "Stop")
	tab.See(".finding", "partial")
	tab.See(".finding", "1 fork stopped: interrupted")
	tab.Look("stopped")
	close(l.open)
	tab.Click("button", "Resume")
	tab.See(".masthead .badge", "done")

	start("study.yaml", "3 cases")
	tab.See("section:has(.parting)", "The first divergence")
	tab.See(".parting ins", "TIDE")
	tab.Look("experiment")
	tab.Click(`.mark[title^="loud, case tide, trial 2"]`, "")
	tab.See("dialog .parting", "the tide turns <b>at</b> six")
	tab.Click("dialog .parting summary", "1 call")
	tab.Click("dialog summary", "request and response")
	tab.See("dialog pre", `"model": "echo"`)
	tab.Look("forks")
	tab.Click("dialog .parting button", "Change the model from this step")
	tab.Fill("[name=model]", "upper")
	tab.Click("button", "Fork and run")
	tab.See("h1", "study-branch")
	tab.See(".heads", "quiet → upper at step 2")
	tab.See(".parting ins", "TIDE")

	tab.Click(".top a", "Experiments")
	tab.See("td", "study-branch")
	tab.Look("experiments")
	l.run(filepath.Join(l.Root, "study.yaml"))
	tab.Until(`document.querySelectorAll("tbody tr").length === 4`)
	tab.Fill("[aria-label='All scenarios']", "slow")
	tab.Until(`document.querySelectorAll("tbody tr").length === 1`)
}
