package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// maxChanges is how many distinct changes a page lists.
const maxChanges = 500

// change is one way in which forks differ from their recording, with the first such fork.
type change struct {
	Variant string `json:"variant"`
	// Case is empty where a page has no such fork to open.
	Case  string      `json:"case"`
	Trial int         `json:"trial"`
	Text  []pageBlock `json:"text"`
}

func (p *page) loadChanges(q *querier) {
	wanted := len(p.Mismatches) > 0 && (p.isLabelled() || p.run.Calls == "recorded")
	p.Changes = []change{}
	for _, row := range load[struct {
		mismatchRow
		Alike, Changes int
		IsPlanned      bool `json:"is_planned"`
	}](q, wanted, queries.Changes, maxChanges) {
		var d document
		row.describeCause(&d)
		if row.Alike < row.Forks {
			d.sayf("This is the change in %d of them.", row.Alike)
		}
		row.describeChange(&d, len(row.eventChanges()))
		c := change{Variant: row.Variant, Trial: row.Trial, Text: pageBlocks(d)}
		if row.IsPlanned && row.Phase == rundata.Main {
			c.Case = row.Case
		}
		p.Changes = append(p.Changes, c)
		p.ChangesInAll = row.Changes
	}
}

// allows is true if the command was given `--allow` with a label.
func (s *summary) allows(label string) bool {
	return s.run.Invocation != nil && slices.Contains(s.run.Invocation.Flags, "--allow="+label)
}

// faults are the labels that fail a check unless it allows them.
func (s *summary) faults() (labels []string) {
	for _, label := range []string{runs.Diverged, runs.Approximate} {
		if s.Totals.Label == label || slices.ContainsFunc(s.Labels, func(row labelRow) bool { return row.Label == label }) {
			labels = append(labels, label)
		}
	}
	if s.Totals.Rescored > 0 {
		labels = append(labels, Rescored)
	}
	return labels
}

// describeOutcome says how a check or a replay ended, and returns the tone of that.
// It never says "passed", since a gate on scores can fail a check and is not in its run.
func (s *summary) describeOutcome(d *document) (tone string) {
	faults := s.faults()
	refused := slices.DeleteFunc(slices.Clone(faults), s.allows)
	steps := fmt.Sprintf("Steps: %s.", s.labelCounts())
	switch {
	case len(refused) > 0:
		cause := "forks that passed when recorded now fail"
		if refused[0] != Rescored {
			cause = fmt.Sprintf("it differs from %s", cmp.Or(map[string]string{"replay": "the run that it repeats"}[s.run.Command], "the recording"))
		}
		d.sayf("The %s failed: %s. %s", s.run.Command, cause, steps)
		tone = "bad"
	case s.Totals.Done < s.Totals.Planned:
		d.sayf("The %s is incomplete: %d of %s finished. %s", s.run.Command, s.Totals.Done, plural(s.Totals.Planned, "fork"), steps)
		tone = "warn"
	case len(faults) > 0:
		d.sayf("The %s found changes, which --allow %s let through. %s", s.run.Command, strings.Join(faults, " --allow "), steps)
		tone = "warn"
	default:
		d.sayf("The %s found no change. %s", s.run.Command, steps)
	}
	if in := s.run.Invocation; in != nil && slices.ContainsFunc(in.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--against=") }) {
		d.warnf("This page lacks the verdict of --against, which can also fail the check. The command printed it.")
		tone = cmp.Or(tone, "warn")
	}
	return tone
}
