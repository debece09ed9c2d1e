package present

import (
	"fmt"
	"slices"
	"strings"
)

const mostFlips = 10

func (c *contrast) sentence(row comparisonRow) string {
	unit, planned, metric := "case", c.plan.Cases, ""
	if c.plan.Cases == 1 {
		unit, planned = "trial", c.plan.Trials
	}
	if row.Metric != "score" {
		metric, planned = " in "+row.Metric, 0
	}
	return row.sentence(row.A+" at "+c.Baseline, row.B, metric, unit, planned)
}

func (c *contrast) regressions() (worse []Regression) {
	for _, row := range c.Comparisons {
		if row.Verdict == "worse" {
			worse = append(worse, Regression{row.B, row.Metric, c.sentence(row)})
		}
	}
	return worse
}

func (c *contrast) describe(d *document, scenario string) {
	verdict := inconclusive
	for _, decided := range []string{"better", "worse"} {
		if slices.ContainsFunc(c.Comparisons, func(row comparisonRow) bool { return row.Verdict == decided }) {
			verdict = decided
		}
	}
	d.add(heading(fmt.Sprintf("%s against %s: %s", scenario, c.Baseline, verdict)), c.grid())
	for _, row := range c.Comparisons {
		if row.Metric == "score" || row.Verdict != inconclusive {
			d.add(paragraph(c.sentence(row)))
		}
	}
	for _, v := range c.Variants {
		if facet := leadingFacet(c.Divergence, v.A, v.B); facet.Distance != nil && facet.FirstStep != nil {
			d.sayf("%s first parts from %s at step %d. %s", v.B, c.Baseline, *facet.FirstStep, facet.sentence(c.plan.Trials))
		}
	}
	if c.plan.Cases == 1 {
		d.sayf("With a single case, the trials are the sample, and the result holds for that case only.")
	}
	var fell []string
	for _, row := range c.Comparisons {
		if row.fellInTooSmallASample() {
			fell = append(fell, row.Metric+" of "+row.B)
		}
	}
	if fell != nil {
		d.warnf("A score fell, but the sample is too small for the verdict `worse`: %s. Add cases, or gate on `forklab run --min-pass RATE`.", listSome(fell, mostNamed))
	}
	c.describeUnmatched(d)
	if len(c.Requests) > 0 {
		d.add(heading("What changed in the requests"))
	}
	for _, change := range c.Requests[:min(len(c.Requests), mostSentences)] {
		d.add(paragraph("At "+change.Path+":"), comparison{"before", change.Was, "now", change.Now})
	}
	if more := len(c.Requests) - mostSentences; more > 0 {
		d.sayf("--format json has %d more.", more)
	}
	c.describeFlips(d)
}

// fewestForAVerdict is the smallest sample of passes and failures in which the test can reach 5%.
const fewestForAVerdict = 6

func (c comparisonRow) fellInTooSmallASample() bool {
	return c.Verdict == inconclusive && c.N < fewestForAVerdict && c.Diff != nil && *c.Diff < 0
}

func (c *contrast) grid() grid {
	g := grid{header: []string{"variant", "score before", "now", "forks before", "now", "errors before", "now", "cost before", "now"}, numeric: 1}
	for _, v := range c.Variants {
		g.rows = append(g.rows, []string{
			v.B, percent(v.Before), percent(v.After), fmt.Sprint(v.ForksBefore), fmt.Sprint(v.ForksAfter),
			fmt.Sprint(v.ErrorsBefore), fmt.Sprint(v.ErrorsAfter), dollars(v.CostBefore), dollars(v.CostAfter),
		})
	}
	return g
}

func (c *contrast) describeUnmatched(d *document) {
	var items []string
	if len(c.AddedVariants) > 0 {
		items = append(items, "new variants ("+listSome(c.AddedVariants, mostNamed)+")")
	}
	if len(c.RemovedVariants) > 0 {
		items = append(items, "variants only before ("+listSome(c.RemovedVariants, mostNamed)+")")
	}
	if c.AddedCases > 0 {
		items = append(items, plural(c.AddedCases, "new case"))
	}
	if c.RemovedCases > 0 {
		items = append(items, plural(c.RemovedCases, "case")+" only before")
	}
	if items != nil {
		d.warnf("Not compared: %s.", strings.Join(items, ", "))
	}
}

func (c *contrast) describeFlips(d *document) {
	if len(c.Flips) == 0 {
		d.sayf("No case flipped.")
		return
	}
	g, fell := grid{header: []string{"case", "variant", "score before", "now"}, numeric: 2}, 0
	for i, flip := range c.Flips {
		if flip.After < flip.Before {
			fell++
		}
		if i < mostFlips {
			g.rows = append(g.rows, []string{flip.Case, flip.Variant, percent(&flip.Before), percent(&flip.After)})
		}
	}
	d.add(heading(fmt.Sprintf("Cases that flipped: %d down, %d up", fell, len(c.Flips)-fell)), g)
	if len(c.Flips) > mostFlips {
		d.sayf("--format json has %d more.", len(c.Flips)-mostFlips)
	}
}
