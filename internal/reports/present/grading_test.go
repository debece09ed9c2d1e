package present

import (
	"fmt"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// gradedRun has the variants a and b, and one trial of a case for each letter of clusters.
// Each fork replies in two steps, and is judged by the expectations that it is given.
func gradedRun(t *testing.T, m runs.Manifest, clusters string, expect func(variant string, c int) []rundata.Expectation) *runs.Run {
	t.Helper()
	m.Plan.Trials = 1
	m.Plan.Variants = []runs.Variant{{Name: "a"}, {Name: "b"}}
	var cases []rundata.Case
	for c, cluster := range clusters {
		cases = append(cases, rundata.Case{ID: fmt.Sprint("c", c), Cluster: string(cluster)})
	}
	w, err := rundata.Create(runs.Store{Dir: t.TempDir()}, m, cases, nil)
	if err != nil {
		t.Fatal(err)
	}
	for c := range cases {
		for _, variant := range []string{"a", "b"} {
			f := &rundata.Fork{ForkID: rundata.ForkID{Phase: rundata.Main, Variant: variant, Case: cases[c].ID, Trial: 1}, Status: runs.Done}
			f.Steps = []rundata.Step{{Step: 1, Reply: "Hello.", Digest: "1"}, {Step: 2, Reply: fmt.Sprintf("<b>Perhaps</b> %s%d", variant, c), Digest: "2"}}
			f.Expectations = expect(variant, c)
			if len(f.Expectations) > 0 {
				f.Score = &f.Expectations[0].Score
				f.Passed = &f.Expectations[0].Passed
			}
			if err := w.AppendFork(f); err != nil {
				t.Fatal(err)
			}
		}
	}
	run, err := w.Finish("", func(*runs.Manifest) {})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// reportHas asserts how often each text stands in a report.
func reportHas(t *testing.T, run *runs.Run, format string, times map[string]int) {
	t.Helper()
	var out strings.Builder
	if err := Report(t.Context(), &out, run, Style{Format: format}); err != nil {
		t.Fatal(err)
	}
	for text, want := range times {
		if got := strings.Count(out.String(), text); got != want {
			t.Errorf("the %s report has %q %d times, want %d:\n%.3000s", format, text, got, want, out.String())
		}
	}
}

func passing(string, int) []rundata.Expectation {
	return []rundata.Expectation{{Kind: "word", Score: 1, Passed: true}}
}

func TestUnreadRepliesAreCountedApartFromWrongOnes(t *testing.T) {
	unread := rundata.Expectation{Step: 2, Kind: "number", Reason: "the reply holds no number", Unread: true}
	wrong := rundata.Expectation{Step: 2, Kind: "number", Reason: "read 4, not 5"}
	overall := rundata.Expectation{Kind: "choice", Unread: true}
	run := gradedRun(t, runs.Manifest{Command: "run"}, "vwxyz", func(variant string, c int) []rundata.Expectation {
		if variant == "a" {
			return []rundata.Expectation{wrong}
		}
		return [][]rundata.Expectation{{wrong}, {wrong, unread, unread, overall}, {overall}, {unread}, passing(variant, c)}[c]
	})
	reportHas(t, run, "text", map[string]int{
		"count as failed: b (3 unread, 1 wrong).\nAs in case c1, trial 1, step 2: the reply holds no number\n  b: <b>Perhaps</b> b1\n": 1,
		"effective clusters": 0,
	})
	reportHas(t, run, "markdown", map[string]int{"3 unread, 1 wrong": 1, "Perhaps": 1, "<b>": 0})
	reportHas(t, run, "json", map[string]int{`"unread": 3,`: 1, `"wrong": 1,`: 1})
	// The page has it for its scripts, and again for a browser without them.
	reportHas(t, run, "html", map[string]int{"3 unread, 1 wrong": 2, "<b>Perhaps": 0})
}

func TestNotesAndOldRulesAreGivenOnce(t *testing.T) {
	for _, command := range []string{"run", "check"} {
		m := runs.Manifest{Command: command, Path: "s.yaml", Notes: []string{"A list is several answers."}, OldRules: []string{"grades are misread"}}
		run := gradedRun(t, m, "xy", passing)
		reportHas(t, run, "text", map[string]int{m.Notes[0]: 1, "older rule, under which grades are misread. `forklab record s.yaml` would mend it": 1})
		reportHas(t, run, "json", map[string]int{m.Notes[0]: 1, m.OldRules[0]: 1})
	}
}

func TestFewEffectiveClustersGetAWarning(t *testing.T) {
	reportHas(t, gradedRun(t, runs.Manifest{Command: "run"}, "aaaaaabbbcc", passing), "text", map[string]int{"the 11 cases count as 2.6 independent": 1})
	reportHas(t, gradedRun(t, runs.Manifest{Command: "run"}, "aaa", passing), "text", map[string]int{"! The 3 cases are one cluster": 1})
	reportHas(t, gradedRun(t, runs.Manifest{Command: "run"}, "aabbccddee", passing), "text", map[string]int{"cluster": 0})
}

func TestWithoutExpectationsNothingReadsAsFailed(t *testing.T) {
	run := gradedRun(t, runs.Manifest{Command: "run"}, "x", func(string, int) []rundata.Expectation { return nil })
	reportHas(t, run, "text", map[string]int{"0/1": 0, "passed": 0, " 1/1 ": 2, "No fork has an expectation": 1})
}

func TestADifferentBuildIsNamedOnlyWhereAStepIsNotExact(t *testing.T) {
	for label, want := range map[string]bool{runs.Exact: false, runs.Diverged: true} {
		s := &summary{Compatibility: "different-build", Status: runs.Done, Totals: runs.Totals{Label: label}, run: &runs.Run{}}
		var d document
		s.describeLabels(&d)
		if text := plainText(d, false); strings.Contains(text, "different-build") != want {
			t.Errorf("got %q", text)
		}
	}
}
