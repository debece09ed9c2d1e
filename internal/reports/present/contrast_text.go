package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/gate"
)

const mostFlips = 10

// figureName names what a comparison is of.
func figureName(row gate.Comparison) string {
	name := row.Metric
	if row.Passes && row.Metric == "score" {
		name = "pass rate"
	} else if row.Passes {
		name += " pass rate"
	}
	if row.WithoutAdded {
		name += " without the added expectations"
	}
	return name
}

func fall(row gate.Comparison) string {
	who := row.B
	if row.Pooled {
		who = "the pooled variants"
	}
	return fmt.Sprintf("The %s of %s fell by %s points", figureName(row), who, strings.TrimPrefix(points(row.Diff), "-"))
}

func (c *contrast) sentence(row gate.Comparison) string {
	unit := "case"
	planned := c.plan.Cases
	if c.plan.Cases == 1 {
		unit = "trial"
		planned = c.plan.Trials
	}
	if row.Metric != "score" {
		planned = 0
	}
	figure := ""
	if !row.IsScore() {
		figure = " in " + figureName(row)
	}
	before := row.A + " at " + c.Baseline
	now := row.B
	if row.Pooled {
		before = "the pool at " + c.Baseline
		now = "The pool of all variants"
	}
	if row.Collapsed {
		return fmt.Sprintf("%s is worse than %s: -100.0 points%s, from all of %s to none.", now, before, figure, plural(row.N, unit))
	}
	tested := comparisonRow{Diff: row.Diff, Lo: row.Lo, Hi: row.Hi, P: row.P, PHolm: row.PHolm, Verdict: row.Verdict, N: row.N, CasesNeeded: row.CasesNeeded}
	return tested.sentence(before, now, figure, unit, planned)
}

func (c *contrast) verdict() string {
	for _, decided := range []string{gate.Worse, gate.Better} {
		if slices.ContainsFunc(c.All(), func(row gate.Comparison) bool { return row.Verdict == decided }) {
			return decided
		}
	}
	return gate.Inconclusive
}

func (c *contrast) describe(d *document, scenario string) {
	if c.Incomparable != "" {
		d.add(heading(fmt.Sprintf("%s against %s: not compared%s", scenario, c.Baseline, c.flagsNote())), warning(c.Incomparable+"."))
		c.describeInventory(d)
		return
	}
	d.add(heading(fmt.Sprintf("%s against %s: %s%s", scenario, c.Baseline, c.verdict(), c.flagsNote())), c.grid())
	c.describeVerdicts(d)
	for _, v := range c.Variants {
		if facet := leadingFacet(c.Divergence, v.A, v.B); facet.Distance != nil && facet.FirstStep != nil {
			d.sayf("%s first parts from %s at step %d. %s", v.B, c.Baseline, *facet.FirstStep, facet.sentence(c.plan.Trials))
		}
	}
	if c.plan.Cases == 1 {
		d.sayf("With a single case, the trials are the sample, and the result holds for that case only.")
	}
	c.describeFalls(d)
	c.describeInventory(d)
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

// describeVerdicts gives every comparison of scores, and of the others those that are decided, the worse ones first.
func (c *contrast) describeVerdicts(d *document) {
	decided := map[string][]string{}
	for _, row := range c.All() {
		if row.IsScore() {
			d.add(paragraph(c.sentence(row)))
		} else if row.Verdict != gate.Inconclusive {
			decided[row.Verdict] = append(decided[row.Verdict], c.sentence(row))
		}
	}
	addFindings[paragraph](d, slices.Concat(decided[gate.Worse], decided[gate.Better]))
}

// mostFindings is how many findings of one sort a report spells out.
const mostFindings = 12

func addFindings[Block paragraph | warning](d *document, sentences []string) {
	for _, sentence := range sentences[:min(len(sentences), mostFindings)] {
		d.add(Block(sentence))
	}
	if more := len(sentences) - mostFindings; more > 0 {
		d.sayf("--format json has %d more.", more)
	}
}

// blindSpot has the largest falls, as shares, that the 95% intervals leave open.
type blindSpot struct {
	// Score is that of all variants together, and Any that of any one variant, metric or pass rate.
	Score float64 `json:"score"`
	Any   float64 `json:"any"`
}

// blindSpot is nil where a fall was found, or nothing was compared.
func (c *contrast) blindSpot() *blindSpot {
	rows := slices.DeleteFunc(c.All(), func(row gate.Comparison) bool { return row.N == 0 })
	if len(rows) == 0 || c.failed(gate.Worse) {
		return nil
	}
	spot := &blindSpot{}
	for _, row := range rows {
		if row.IsScore() && (row.Pooled || len(c.Variants) == 1) {
			spot.Score = row.Unseen()
		}
		spot.Any = max(spot.Any, row.Unseen())
	}
	return spot
}

// describeFalls tells of the falls that got no verdict, whether or not they were seen.
func (c *contrast) describeFalls(d *document) {
	var dropped []string
	for _, f := range c.Failures {
		if f.Type == failedMaxDrop {
			dropped = append(dropped, f.Message)
		}
	}
	addFindings[warning](d, dropped)
	if c.demands.MaxDrop == nil {
		c.describeUndecidedFalls(d)
	}
	if spot := c.CouldMiss; spot != nil && spot.Any > 0 {
		// These are bounds, so they are rounded up.
		score := math.Ceil(100*spot.Score - 1e-9)
		anyOne := math.Ceil(100*spot.Any - 1e-9)
		text := fmt.Sprintf("The tests could have missed a fall of up to %.0f points in the score", score)
		if anyOne > score {
			text += fmt.Sprintf(", and of up to %.0f in one variant, metric or pass rate", anyOne)
		}
		d.sayf("%s.", text)
	}
}

func (c *contrast) describeUndecidedFalls(d *document) {
	var tooFew, unsure []string
	for _, row := range c.All() {
		if row.Verdict != gate.Inconclusive || row.Pooled || !row.FellBy(0) {
			continue
		}
		item := fmt.Sprintf("%s of %s (%s points)", figureName(row), row.B, points(row.Diff))
		if row.N < gate.FewestForAVerdict {
			tooFew = append(tooFew, item)
		} else {
			unsure = append(unsure, item)
		}
	}
	const mend = "Add cases, or gate on `forklab check --against GIT_REF --max-drop POINTS`."
	if tooFew != nil {
		d.warnf("A score fell, but the sample is too small for the verdict `worse`: %s. %s", listSome(tooFew, mostNamed), mend)
	}
	if unsure != nil && !c.failed(gate.Worse) {
		d.warnf("A score fell, and the tests cannot tell that from chance: %s. %s", listSome(unsure, mostNamed), mend)
	}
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

func (c *contrast) describeFlips(d *document) {
	if len(c.Flips) == 0 {
		d.sayf("No case flipped.")
		return
	}
	g := grid{header: []string{"case", "variant", "score before", "now"}, numeric: 2}
	showPasses := slices.ContainsFunc(c.Flips, func(f gate.Flip) bool { return f.Before != f.PassedBefore || f.After != f.PassedAfter })
	if showPasses {
		g.header = append(g.header, "passed before", "now")
	}
	fell := 0
	for i, flip := range c.Flips {
		if flip.Fell {
			fell++
		}
		if i < mostFlips {
			cells := []string{flip.Case, flip.Variant, percent(&flip.Before), percent(&flip.After), percent(&flip.PassedBefore), percent(&flip.PassedAfter)}
			g.rows = append(g.rows, cells[:len(g.header)])
		}
	}
	d.add(heading(fmt.Sprintf("Cases that flipped: %d down, %d up", fell, len(c.Flips)-fell)), g)
	if len(c.Flips) > mostFlips {
		d.sayf("--format json has %d more.", len(c.Flips)-mostFlips)
	}
}
