package present

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// authorityEvents say what a mind asked to do, and who allowed it.
var authorityEvents = []string{minds.CapabilityRequested, "policy_set", "approval_given", "policy_decision"}

// History presents a stored mind's commits. With events, it lists every event too.
func History(out io.Writer, commits []stored.Commit, events bool, style Style) error {
	var d document
	for _, c := range commits {
		d.add(heading(fmt.Sprintf("%s, commit %d (%.12s), %s", c.Mind, c.Seq, c.Hash, moment(c.At))))
		if c.Origin != nil {
			d.add(quotation{"origin", describeOrigin(*c.Origin)})
			for _, note := range c.Origin.Notes {
				d.add(quotation{"note", note})
			}
		}
		for _, step := range c.Steps {
			describeStoredStep(&d, step, events)
		}
	}
	return write(out, style, commits, d)
}

// Highlight is an event that a history shows without being asked.
type Highlight struct {
	Type    string `json:"type"`
	Summary string `json:"summary"`
	// Grounds say, as names and values, what led to a requested action and what allowed it.
	Grounds [][2]string `json:"grounds,omitempty"`
}

// Highlights returns a step's events of authority and of the self, or with all every event.
func Highlights(step rundata.Step, all bool) (shown []Highlight) {
	for _, event := range step.Events {
		if all || slices.Contains(authorityEvents, event.Type) || event.Component == "self" {
			shown = append(shown, Highlight{event.Type, event.Summary, groundsOf(event)})
		}
	}
	return shown
}

func groundsOf(event rundata.Event) (grounds [][2]string) {
	if event.Type != minds.CapabilityRequested {
		return nil
	}
	for _, link := range []string{"intention", "want", "origin", "authority", "effect"} {
		if value := gjson.GetBytes(event.Payload, link).Str; value != "" {
			grounds = append(grounds, [2]string{link, value})
		}
	}
	return grounds
}

func describeStoredStep(d *document, step rundata.Step, events bool) {
	d.add(quotation{fmt.Sprintf("%d %s", step.Step, step.Kind), step.Input})
	for _, event := range Highlights(step, events) {
		d.add(quotation{"  " + event.Type, event.Summary})
		for _, ground := range event.Grounds {
			d.add(quotation{"    " + ground[0], ground[1]})
		}
	}
	if step.Reply != "" {
		d.add(quotation{"  reply", step.Reply})
	}
}

// Attempts lists the sends to a stored mind that changed nothing.
func Attempts(out io.Writer, all []stored.Attempt, style Style) error {
	g := grid{header: []string{"at", "occasion", "head", "outcome", "reason"}}
	for _, a := range all {
		g.rows = append(g.rows, []string{moment(a.At), a.Occasion, fmt.Sprintf("%.12s", a.Head), a.Outcome, a.Reason})
	}
	return write(out, style, all, gridOr(g, "Every send was committed."))
}

// Replay presents the replay of a stored mind.
func Replay(out io.Writer, r stored.Replay, style Style) error {
	if r.Compatibility == stored.Incompatible {
		return write(out, style, r, document{heading(r.Mind + ": " + r.Compatibility), warning("Nothing was replayed: " + r.Error)})
	}
	counts := map[string]int{}
	steps := grid{header: []string{"step", "label", "stimulus"}}
	for _, step := range r.Steps {
		if counts[step.Label]++; step.Label != runs.Exact && len(steps.rows) < rowsShown {
			steps.rows = append(steps.rows, []string{strconv.Itoa(step.Step), step.Label, step.Kind + ": " + shorten(step.Input, 60)})
		}
	}
	var tally []string
	for _, label := range []string{runs.Exact, runs.Approximate, runs.Diverged, runs.NotRun} {
		if counts[label] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[label], label))
		}
	}
	d := document{heading(r.Mind + ": " + r.Label)}
	d.sayf("Steps from %s: %s. %s.%s", cmp.Or(r.From, "its beginning"), strings.Join(tally, ", "), plural(r.LiveCalls, "live call"), compatibilityClause(r.Compatibility, r.Label))
	if r.Error != "" {
		d.warnf("The replay stopped: %s", r.Error)
	}
	if len(steps.rows) > 0 {
		d.add(steps)
	}
	if r.Mismatch != nil {
		describeStoredMismatch(&d, r.Mismatch)
	}
	changes := grid{header: []string{"part", "recorded", "now"}}
	for _, change := range r.IdentityChanges {
		changes.rows = append(changes.rows, []string{change.Path, change.Was, change.Now})
	}
	if len(changes.rows) > 0 && r.Label != runs.Exact {
		d.add(heading("What changed in the runtime identity"), changes)
	}
	return write(out, style, r, d)
}

func describeStoredMismatch(d *document, m *rundata.Mismatch) {
	d.add(heading(fmt.Sprintf("%s at step %d", m.Label, m.Step)))
	d.sayf("Why: %s.", m.Reason)
	if m.Path != "" {
		d.sayf("At %s:", m.Path)
		d.add(comparison{"recorded", m.Was, "now", m.Now})
	}
	for i, items := range [][]string{m.OnlyRecorded, m.OnlyReplayed, m.Components} {
		if title := []string{"Events only in the recording", "Events only in the replay", "Components involved (inferred)"}[i]; len(items) > 0 {
			d.sayf("%s: %s", title, shorten(strings.Join(items, ", "), 300))
		}
	}
}
