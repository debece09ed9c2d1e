package present

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func newFile(path, lines string) minds.Row {
	return minds.Row{Kind: "file", Key: path, Text: "--- /dev/null\n+++ b/" + path + "\n@@ -0,0 +1,1 @@\n" + lines}
}

// codingRun has two forks that leave one file alike, and a long one differently only at its end. The second makes many more.
func codingRun(t *testing.T) *runs.Run {
	t.Helper()
	manifest := runs.Manifest{Command: "run", Name: "mend", Plan: runs.Plan{Trials: 1, ScoreBy: "case", Variants: []runs.Variant{{Name: "neat"}, {Name: "messy"}}}}
	writer, err := rundata.Create(runs.Store{Dir: t.TempDir()}, manifest, []rundata.Case{{ID: "c", Row: []byte("{}")}}, nil)
	succeed(t, err)
	for _, variant := range []string{"neat", "messy"} {
		fork := shopFork()
		fork.ForkID = rundata.ForkID{Phase: rundata.Main, Variant: variant, Case: "c", Trial: 1}
		fork.Steps[0].Digest = variant
		fork.State = []minds.Row{
			newFile("long.txt", strings.Repeat("+a line\n", 3000)+"+"+variant+"\n"),
			newFile("a.md", "+"+markupReply+"\x1b\r\n ```\n"),
			{Kind: "file", Key: "restored.txt", Text: "(as it began)"},
		}
		if variant == "messy" {
			fork.ToolUses[2].Drifted = new(true)
			fork.ToolUses[2].RecordedResult = new("declined")
			for i := range 25 {
				fork.State = append(fork.State, newFile(fmt.Sprintf("scratch/%02d", i), "+x\n"))
			}
		}
		succeed(t, writer.AppendFork(fork))
	}
	run, err := writer.Finish("", func(*runs.Manifest) {})
	succeed(t, err)
	return run
}

func TestDiffsOfFilesAreShortenedAndStayText(t *testing.T) {
	run := codingRun(t)
	messy := rundata.ForkID{Variant: "messy"}
	var out bytes.Buffer
	succeed(t, Transcript(&out, run, messy, Detail{}, Style{}))
	wantText(t, &out, "27 changed files", `\u001b\r`, "+a line\n    [… 2507 lines left out]", "And 7 more files.", "--full", "1 of 3 tool results drifted")
	succeed(t, Transcript(&out, run, messy, Detail{Full: true}, Style{}))
	wantText(t, &out, "+a line\n    +messy\n", "scratch/24:")
	succeed(t, Transcript(&out, run, messy, Detail{}, Style{Format: "markdown"}))
	wantText(t, &out, "**a.md:**\n\n``````diff\n--- /dev/null\n", "\n ```\n``````\n")
	succeed(t, Diff(&out, run, rundata.ForkID{}, messy, Style{}))
	wantText(t, &out, "27 changed files: 26 different, 1 the same", "scratch/00, in neat: not changed", "drifted in messy from: [-declined-]")
}

func TestAPageHasTheChangedFilesAndTheDrift(t *testing.T) {
	tab := browser.Open(t)
	tab.Go("file://" + saved(t, "report.html", htmlReport(t, codingRun(t))))
	tab.See(".finding", "1 tool result drifted")
	tab.See(".heads .badge", "1 of 3 tool results drifted")
	tab.See(".use .recorded", "declined")
	tab.See(".files h3", "27 changed files")
	tab.See(".file", "long.txtdifferent")
	tab.See(".file", "lines left out; digest")
	tab.See(".file", "scratch/00differentNot changed.")
	tab.Look("report-files")
	tab.Click(".files button", "Next")
	tab.See(".files .pager", "11–20")
	tab.Click(".files button", "Next")
	tab.See(".file", "a.mdthe same in both")
	tab.See(".patch .good", markupReply+`\u001b\r`)
	wantInert(t, tab)
}
