package present

import (
	"fmt"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/runs"
)

// longTalk has 70 steps, and its two forks part at the last, whose reply has 600 lines.
func longTalk(t *testing.T) *runs.Run {
	plan := runs.Plan{Variants: []runs.Variant{{Name: "a"}, {Name: "b"}}, Trials: 1, ScoreBy: "case"}
	writer, err := rundata.Create(runs.Store{Dir: t.TempDir()}, runs.Manifest{Command: "run", Name: "talk", Plan: plan}, []rundata.Case{{ID: "c", Row: []byte("{}")}}, nil)
	succeed(t, err)
	for _, v := range plan.Variants {
		fork := &rundata.Fork{ForkID: rundata.ForkID{Phase: rundata.Main, Variant: v.Name, Case: "c", Trial: 1}, Status: runs.Done}
		for step := 1; step <= 70; step++ {
			fork.Steps = append(fork.Steps, rundata.Step{Step: step, StimulusID: fmt.Sprint("step-", step), Kind: "say", Input: "Go on.", Reply: "Yes.", Outcome: "ok", Digest: "same"})
		}
		fork.Steps[69].Reply = strings.Repeat("A line.\n", 599) + "The end of " + v.Name
		fork.Steps[69].Digest = v.Name
		succeed(t, writer.AppendFork(fork))
	}
	run, err := writer.Finish("", func(*runs.Manifest) {})
	succeed(t, err)
	return run
}

func TestPrintHasTheWholeTranscript(t *testing.T) {
	tab := browser.Open(t)
	tab.Go("file://" + saved(t, "talk.html", htmlReport(t, longTalk(t))))
	// No font fits more than 60 of the last reply's lines on a sheet.
	const fewest = 10
	if sheets := tab.Print("talk"); sheets < fewest {
		t.Errorf("the report has %d sheets", sheets)
	}
	if steps := tab.Eval(`document.querySelectorAll(".step").length`); steps != "70" {
		t.Errorf("print had %s steps", steps)
	}
	tab.Until(`!document.querySelector("details[open]")`)
	const sheetWidth = 700
	tab.Emulate(sheetWidth, "print", "light")
	if cut := tab.Eval(`[...document.querySelectorAll("th")].filter((th) => th.getBoundingClientRect().right > innerWidth + 1).map((th) => th.textContent)`); cut != "" {
		t.Errorf("print cuts off the columns %s", cut)
	}
	tab.Emulate(1280, "screen", "light")
	tab.Click(".mark", "")
	tab.See("dialog .reply", "The end of b")
	if sheets := tab.Print("talk-dialog"); sheets < fewest {
		t.Errorf("the open fork has %d sheets", sheets)
	}
}

func TestTheTerminalMarksCharactersWhereWordsHaveNoSpaces(t *testing.T) {
	got := plainText(document{comparison{"a", "会议在星期三下午举行", "b", "会议在星期五下午举行"}}, false)
	if want := "  a: 会议在星期[-三-]下午举行\n  b: 会议在星期{+五+}下午举行\n"; got != want {
		t.Errorf("got %q", got)
	}
}
