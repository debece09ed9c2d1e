package present

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/harness/causes"
)

// Blame writes what a search for the call that lost a fork found.
func Blame(out io.Writer, f *blame.Finding, style Style) error {
	var d document
	d.add(heading(fmt.Sprintf("%s, variant %s, case %s, trial %d: failed after %s", f.Scenario, f.Variant, f.Case, f.Trial, plural(f.Calls, "call"))))
	describeConclusion(&d, f)
	if len(f.Curve) > 0 {
		d.add(heading("Trials that passed, by their first live call"), curveGrid(f))
	}
	d.add(heading("Searched with " + plural(f.LiveCalls, "live call")))
	if f.Spent > 0 {
		d.sayf("Those that have a price cost %s.", dollars(&f.Spent))
	}
	describeLostTrials(&d, f)
	if f.Note != "" {
		d.sayf("The answers are kept: the same command with `--reuse %s` goes on.", f.Run)
	} else {
		d.add(command("forklab report " + f.Run))
	}
	return write(out, style, f, d)
}

// BlameText is a search's conclusion as the blocks of a page.
func BlameText(f *blame.Finding) any {
	// A page has a button where the terminal names a flag.
	worded := *f
	worded.Note, _, _ = strings.Cut(f.Note, "; raise --")
	var d document
	describeConclusion(&d, &worded)
	describeLostTrials(&d, f)
	return pageBlocks(d)
}

func describeConclusion(d *document, f *blame.Finding) {
	switch {
	case f.Conclusion == causes.Confirmed:
		d.sayf("It was lost at call %d.", *f.Call)
	case f.Conclusion == causes.Unconfirmed:
		d.warnf("It may have been lost at call %d, but the search stopped before that was confirmed: %s.", *f.Call, f.Note)
	case f.Conclusion == causes.Stopped:
		d.warnf("No call was found before the search stopped: %s.", f.Note)
	case f.Reason == blame.FailsFromStart:
		d.sayf("No call is to blame: the task fails from the start. Change the prompt, the tools or the model.")
	case f.Reason == blame.Spread:
		d.sayf("No call is to blame: the loss is spread, and no one call was seen to lower the chance of passing by much.")
	default:
		d.warnf("No call can be blamed: it is too noisy. No fall held on fresh trials, or the fork can pass with every answer as it was.")
	}
	if fall := f.Fall; fall != nil {
		d.sayf("On fresh trials, %d of %d passed when call %d was asked again, and %d of %d when its answer was kept: a fall of %s points (95%% interval %s).",
			fall.Before.Passed, fall.Before.Trials, fall.Call, fall.After.Passed, fall.After.Trials, points(&fall.Effect), pointsInterval(&fall.Lo, &fall.Hi))
	}
	if f.Conclusion == causes.Confirmed {
		d.add(heading(fmt.Sprintf("Its answer to call %d, and one that went on to pass", *f.Call)), comparison{"lost", f.Lost, "passed", f.Saved})
	}
}

func describeLostTrials(d *document, f *blame.Finding) {
	if f.Errors > 0 {
		d.warnf("%s ended in an error, and counted for nothing.", plural(f.Errors, "trial"))
	}
}

func curveGrid(f *blame.Finding) grid {
	g := grid{header: []string{"call", "passed", "95% interval"}, numeric: 1}
	for _, point := range f.Curve {
		call := strconv.Itoa(point.Call)
		if point.Call > f.Calls {
			call = "none"
		}
		g.rows = append(g.rows, []string{call, fmt.Sprintf("%d/%d", point.Passed, point.Trials), fmt.Sprintf("%.0f%% to %.0f%%", 100*point.Lo, 100*point.Hi)})
	}
	return g
}
