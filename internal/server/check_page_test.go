package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func TestThePageOfAFailedCheckShowsEveryChange(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	shelf := "top"
	step := func(_ context.Context, host minds.Host, _ struct{}, _ *struct{}, stimulus minds.Stimulus) (minds.Outcome, error) {
		host.Emit(minds.Event{Type: "filed", Summary: stimulus.Text + " on the " + shelf + " shelf", Payload: fmt.Appendf(nil, `{"height": %d}`, len(shelf))})
		return minds.Outcome{Reply: "Done."}, nil
	}
	lab := harness.Lab{Store: l.Lab.Store, Minds: []minds.Kind{minds.Define("clerk", step)}}
	path := filepath.Join(l.Root, "clerk.yaml")
	things := []string{"maps", "keys", "pens", "cups", "hats"}
	l.check(os.WriteFile(path, []byte("mind: clerk\ncases: [{thing: "+strings.Join(things, "}, {thing: ")+"}]\nstimuli: [{say: '{{thing}}'}]\n"), 0o644))
	scenario, err := lab.Load(path)
	l.check(err)
	_, err = lab.Record(t.Context(), scenario, harness.Options{})
	l.check(err)
	check := func(lab harness.Lab) *runs.Run {
		run, err := lab.Check(t.Context(), scenario, harness.Options{})
		l.check(err)
		tab.Go(l.reportFile(run))
		return run
	}
	check(lab)
	tab.See(".lead", "The check found no change. Steps: 5 exact.")

	shelf = "bottom"
	run := check(lab)
	tab.See(".finding.bad .lead", "The check failed: it differs from the recording. Steps: 5 diverged.")
	if green := tab.Eval(`document.querySelector(".masthead .good")?.textContent ?? ""`); green != "" {
		t.Errorf("a failed check has a green %q", green)
	}
	for _, thing := range things {
		tab.See(".change dl", fmt.Sprintf("recorded%s on the top shelfnow%[1]s on the bottom shelf", thing))
	}
	tab.See(".change", "Events that changed: filed")
	tab.See(".change ins", "bottom")
	tab.See(".change", "At the event filed.payload.height:recorded3now6")
	tab.Look("check-failed")
	tab.Click(".change button", "Open this fork")
	tab.See("dialog .heads", "diverged")
	if text := l.report(run, "text"); !strings.Contains(text, "on the [-top-] shelf") {
		t.Errorf("the terminal does not show how the event changed:\n%s", text)
	}

	run.Invocation = &runs.Invocation{Flags: []string{"--allow=diverged"}}
	tab.Go(l.reportFile(run))
	tab.See(".finding.warn .lead", "which --allow diverged let through")

	// Another store has only the recording.
	lab.Store = runs.Store{Dir: t.TempDir()}
	check(lab)
	tab.See(".change dl", `recorded(not kept)nowmaps on the bottom shelf {"height":`)
	tab.See(".change", "A recording keeps only an event's digest")
}
