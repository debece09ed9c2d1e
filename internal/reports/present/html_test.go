package present

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/results"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

const markupReply = `</script><script>window.ran = 1</script><img src=x onerror="window.ran = 2"><!-- <b>bold</b>`

// madeUpRun has two variants and two trials. The first variant fails the odd
// cases, and the second passes all but one fork of the last, which is an error.
func madeUpRun(t *testing.T, cases int, padding string) *runs.Run {
	t.Helper()
	variants := []runs.Variant{{Name: "plain", Settings: map[string]string{"config.system": "a"}}, {Name: "<i>marked</i>", Settings: map[string]string{"config.system": "<b>"}}}
	var rows []rundata.Case
	for i := range cases {
		row, _ := json.Marshal(map[string]string{"question": fmt.Sprintf("number %d %s", i, markupReply)})
		rows = append(rows, rundata.Case{ID: fmt.Sprintf("c%d", i), Row: row})
	}
	manifest := runs.Manifest{Command: "run", Name: "</title><u>study", Hypothesis: markupReply, Plan: runs.Plan{Variants: variants, Trials: 2, ScoreBy: "case"}}
	writer, err := rundata.Create(runs.Store{Dir: t.TempDir()}, manifest, rows, nil)
	if err != nil {
		t.Fatal(err)
	}
	for n := range cases * 4 {
		i, v, trial := n/4, n%2, n/2%2+1
		passed, reply := v == 1 || i%2 == 0, []string{"It says no", "It says " + markupReply + "\x1b\u202e"}[v]
		score := map[bool]float64{true: 1}[passed]
		fork := &rundata.Fork{
			ForkID: rundata.ForkID{Phase: rundata.Main, Variant: variants[v].Name, Case: rows[i].ID, Trial: trial}, Status: runs.Done, Score: &score, Passed: &passed,
			Steps: []rundata.Step{
				{Step: 1, StimulusID: "step-1", Kind: "say", Input: "Hello" + padding, Reply: "Hi", Outcome: "ok", Digest: "same"},
				{Step: 2, StimulusID: "probe", Kind: "say", Input: markupReply, Reply: reply, Outcome: "ok", Digest: fmt.Sprint(v),
					Events: []rundata.Event{{Event: minds.Event{Type: "replied", Summary: reply}, Digest: fmt.Sprint(v)}}},
			},
			Calls:        []rundata.Call{{Step: 2, Role: "default", Model: "m", N: 1, Source: "live", Outcome: "ok", Cost: new(0.001 + 0.004*float64(v))}},
			Expectations: []rundata.Expectation{{Step: 2, Kind: "contains", Score: score, Passed: passed, Reason: markupReply}},
			State:        []minds.Row{{Kind: "belief", Key: "a", Text: "shared"}, {Kind: "belief", Key: "b", Text: reply}, {Kind: "goal", Key: "g", Text: "shared"}},
		}
		if n == cases*4-1 {
			fork.Status, fork.Error, fork.Score, fork.Passed = runs.Error, markupReply, nil, nil
		}
		if err := writer.AppendFork(fork); err != nil {
			t.Fatal(err)
		}
	}
	run, err := writer.Finish("", func(*runs.Manifest) {})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func saved(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func htmlReport(t *testing.T, run *runs.Run) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Report(t.Context(), &out, run, Style{Format: "html"}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func wantInert(t *testing.T, tab *browser.Tab) {
	t.Helper()
	got := tab.Eval(`[window.ran, document.querySelectorAll("img, u, script").length, performance.getEntriesByType("resource").length]`)
	if got != ",2,0" {
		t.Errorf("[a reply's script ran, elements of its kinds, requests] = [%s], want only the page's own two scripts", got)
	}
}

func TestHTMLInBrowser(t *testing.T) {
	tab, run := browser.Open(t), madeUpRun(t, 30, "")
	tab.Go("file://" + saved(t, "report.html", htmlReport(t, run)))
	tab.See("h1", "</title><u>study")
	tab.See(".finding", markupReply)
	tab.See("tr", "plain50.0%31.0% to 69.0%60/60")
	tab.See(".differences tr", "+50.0")
	tab.See(".differences .badge", "better")
	tab.See(".map tr", "against plain0%100%")
	tab.See(".map", "shared with plainbeliefgoal<i>marked</i>33%100%")
	tab.See("svg circle", "plain: k 2, pass^k 50.0%")
	tab.See("svg circle", "plain: cost $0.06, score 50.0%")
	tab.See(".parting .reply", markupReply+`\u001b\u202e`)
	tab.See(".parting del", "no")
	tab.Look("report")

	tab.Click(".cases button", "Next")
	tab.See(".cases", "13–24 of 30 cases")
	tab.Fill(".cases select", "disagree")
	tab.Fill(".cases input", "NUMBER 2")
	tab.Until(`[...document.querySelectorAll(".cases td.case > :first-child")].map((e) => e.textContent).join() === "c21,c23,c25,c27,c29"`)

	tab.Eval(`document.querySelector(".cases select").focus()`)
	tab.Press(kb.Tab + kb.ArrowDown + kb.ArrowRight + kb.Enter)
	tab.See("dialog h2", "Case c23")
	tab.See("dialog .heads", "plaintrial 2failed")
	tab.Click("dialog .parting summary", "1 event, 1 call")
	tab.See("dialog .events", "only here")
	tab.Look("report-dialog")
	wantInert(t, tab)
	tab.Press(kb.Escape)
	tab.Until(`!document.querySelector("dialog") && document.activeElement.title.includes("case c23, trial 2")`)

	tab.Emulate(800, "print", "dark")
	if ink := tab.Eval("getComputedStyle(document.body).color"); ink != "rgb(27, 31, 42)" {
		t.Errorf("print has the ink %s, want dark ink whatever the screen's scheme", ink)
	}
	tab.Emulate(1280, "screen", "light")

	// Past its limit the file says what it lacks, and keeps the fork that failed.
	large := htmlReport(t, madeUpRun(t, 250, strings.Repeat(".", 10_000)))
	if len(large) > maxTranscriptBytes+1<<20 {
		t.Errorf("the file has %d bytes", len(large))
	}
	tab.Go("file://" + saved(t, "large.html", large))
	tab.See(".finding", " of the 1000 forks")
	tab.Fill(".cases [aria-label=Page]", "99")
	tab.See(".cases", "241–250 of 250 cases")
	tab.Fill(".cases input", "c249")
	tab.Click(".mark.error", "")
	tab.See("dialog .heads .warning", markupReply)
	tab.Press(kb.Escape)
	tab.Fill(".cases input", "c248")
	tab.Click(`.mark[title*="c248"]`, "")
	tab.See("dialog .warning", "--variant plain --case c248 --trial 1")

	browseManyVariants(t, tab)

	db, err := analysis.Open(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	template := "# Notes\n\n<script>window.ran = 3</script>\n\n```sql chart=bar y=mean x=variant show\nFROM scores\n```\n\n" +
		"```sql chart=line series=variant\nSELECT k, pass_any, variant FROM pass_k\n```\n\n- ```sql\n  SELECT max(reply) AS reply FROM steps WHERE variant <> 'plain'\n  ```\n"
	var filled bytes.Buffer
	if err := Template(t.Context(), &filled, db, saved(t, "notes.md", []byte(template)), Style{Format: "html"}); err != nil {
		t.Fatal(err)
	}
	tab.Go("file://" + saved(t, "notes.html", filled.Bytes()))
	tab.See("tr:has(.bar)", "plain0.5")
	tab.See("svg circle", "plain: k 2, pass_any 0.5")
	tab.See("li td", markupReply)
	tab.Look("template")
	wantInert(t, tab)
}

// Of nine variants, the last passes every case, the baseline a half, and the others the same half or none.
func browseManyVariants(t *testing.T, tab *browser.Tab) {
	table := "variant,case_id,score\n"
	for v, passes := range []int{20, 0, 0, 20, 20, 20, 20, 20, 40} {
		for i := range 40 {
			table += fmt.Sprintf("model=with-a-long-name/temperature=%d,c%d,%t\n", v, i, i < passes)
		}
	}
	run, err := results.Import(runs.Store{Dir: t.TempDir()}, []string{saved(t, "many.csv", []byte(table))}, "", "")
	if err != nil {
		t.Fatal(err)
	}
	tab.Go("file://" + saved(t, "many.html", htmlReport(t, run)))
	tab.See(".lead", "temperature=8 is better; 2 variants are worse; 5 variants are inconclusive.")
	tab.See(".differences tr:has(.badge.good)", "temperature=8+50.0+33.8 to +66.2")
	tab.Look("report-many")
	tab.Until(`[...document.querySelectorAll(".scroll")].every((e) => e.scrollWidth <= e.clientWidth)`)
	tab.Fill(".differences select", "model=with-a-long-name/temperature=8")
	tab.See(".differences tr:has(.badge.bad)", "temperature=0−50.0−66.2 to −33.8")
}
