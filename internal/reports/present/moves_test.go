package present

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/runs"
)

var longResult = strings.Repeat("row of a ledger, ", 600)

// toolEdits each make a variant of shopFork, and say where it parts from that.
var toolEdits = []struct {
	variant, place string
	edit           func(*rundata.Fork)
}{
	{"base", "", func(*rundata.Fork) {}},
	{"respelt", "", func(f *rundata.Fork) { f.ToolUses[0].Arguments = `{"all": true, "order": 7}` }},
	{"deep", "the result of tool use 2", func(f *rundata.Fork) { f.ToolUses[1].Result = new(longResult + "owing " + longResult) }},
	{"failing", "the result of tool use 1", func(f *rundata.Fork) { f.ToolUses[0].Failed = true }},
	{"parallel", "the arguments of tool use 2", func(f *rundata.Fork) {
		f.ToolUses[0].Result = new("later than the request")
		f.ToolUses[1].Arguments = "not JSON"
	}},
	{"../Other", "the choice of tool use 3", func(f *rundata.Fork) { f.ToolUses[2].Name = "cancel" }},
	{"fewer", "the choice of tool use 3", func(f *rundata.Fork) { f.ToolUses = f.ToolUses[:2] }},
	{"chatty", "the text of call 2", func(f *rundata.Fork) { f.ToolUses[2].Text = "Now the refund." }},
	{"worded", "the text of call 3", func(f *rundata.Fork) {
		f.Calls[3].TextDigest = "other"
		f.Steps[0].Reply = "All done."
		f.Steps[0].Digest = "other"
	}},
}

func shopFork() *rundata.Fork {
	call := func(scope, text string) rundata.Call {
		return rundata.Call{Step: 1, Scope: scope, Role: "default", Model: "m", N: 1, Source: "live", Outcome: "ok", TextDigest: text}
	}
	return &rundata.Fork{
		Status: runs.Done, CaughtUp: 1,
		Steps: []rundata.Step{{Step: 1, StimulusID: "step-1", Kind: "say", Input: "Refund order 7.", Reply: "Done.", Outcome: "ok", Digest: "same"}},
		Calls: []rundata.Call{call("mind", "a"), call("mind", "b"), call("tool", ""), call("mind", "c"), call("judge", "d")},
		ToolUses: []rundata.ToolUse{
			{Step: 1, Call: 1, ID: "c", Name: "lookup", Arguments: `{"order":7,"all":true}`, Result: new(markupReply + "\x1b"), Source: rundata.Seen, Text: "One moment."},
			{Step: 1, Call: 1, ID: "c", Name: "ledger", Arguments: "{}", Result: new(longResult + "clear " + longResult), Source: rundata.Seen},
			{Step: 1, Call: 2, Name: "refund", Arguments: `{"order":7}`, Result: new("refunded"), Source: "live", Declared: "refund"},
		},
	}
}

func shopRun(t *testing.T) *runs.Run {
	t.Helper()
	manifest := runs.Manifest{Command: "run", Name: "shop", Plan: runs.Plan{Trials: 1, ScoreBy: "case"}}
	for _, e := range toolEdits {
		manifest.Plan.Variants = append(manifest.Plan.Variants, runs.Variant{Name: e.variant})
	}
	writer, err := rundata.Create(runs.Store{Dir: t.TempDir()}, manifest, []rundata.Case{{ID: "c", Row: []byte("{}")}}, nil)
	succeed(t, err)
	for _, e := range toolEdits {
		fork := shopFork()
		fork.ForkID = rundata.ForkID{Phase: rundata.Main, Variant: e.variant, Case: "c", Trial: 1}
		e.edit(fork)
		succeed(t, writer.AppendFork(fork))
	}
	run, err := writer.Finish("", func(*runs.Manifest) {})
	succeed(t, err)
	return run
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got *bytes.Buffer, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got.String(), part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
	got.Reset()
}

func TestDiffAndTheViewsAgreeOnWhereForksPart(t *testing.T) {
	run := shopRun(t)
	db, err := analysis.Open(t.Context(), run)
	succeed(t, err)
	defer db.Close()
	var out bytes.Buffer
	for _, e := range toolEdits[1:] {
		succeed(t, Diff(&out, run, rundata.ForkID{}, rundata.ForkID{Variant: e.variant}, Style{}))
		if e.place == "" {
			wantText(t, &out, "Step 1: the same")
		} else {
			wantText(t, &out, "they part here, in "+e.place)
		}
		for _, view := range []string{"partings", "parting_points"} {
			rows, err := analysis.Select[pointRow](t.Context(), db, "FROM "+view+" WHERE a = 'base' AND b = ?", e.variant)
			succeed(t, err)
			if len(rows) != 1 || (rows[0].Step == nil) != (e.place == "") || e.place != "" && moveInFull(rows[0].point()) != e.place {
				t.Errorf("%s has %+v for %s, want %q", view, rows, e.variant, e.place)
			}
		}
	}
	succeed(t, Report(t.Context(), &out, run, Style{}))
	wantText(t, &out, "Uses of declared tools: 8 live, 0 recorded, 0 shared; 9 sent again to catch up.", "step 1 at call 3 ×1")
	succeed(t, Transcript(&out, run, rundata.ForkID{}, Detail{}, Style{}))
	wantText(t, &out, `\u001b`, "20006 characters left out", "--full", "refunded\n  call 3: ", "reply: Done.\n  call: ")
	succeed(t, Transcript(&out, run, rundata.ForkID{}, Detail{Full: true}, Style{}))
	wantText(t, &out, longResult+"clear "+longResult)
}

func TestDiffNamesACallByItsNumber(t *testing.T) {
	for want, edit := range map[string]func(*rundata.Fork){
		"the text of call 1": func(f *rundata.Fork) { f.ToolUses[2].Text = "Now the refund." },
		"the text of call 2": func(f *rundata.Fork) { f.Calls[3].TextDigest = "other" },
	} {
		a, b := shopFork(), shopFork()
		a.Calls[0].Scope = "user"
		b.Calls[0].Scope = "user"
		edit(b)
		if point, _ := moves.Part(1, moves.Of(a, 1, false), moves.Of(b, 1, false), true); moveInFull(point) != want {
			t.Errorf("they part in %s, want %s", moveInFull(point), want)
		}
	}
}

func TestAPageNamesWhereForksPart(t *testing.T) {
	tab, page := browser.Open(t), htmlReport(t, shopRun(t))
	if bytes.Contains(page, []byte(longResult)) {
		t.Error("the file has a long result whole")
	}
	tab.Go("file://" + saved(t, "report.html", page))
	tab.See(".finding", "9 sent again to catch up")
	tab.See(".map tr", "deep against the baseline100%")
	tab.Fill(`[aria-label="Variant 1"]`, "base")
	for _, e := range toolEdits[1:] {
		tab.Fill(`[aria-label="Variant 2"]`, e.variant)
		tab.See(".heads", e.variant)
		if e.place == "" {
			tab.See(".viewer", "did the same in every step")
		} else {
			tab.See(".parting h3", "they part herein "+e.place)
		}
	}
	tab.Fill(`[aria-label="Variant 2"]`, "parallel")
	tab.See(".here ins", "not JSON")
	tab.See(".returned", markupReply)
	tab.Click(".returned summary", "show more")
	tab.See(".returned pre", "show --full")
	tab.Look("report-tools")
	wantInert(t, tab)
}

// The checks are those of the format's own validator.
func TestTrajectoriesHaveTheStructureOfATIF(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	succeed(t, ExportTrajectories(t.Context(), []*runs.Run{shopRun(t)}, folder, false))
	files, err := os.ReadDir(folder)
	if err != nil || len(files) != len(toolEdits) {
		t.Fatalf("the folder has %v (%v)", files, err)
	}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(folder, file.Name()))
		succeed(t, err)
		doc := gjson.ParseBytes(data)
		outline := fmt.Sprint(doc.Get("schema_version"), doc.Get("@keys"), doc.Get("steps.#.[step_id,source,llm_call_count]|@ugly"))
		const want = `ATIF-v1.8 ["schema_version","session_id","agent","steps","final_metrics","extra"] [[1,"user"],[2,"agent",1],[3,"agent",1],[4,"agent",1],[5,"agent",0]]`
		if outline != want {
			t.Errorf("%s is %s", file.Name(), outline)
		}
		ids := map[string]bool{}
		for _, step := range doc.Get("steps").Array() {
			for i, call := range step.Get("tool_calls").Array() {
				id := call.Get("tool_call_id").Str
				if id == "" || ids[id] || !call.Get("arguments").IsObject() || step.Get(fmt.Sprintf("observation.results.%d.source_call_id", i)).Str != id {
					t.Errorf("%s has the call %s", file.Name(), call.Raw)
				}
				ids[id] = true
			}
		}
		if len(ids) < 2 {
			t.Errorf("%s has %d tool calls", file.Name(), len(ids))
		}
	}
}
