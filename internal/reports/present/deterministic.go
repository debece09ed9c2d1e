package present

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// trialDependent finds what can set a scenario's trials apart without a model: a placeholder, or a user's scorer.
var trialDependent = regexp.MustCompile(`(?i)\{\{\s*(trial|seed)\s*\}\}|"command"`)

// isDeterministic is true of a run of the cognitive mind's rules, which draw no random numbers.
func (s *summary) isDeterministic() bool {
	called := slices.ContainsFunc(s.Usage, func(u usageRow) bool { return u.Live+u.Recorded+u.Shared > 0 })
	trialsParted := slices.ContainsFunc(s.PartingPoints, func(r pointRow) bool { return r.A == r.B && r.Step != nil })
	return gjson.GetBytes(s.run.Scenario, "mind.name").Str == "cognitive" && !trialDependent.Match(s.run.Scenario) &&
		!called && !trialsParted && s.Totals.Done == s.Totals.Planned
}

// isSample is false where nothing varies by case or by trial, so that an interval or a test would mislead.
func (s *summary) isSample() bool { return !s.Deterministic || s.run.Plan.Cases > 1 }

// describeExactDifferences stands in for the verdicts of a run that is no sample.
func (s *summary) describeExactDifferences(d *document) {
	baseline, byDiff := s.run.Plan.Variants[0].Name, map[float64][]string{}
	for _, c := range s.Comparisons {
		if c.A == baseline && c.Metric == "score" && c.Diff != nil {
			diff := roughly(*c.Diff)
			byDiff[diff] = append(byDiff[diff], c.B)
		}
	}
	var groups []string
	for _, diff := range slices.Sorted(maps.Keys(byDiff)) {
		change := points(&diff) + " points"
		if diff == 0 {
			change = "no change"
		}
		groups = append(groups, change+" for "+listSome(byDiff[diff], mostRows))
	}
	if groups != nil {
		d.add(heading("Exact differences"))
		d.sayf("Score against %s: %s.", baseline, strings.Join(groups, "; "))
	}
}

// roughly drops the error of arithmetic, so that equal scores compare equal.
func roughly(score float64) float64 { return math.Round(score*1e9) / 1e9 }

func (g grid) without(title string) grid {
	column := slices.Index(g.header, title)
	g.header = slices.Delete(g.header, column, column+1)
	for i, row := range g.rows {
		g.rows[i] = slices.Delete(row, column, column+1)
	}
	return g
}
