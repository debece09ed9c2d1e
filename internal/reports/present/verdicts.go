package present

import (
	"fmt"
	"slices"
)

const (
	inconclusive = "inconclusive"
	// mostSentences is how many comparisons are spelled out, and mostRows how many a table has.
	mostSentences = 3
	mostRows      = 8
)

type comparisonRow struct {
	A           string   `json:"a"`
	B           string   `json:"b"`
	Metric      string   `json:"metric"`
	Diff        *float64 `json:"diff"`
	SE          *float64 `json:"se"`
	Lo          *float64 `json:"lo"`
	Hi          *float64 `json:"hi"`
	P           *float64 `json:"p"`
	PHolm       *float64 `json:"p_holm"`
	Verdict     string   `json:"verdict"`
	Test        string   `json:"test,omitempty"`
	N           int      `json:"n"`
	Wins        int      `json:"wins"`
	Losses      int      `json:"losses"`
	CasesNeeded *int64   `json:"cases_needed"`
	DF          *float64 `json:"df"`
}

// describeVerdicts gives the baseline's comparisons by score, and any other that is decided.
func (s *summary) describeVerdicts(d *document) {
	if s.Sequence != nil {
		s.describeSequence(d)
		return
	}
	if !s.isSample() {
		s.describeExactDifferences(d)
		return
	}
	plan := s.run.Plan
	shown := slices.DeleteFunc(slices.Clone(s.Comparisons), func(c comparisonRow) bool {
		return c.Verdict == inconclusive && (c.Metric != "score" || c.A != plan.Variants[0].Name && len(plan.Variants) > mostSentences)
	})
	if len(shown) == 0 {
		return
	}
	title, unit, planned := "Verdict", "case", plan.Cases
	if len(plan.Variants) > 2 {
		title = "Verdicts, with p corrected for the number of pairs (Holm)"
	}
	if plan.Cases == 1 {
		unit, planned = "trial", plan.Trials
	}
	d.add(heading(title))
	if len(shown) <= mostSentences {
		for _, c := range shown {
			metric := ""
			if c.Metric != "score" || !s.scoreIsPassRate {
				metric = " in " + s.metricName(c.Metric)
			}
			if c.Metric != "score" {
				planned = 0
			}
			d.add(paragraph(c.sentence(c.A, c.B, metric, unit, planned)))
		}
		return
	}
	if len(shown) > mostRows {
		slices.SortStableFunc(shown, func(x, y comparisonRow) int { return x.rank() - y.rank() })
	}
	g := grid{header: []string{"variant", "against", "metric", "verdict", "points", "95% interval", "p", unit + "s", "needed"}, numeric: 4}
	for _, c := range shown[:min(len(shown), mostRows)] {
		g.rows = append(g.rows, []string{
			c.B, c.A, s.metricName(c.Metric), c.Verdict, points(c.Diff), pointsInterval(c.Lo, c.Hi), pValue(c.PHolm), fmt.Sprint(c.N), count(c.CasesNeeded),
		})
	}
	if d.add(g); len(g.rows) < len(s.Comparisons) {
		d.sayf("The view `comparisons` has %d more.", len(s.Comparisons)-len(g.rows))
	}
}

// rank puts what is decided first.
func (c comparisonRow) rank() int {
	if c.Verdict == inconclusive {
		return 1
	}
	return 0
}

// sentence words a comparison of b with a. Planned is zero where it is not known.
func (c comparisonRow) sentence(a, b, metric, unit string, planned int) string {
	sample := plural(c.N, unit)
	if c.N < planned {
		sample = fmt.Sprintf("only %d of %s", c.N, plural(planned, unit))
	}
	figures := fmt.Sprintf("%s points%s (95%% interval %s; %s; %s)", points(c.Diff), metric, pointsInterval(c.Lo, c.Hi), pClause(c.PHolm), sample)
	switch {
	case c.Diff == nil:
		return fmt.Sprintf("%s against %s is inconclusive: no %s was scored for both.", b, a, unit)
	case c.P == nil && c.N > 1:
		return fmt.Sprintf("%s against %s is inconclusive: %s points%s, but the %s are one cluster, and a test needs at least two.", b, a, points(c.Diff), metric, plural(c.N, unit))
	case c.P == nil:
		return fmt.Sprintf("%s against %s is inconclusive: %s points%s, and a test needs at least two independent %ss.", b, a, points(c.Diff), metric, unit)
	case c.Verdict != inconclusive:
		return fmt.Sprintf("%s is %s than %s: %s.", b, c.Verdict, a, figures)
	case c.CasesNeeded != nil:
		return fmt.Sprintf("%s against %s is inconclusive: %s. About %d %ss would settle a difference of that size.", b, a, figures, *c.CasesNeeded, unit)
	}
	return fmt.Sprintf("%s against %s is inconclusive: %s.", b, a, figures)
}
