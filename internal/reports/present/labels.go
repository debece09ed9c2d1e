package present

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// rescoredRow has a variant's forks whose steps are exact and whose scores are not the recording's.
type rescoredRow struct {
	Variant  string   `json:"variant"`
	Forks    int      `json:"forks"`
	Recorded *float64 `json:"recorded_score"`
	Now      *float64 `json:"score"`
}

func (s *summary) labelCounts() string {
	var counts []string
	for _, label := range s.Labels {
		counts = append(counts, fmt.Sprintf("%d %s", label.Steps, label.Label))
	}
	return cmp.Or(strings.Join(counts, ", "), "none")
}

func (s *summary) describeLabels(d *document) {
	label := cmp.Or(s.Totals.Label, runs.NotRun)
	if s.Totals.Stopped > 0 {
		label = rundata.WorseLabel(label, runs.NotRun)
	}
	title := s.Scenario + ": " + label
	if s.Totals.Rescored > 0 {
		title = s.Scenario + ": rescored, with steps that are " + label
	}
	d.add(heading(title))
	d.sayf("Steps: %s. %s, %s.%s", s.labelCounts(), plural(s.Totals.Planned, "fork"), plural(s.Totals.LiveCalls, "live call"), compatibilityClause(s.Compatibility, label))
	s.describeFailures(d)
	s.describeTraffic(d)
	s.describeNotes(d)
	if next := s.mendCommand(); next != "" {
		d.add(command(next))
	}
	s.describeRescored(d)
	if label != runs.Exact {
		s.describeMismatches(d)
		s.describeIdentityChanges(d)
	}
}

func (s *summary) describeRescored(d *document) {
	for _, r := range s.Rescored {
		d.warnf("%s: %s with exact steps scored differently from the recording (mean %s then, %s now), so an expectation or a scorer has changed.",
			r.Variant, plural(r.Forks, "fork"), percent(r.Recorded), percent(r.Now))
	}
	if s.Totals.Rescored > 0 {
		d.warnf("%s; `--allow rescored` lets that through.", RescoredFailure(s.Totals).Message)
		d.add(command("forklab query 'SELECT variant, case_id, trial, kind, reason FROM expectations WHERE NOT passed' --run " + s.Run))
	}
}

func (s *summary) describeIdentityChanges(d *document) {
	if len(s.IdentityChanges) > 0 {
		g := grid{header: []string{"part", "recorded", "now"}}
		for _, change := range s.IdentityChanges {
			g.rows = append(g.rows, []string{change.Path, change.Was, change.Now})
		}
		d.add(heading("What changed in the runtime identity"), g)
	}
}

// Rescored is what `--allow` calls a fork that has stopped passing with nothing recorded having changed.
const Rescored = "rescored"

// RescoredFailure words the rescored forks of a run.
func RescoredFailure(totals runs.Totals) Failure {
	message := plural(totals.Rescored, "exact fork") + " passed when recorded and failed now, with the same expectations and graders, " +
		"so a scorer or something that it looks at has changed"
	return Failure{Name: "scores", Type: Rescored, Message: message}
}

// compatibilityClause names a different build only where that may explain a step that is not exact.
func compatibilityClause(compatibility, label string) string {
	if label == runs.Exact && compatibility == "different-build" {
		return ""
	}
	return " Compatibility: " + compatibility + "."
}

func (m mismatchRow) place() string {
	place := fmt.Sprintf("variant %s, case %s, trial %d", m.Variant, m.Case, m.Trial)
	switch m.Phase {
	case rundata.Warmup:
		return "the warm-up"
	case rundata.Setup:
		return "the setup of " + place
	}
	return place
}

// mostEventChanges is how many of a mismatch's the terminal shows.
const mostEventChanges = 2

func (s *summary) describeMismatches(d *document) {
	for _, m := range s.Mismatches {
		m.describeCause(d)
		m.describeChange(d, mostEventChanges)
	}
	s.describeRecordingAgain(d)
}

func (s *summary) describeRecordingAgain(d *document) {
	if len(s.Mismatches) > 0 && s.run.Command != "replay" {
		d.add(heading("If the change is meant, record again"), command("forklab record "+terminal.Quote(s.run.Path)))
	}
}

func (m mismatchRow) describeCause(d *document) {
	place := m.place()
	if m.Step > 0 {
		place = fmt.Sprintf("step %d of %s", m.Step, place)
	}
	d.add(heading(fmt.Sprintf("%s at %s", m.Label, place)))
	d.sayf("In %s, %s.", plural(m.Forks, "fork"), m.Reason)
}

func (m mismatchRow) describeChange(d *document, mostEvents int) {
	if m.Path != "" {
		d.sayf("At %s:", m.Path)
		d.add(comparison{"recorded", m.Recorded, "now", m.Replayed})
	}
	lists := [][2]string{{"Events only in the recording", m.OnlyRecorded}, {"Events only in the replay", m.OnlyReplayed}}
	if m.OnlyRecorded == m.OnlyReplayed {
		lists = [][2]string{{"Events that changed", m.OnlyRecorded}}
	}
	for _, list := range append(lists, [2]string{"Components involved (inferred)", m.Components}) {
		var items []string
		if json.Unmarshal([]byte(list[1]), &items) == nil {
			d.sayf("%s: %s", list[0], shorten(strings.Join(items, ", "), 300))
		}
	}
	changes := m.eventChanges()
	changes = changes[:min(len(changes), mostEvents)]
	for _, change := range changes {
		d.sayf("At the event %s:", change.Path)
		d.add(comparison{"recorded", change.Was, "now", change.Now})
	}
	if slices.ContainsFunc(changes, func(c canon.Difference) bool { return c.Was == rundata.NotKept }) {
		d.sayf("A recording keeps only an event's digest. Its text is shown where the store has the run that recorded it, or an exact check.")
	}
}

// eventChanges leaves out those that only repeat the change of the reply.
func (m mismatchRow) eventChanges() (changes []canon.Difference) {
	// The column is empty where no event changed.
	_ = json.Unmarshal([]byte(m.Events), &changes)
	return slices.DeleteFunc(changes, func(c canon.Difference) bool {
		return m.Path == "reply" && c.Now == m.Replayed && (c.Was == m.Recorded || c.Was == rundata.NotKept)
	})
}
