package reports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/terminal"
	"github.com/forklab/forklab/runs"
)

func (s *summary) describeLabels(d *document) {
	var counts []string
	for _, label := range s.Labels {
		counts = append(counts, fmt.Sprintf("%d %s", label.Steps, label.Label))
	}
	label := cmp.Or(s.Totals.Label, runs.NotRun)
	if s.Totals.Stopped > 0 {
		label = runs.WorseLabel(label, runs.NotRun)
	}
	d.add(heading(s.Scenario + ": " + label))
	d.sayf("Steps: %s. %s, %s. Compatibility: %s.", strings.Join(counts, ", "), plural(s.Totals.Planned, "fork"), plural(s.Totals.LiveCalls, "live call"), s.Compatibility)
	s.describeFailures(d)
	if label == runs.Exact {
		return
	}
	s.describeMismatches(d)
	if len(s.IdentityChanges) > 0 {
		g := grid{header: []string{"part", "recorded", "now"}}
		for _, change := range s.IdentityChanges {
			g.rows = append(g.rows, []string{change.Path, change.Was, change.Now})
		}
		d.add(heading("What changed in the runtime identity"), g)
	}
}

func (s *summary) describeMismatches(d *document) {
	for _, m := range s.Mismatches {
		place := fmt.Sprintf("variant %s, case %s, trial %d", m.Variant, m.Case, m.Trial)
		switch m.Phase {
		case runs.Warmup:
			place = "the warm-up"
		case runs.Setup:
			place = "the setup of " + place
		}
		if m.Step > 0 {
			place = fmt.Sprintf("step %d of %s", m.Step, place)
		}
		d.add(heading(fmt.Sprintf("%s at %s", m.Label, place)))
		d.sayf("In %s, %s.", plural(m.Forks, "fork"), m.Reason)
		if m.Path != "" {
			d.sayf("At %s:", m.Path)
			d.add(comparison{"recorded", m.Recorded, "now", m.Replayed})
		}
		for _, list := range [][2]string{{"Events only in the recording", m.OnlyRecorded}, {"Events only in the replay", m.OnlyReplayed}, {"Components involved (inferred)", m.Components}} {
			var items []string
			if json.Unmarshal([]byte(list[1]), &items) == nil {
				d.sayf("%s: %s", list[0], shorten(strings.Join(items, ", "), 300))
			}
		}
	}
	if len(s.Mismatches) > 0 && s.run.Command != "replay" {
		d.add(heading("If the change is meant, record again"), command("forklab record "+terminal.Quote(s.run.Path)))
	}
}
