package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/analysis/glance"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/reports/terminal"
)

// maxUnreadText is how much is shown of a reply from which nothing could be extracted.
const maxUnreadText = 300

// unreadRow counts a variant's replies from which nothing could be extracted, and gives the first.
type unreadRow struct {
	Variant string `json:"variant"`
	Unread  int    `json:"unread"`
	// Wrong counts the other replies that failed an expectation.
	Wrong  int    `json:"wrong"`
	Case   string `json:"case_id"`
	Trial  int    `json:"trial"`
	Step   int    `json:"step"`
	Reason string `json:"reason"`
	Reply  string `json:"reply"`
}

func (s *summary) loadGrading(q *querier) {
	anyUnread := s.Totals.Passed < s.judged() && glance.MayHaveUnread(s.run)
	s.Unread = load[unreadRow](q, anyUnread, queries.Unread)
	anyUnscored := slices.ContainsFunc(s.Scores, func(row scoreRow) bool { return row.Scored == 0 })
	for _, row := range load[struct{ Metric string }](q, anyUnscored, queries.Weightless) {
		s.weightless = append(s.weightless, row.Metric)
	}
}

// describeUnread sets apart the replies that may be right, and in a form that the expectation does not read.
func (s *summary) describeUnread(d *document) {
	if len(s.Unread) == 0 {
		return
	}
	var items []string
	for _, row := range s.Unread {
		items = append(items, fmt.Sprintf("%s (%d unread, %d wrong)", row.Variant, row.Unread, row.Wrong))
	}
	d.warnf("Nothing could be extracted from some replies, which count as failed: %s.", listSome(items, mostRows))
	first := s.Unread[0]
	d.sayf("As in case %s, trial %d, step %d: %s", first.Case, first.Trial, first.Step, shorten(first.Reason, maxUnreadText))
	d.add(quotation{first.Variant, cmp.Or(shorten(first.Reply, maxUnreadText), "(no text)")})
}

// describeNotes gives the manifest's remarks on the scenario and its recording.
func (s *summary) describeNotes(d *document) {
	for _, note := range s.Notes {
		if strings.Contains(note, ": warning: ") {
			d.add(warning(note))
		} else {
			d.add(paragraph(note))
		}
	}
	if gjson.GetBytes(s.run.Scenario, `inherit.#(=="policies")`).Exists() {
		d.sayf("The forks keep the policies of the mind that they start from, as `inherit` asks.")
	}
	mend := "forklab record"
	if s.run.Path != "" {
		mend += " " + terminal.Quote(s.run.Path)
	}
	for _, flaw := range s.OldRules {
		d.warnf("The recording goes by an older rule, under which %s. `%s` would mend it.", flaw, mend)
	}
}
