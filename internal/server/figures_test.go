package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/runs"
)

// casesPassed is how many of 30 cases each variant passes. Most forks of v10 fail, and
// half of v11's never run, though all that finish pass. One fork of v1 fails.
var casesPassed = []int{12, 13, 2, 3, 14, 25, 27, 26, 10, 8, 30, 30}

func raggedFork(v, c, trial int) *rundata.Fork {
	id := rundata.ForkID{Phase: rundata.Main, Variant: fmt.Sprint("v", v), Case: fmt.Sprint("c", c), Trial: trial}
	if v == 10 && c >= 3 || v == 1 && c == 0 && trial == 1 {
		return &rundata.Fork{ForkID: id, Status: runs.Error, Error: "the program ended", Stderr: []rundata.Stderr{{Step: 1, Source: "mind", Text: "KeyError: <b>city</b>"}}}
	}
	passed := c < casesPassed[v]-trial+1 || v >= 10
	score := map[bool]float64{true: 1}[passed]
	reply := fmt.Sprint("It is ", passed)
	usage := wire.Usage{Input: new(int64(50 + v)), CacheRead: new(int64(200)), CacheWrite: new(int64(30)), Output: new(int64(7 + v))}
	return &rundata.Fork{
		ForkID: id, Status: runs.Done, Score: &score, Passed: &passed,
		Steps:        []rundata.Step{{Step: 1, StimulusID: "step-1", Kind: "say", Input: "Is it?", Reply: reply, Outcome: "ok", Digest: reply}},
		Calls:        []rundata.Call{{Step: 1, Scope: "mind", Role: "default", Model: "m", N: 1, Source: "live", Outcome: "ok", Usage: usage, Cost: new(0.0003 * float64(v+1))}},
		Expectations: []rundata.Expectation{{Step: 1, Kind: "contains", Score: score, Passed: passed}},
		Stderr:       []rundata.Stderr{{Step: 1, Source: "mind", Text: "loaded the index"}},
	}
}

// raggedStudy is one shard of 12 variants, stopped with errors and unfinished forks.
func (l *testLab) raggedStudy() *runs.Run {
	plan := runs.Plan{Trials: 2, ScoreBy: "case", Shard: &runs.Shard{Index: 1, Count: 3}}
	var cases []rundata.Case
	for c := range 30 {
		cases = append(cases, rundata.Case{ID: fmt.Sprint("c", c), Row: []byte("{}")})
	}
	for v := range casesPassed {
		plan.Variants = append(plan.Variants, runs.Variant{Name: fmt.Sprint("v", v)})
	}
	writer, err := rundata.Create(l.Lab.Store, runs.Manifest{Command: "run", Name: "ragged", Plan: plan}, cases, nil)
	l.check(err)
	for v := range casesPassed {
		for n := range 60 {
			if v != 11 || n < 30 {
				l.check(writer.AppendFork(raggedFork(v, n/2, n%2+1)))
			}
		}
	}
	run, err := writer.Finish("interrupted", func(*runs.Manifest) {})
	l.check(err)
	return run
}

func (l *testLab) report(run *runs.Run, format string) string {
	var out bytes.Buffer
	l.check(present.Report(l.t.Context(), &out, run, present.Style{Format: format}))
	return out.String()
}

func (l *testLab) reportFile(run *runs.Run) (address string) {
	path := filepath.Join(l.t.TempDir(), "report.html")
	l.check(os.WriteFile(path, []byte(l.report(run, "html")), 0o644))
	return "file://" + path
}

// printedTable has the rows of the terminal's table whose header holds a title.
func printedTable(t *testing.T, text, title string) (rows [][]string) {
	gap := regexp.MustCompile(` {2,}`)
	for line := range strings.Lines(text) {
		cells := gap.Split(strings.TrimSpace(line), -1)
		if len(cells) > 1 && (rows != nil || slices.Contains(cells, title)) {
			rows = append(rows, cells)
		} else if rows != nil {
			break
		}
	}
	if len(rows) < 9 {
		t.Fatalf("no table with %q in:\n%s", title, text)
	}
	return rows[1:]
}

func TestPagesHaveTheTerminalsFigures(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run := l.raggedStudy()
	text := l.report(run, "text")
	const ranking = "Highest score: v6 (88.3%). Tied with it, in that the test does not find them worse: v5, v7. It is better than 7 others. " +
		"Not ranked, for unfinished forks: v10 (6/60 scored), v11 (30/60 scored)."
	for _, part := range []string{ranking, "! This is shard 1/3 alone", "! 55 forks failed", "! The run is stopped"} {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
	for name, address := range map[string]string{"ragged-file": l.reportFile(run), "ragged-served": l.url + "/#/experiments/" + run.ID} {
		tab.Go(l.url + "/#token=" + token)
		tab.See("td", "ragged")
		tab.Go(address)
		tab.See(".finding", ranking)
		wantSentences(t, tab, text)
		wantTables(t, tab, text)
		wantCharts(t, tab, text)
		tab.Look(name)
	}
	tab.Print("ragged")
	tab.See(".step summary", "standard error of the mind")
	tab.Click(".mark.error", "")
	tab.See("dialog .stderr", "KeyError: <b>city</b>")
	tab.Click("dialog .step summary", "1 call")
	tab.See("dialog .call", "280 tokens in")
}

// wantSentences looks for each warning and sentence of the terminal, apart from those that a plot stands for.
func wantSentences(t *testing.T, tab *browser.Tab, text string) {
	page := tab.Eval("document.body.textContent")
	plotted := regexp.MustCompile(`^(The view|Noise floor|The variants have the same|Settings that differ|  )`)
	for line := range strings.Lines(text) {
		sentence := strings.TrimSpace(strings.TrimPrefix(line, "! "))
		if (strings.HasSuffix(sentence, ".") || line[0] == '!') && !plotted.MatchString(line) && !strings.Contains(page, sentence) {
			t.Errorf("the page lacks %q", sentence)
		}
	}
}

// shownRow has the cells of the first row that starts with a variant, apart from its name and its plot.
func shownRow(t *testing.T, tab *browser.Tab, rows, variant string) (cells []string) {
	const find = `JSON.stringify([...document.querySelectorAll(%q)].filter((row) => (row.querySelector(".series") ?? row.cells[0]).textContent === %q)
		.slice(0, 1).flatMap((row) => [...row.querySelectorAll("td:not(:first-child, .plot)")].map((cell) => cell.textContent.trim().replaceAll("−", "-"))))`
	if err := json.Unmarshal([]byte(tab.Eval(fmt.Sprintf(find, rows, variant))), &cells); err != nil {
		t.Fatal(err)
	}
	return cells
}

func wantTables(t *testing.T, tab *browser.Tab, text string) {
	want := func(rows, variant string, cells ...string) {
		if got := shownRow(t, tab, rows, variant); !slices.Equal(got, cells) {
			t.Errorf("%s has %q for %s, and the terminal %q", rows, got, variant, cells)
		}
	}
	for _, row := range printedTable(t, text, "tokens in") {
		want(".summary tr", row[0], row[1:]...)
		// pass^k aside, the next cells are the forks scored and unfinished.
		scored := strings.TrimSuffix(row[4]+" "+row[5]+" unfinished", " 0 unfinished")
		want("tr:has(.plot)", row[0], row[1], strings.Replace(row[2], "–", "% to ", 1), scored)
	}
	for _, row := range printedTable(t, text, "verdict") {
		tab.Fill(".differences select", row[1])
		tab.See(".differences td", row[0])
		want(".differences tr", row[0], row[4], row[5], row[7], row[6], row[3])
	}
	for _, row := range printedTable(t, text, "distance") {
		want(".distances tr", row[0], row[2], row[5], row[4], shownRow(t, tab, ".distances tr", row[0])[3], row[6])
	}
}

func wantCharts(t *testing.T, tab *browser.Tab, text string) {
	tips := tab.Eval(`[...document.querySelectorAll("circle")].map((point) => "|" + point.textContent).join("")`)
	for _, row := range printedTable(t, text, "tokens in") {
		cost := strings.TrimSuffix(strings.TrimSuffix(row[8], "0"), "0")
		switch row[0] {
		case "v10", "v11":
			tab.See(".columns .warning", fmt.Sprintf("%s (%s finished)", row[0], row[4]))
			if strings.Contains(tips, "|"+row[0]) {
				t.Errorf("%s is plotted, with %s forks finished", row[0], row[4])
			}
		case "v1":
			tab.See("circle", fmt.Sprintf("v1 (59/60 finished): cost %s, score %s", cost, row[1]))
		default:
			tab.See("circle", fmt.Sprintf("%s: cost %s, score %s", row[0], cost, row[1]))
			tab.See("circle", fmt.Sprintf("%s: k 2, pass^k %s", row[0], row[3]))
		}
	}
	if n := tab.Eval(`new Set([...document.querySelectorAll(".series i")].map((mark) => getComputedStyle(mark).backgroundColor)).size`); n != "12" {
		t.Errorf("12 variants have %s colours", n)
	}
	if got := tab.Eval(`[...document.querySelectorAll("td.name:has(.badge)")].map((cell) => cell.textContent)`); got != "v5tied,v6highest,v7tied" {
		t.Errorf("the table marks %s", got)
	}
}
