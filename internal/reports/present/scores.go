package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// mostNamed is how many variants one sentence names.
const mostNamed = 4

func (s *summary) loadPassRates(q *querier) {
	differ := load[struct{}](q, true, queries.ScoreIsNoPass)
	if s.PassRates = load[scoreRow](q, len(differ) > 0 || s.run.Plan.ScoreBy == "expectation", queries.All("pass_rates")); len(s.PassRates) > 0 {
		return
	}
	// Where each fork's score is whether it passed, the two views agree.
	for _, row := range s.Scores {
		if row.Metric == "score" {
			row.Metric, s.scoreIsPassRate = "", true
			s.PassRates = append(s.PassRates, row)
		}
	}
}

func (s *summary) loadModelGraded(q *querier, routes []routeRow) {
	judged := slices.ContainsFunc(routes, func(r routeRow) bool { return r.Role == judgeRole })
	s.ModelGraded = []string{}
	for _, row := range load[struct{ Metric string }](q, judged,
		queries.ModelGraded) {
		s.ModelGraded = append(s.ModelGraded, row.Metric)
	}
}

func (s *summary) metricName(metric string) string {
	if slices.Contains(s.ModelGraded, metric) {
		return metric + " (model-graded)"
	}
	return metric
}

func (s *summary) describeScores(d *document) {
	d.add(s.variantGrid())
	if len(s.Scores) > len(s.PassRates) {
		g := grid{header: []string{"metric", "variant", "score", "95% interval", "scored"}, numeric: 2}
		for _, row := range s.Scores[len(s.PassRates):] {
			g.rows = append(g.rows, []string{s.metricName(row.Metric), row.Variant, percent(row.Mean), interval(row.Lo, row.Hi), row.share()})
		}
		if !s.hasIntervals() {
			g = g.without("95% interval")
		}
		d.add(heading("Named metrics"), g)
	}
	s.describeBystanders(d)
	s.describePhases(d)
	s.describePrices(d)
	switch {
	case s.expectsNothing():
		d.sayf("No fork has an expectation, so there are no scores.")
	case !s.isSample():
		d.sayf("The rules called no model, so the result is exact for this script, and says nothing of another.")
	case s.run.Plan.Cases == 1 && s.Totals.Scored > 0:
		d.sayf("With a single case, the trials are the sample, and the result holds for that case only.")
	}
	if unscored := s.Totals.Done - s.judged(); unscored > 0 && s.judged() > 0 {
		d.sayf("%s finished without an expectation, and so without a score.", plural(unscored, "fork"))
	}
	if len(s.weightless) > 0 {
		d.sayf("Every expectation of %s has weight 0, so it has no mean.", listSome(s.weightless, mostNamed))
	}
	s.describeModelGraded(d)
	if s.run.Plan.ScoreBy == "expectation" {
		d.sayf("The score weighs every expectation equally, unless it has a weight; a fork passes when all of its own do.")
	}
	if s.Sequence == nil {
		s.describeClusters(d)
	}
	var bounds []string
	for _, row := range s.PassRates {
		if row.Errored > 0 && row.Scored > 0 {
			bounds = append(bounds, fmt.Sprintf("%s (%s scored) %s", row.Variant, row.share(), bounded(row)))
		}
	}
	if bounds != nil {
		d.warnf("Pass rate, had the unfinished forks all failed or all passed: %s.", listSome(bounds, mostNamed))
	}
}

func (s *summary) hasIntervals() bool { return s.isSample() && s.Sequence == nil }

// judged counts the forks that passed or failed. One whose expectations all have weight 0 has no score.
func (s *summary) judged() (forks int) {
	for _, row := range s.PassRates {
		forks += row.Scored
	}
	return forks
}

func (s *summary) expectsNothing() bool { return s.Totals.Done > 0 && s.judged() == 0 }

// trustedDegrees is the fewest degrees of freedom at which a clustered sample needs no warning.
const trustedDegrees = 4

// describeClusters warns where clusters or weights leave much less evidence than the number of cases suggests.
func (s *summary) describeClusters(d *document) {
	const rounding = 1e-6
	for _, row := range s.Scores {
		switch {
		case row.DF == nil && row.N > 1:
			d.warnf("The %s are one cluster, and an interval needs at least two.", plural(row.N, "case"))
		case row.DF != nil && *row.DF+rounding < trustedDegrees && *row.DF+1 < 0.9*float64(row.N):
			d.warnf("Too few effective clusters to trust intervals and verdicts: for %s, the %s count as %.1f independent ones. Add clusters, of like size, until there are at least %d.",
				s.metricName(row.Metric), plural(row.N, "case"), math.Floor(10*(*row.DF+1+rounding))/10, trustedDegrees+1)
		default:
			continue
		}
		return
	}
}

func (s *summary) describeModelGraded(d *document) {
	if slices.Contains(s.ModelGraded, "score") {
		d.sayf("Passes and scores include model-graded expectations.")
	}
}

// erroredTitle heads the count of forks that did not finish, which are not all errors in a partial run.
func (s *summary) erroredTitle() string {
	if s.Totals.Done+s.Totals.Errored < s.Totals.Planned {
		return "unfinished"
	}
	return "errors"
}

func (r scoreRow) share() string { return fmt.Sprintf("%d/%d", r.Scored, r.Planned) }

// bounded rounds outwards, since these are bounds.
func bounded(r scoreRow) string {
	return fmt.Sprintf("%d–%d%%", int(100**r.AtLeast+1e-9), 100-int(100*(1-*r.AtMost)+1e-9))
}

func (s *summary) variantGrid() grid {
	usage, allTrials, anyShared := map[string]usageRow{}, map[string]*float64{}, false
	for _, u := range s.Usage {
		if u.Phase == rundata.Main {
			usage[u.Variant], anyShared = u, anyShared || u.Shared > 0
		}
	}
	planned := map[string]int{}
	for _, rate := range s.PassRates {
		planned[rate.Variant] = rate.Planned
	}
	for _, row := range s.PassK {
		if row.K == s.run.Plan.Trials && row.K > 1 && s.run.Plan.Cases > 1 && row.Cases*row.K == planned[row.Variant] {
			allTrials[row.Variant] = row.All
		}
	}
	g := grid{numeric: 1}
	graded := !s.expectsNothing()
	for i, rate := range s.PassRates {
		var row []string
		cell := func(shown bool, title, text string) {
			if shown && i == 0 {
				g.header = append(g.header, title)
			}
			if shown {
				row = append(row, text)
			}
		}
		score, u, called := s.Scores[i], usage[rate.Variant], !s.isImported()
		cell(true, "variant", rate.Variant)
		cell(graded, "passed", percent(rate.Mean))
		cell(graded && s.hasIntervals(), "95% interval", interval(rate.Lo, rate.Hi))
		cell(graded && !s.scoreIsPassRate, "score", percent(score.Mean))
		cell(graded && !s.scoreIsPassRate && s.hasIntervals(), "95% interval", interval(score.Lo, score.Hi))
		cell(len(allTrials) > 0 && s.scoreIsPassRate, fmt.Sprintf("pass^%d", s.run.Plan.Trials), percent(allTrials[rate.Variant]))
		cell(graded, "scored", rate.share())
		cell(!graded, "finished", fmt.Sprintf("%d/%d", rate.Planned-rate.Errored, rate.Planned))
		cell(true, s.erroredTitle(), fmt.Sprint(rate.Errored))
		cell(called, "tokens in", count(u.inputTokens()))
		cell(called, "out", count(u.Output))
		cell(called, "cost", dollars(u.Cost))
		cell(called, "live", fmt.Sprint(u.Live))
		cell(anyShared, "shared", fmt.Sprint(u.Shared))
		cell(called, "recorded", fmt.Sprint(u.Recorded))
		g.rows = append(g.rows, row)
	}
	return g
}

func (u usageRow) inputTokens() *int64 {
	if u.Input == nil || u.CacheRead == nil || u.CacheWrite == nil {
		return nil
	}
	return new(*u.Input + *u.CacheRead + *u.CacheWrite)
}

// describePhases costs the warm-up and the setups apart from the forks.
func (s *summary) describePhases(d *document) {
	var setups []string
	for _, u := range s.Usage {
		bill := fmt.Sprintf("%s (%d live), %s tokens in, %s out, cost %s",
			plural(int(u.Live+u.Shared+u.Recorded), "call"), u.Live, count(u.inputTokens()), count(u.Output), dollars(u.Cost))
		switch u.Phase {
		case rundata.Warmup:
			d.sayf("Warm-up, not in the table: %s.", bill)
		case rundata.Setup:
			setups = append(setups, u.Variant+" "+bill)
		}
	}
	for _, setup := range setups[:min(len(setups), mostNamed)] {
		d.sayf("Setup, not in the table: %s.", setup)
	}
	if len(setups) > mostNamed {
		d.sayf("The view `usage` has the setups of %d more.", len(setups)-mostNamed)
	}
	for _, row := range s.unprepared {
		d.warnf("%s failed in the %s, and no score counts that: %s.",
			plural(row.Failed, "expectation"), strings.Replace(row.Phase, rundata.Warmup, "warm-up", 1), row.Reason)
	}
}

// unpreparedRow counts the expectations that failed before the forks began.
type unpreparedRow struct {
	Phase, Reason string
	Failed        int
}

// silentRow counts a variant's steps that gave no reply, whatever its models said.
type silentRow struct {
	Variant   string `json:"variant"`
	Empty     int    `json:"empty"`
	Unsettled int    `json:"unsettled"`
}

// describeReplies counts the replies that are not wrong so much as missing.
func (s *summary) describeReplies(d *document) {
	var items, unsettled []string
	empty := map[string]int{}
	for _, row := range s.Silent {
		if empty[row.Variant] = row.Empty; row.Unsettled > 0 {
			unsettled = append(unsettled, fmt.Sprintf("%s (%s)", row.Variant, plural(row.Unsettled, "step")))
		}
	}
	if unsettled != nil {
		d.warnf("The mind did not settle within its limit: %s.", listSome(unsettled, mostNamed))
	}
	add := func(who string, truncated, empty, refused int) {
		if truncated+empty+refused > 0 {
			items = append(items, fmt.Sprintf("%s (%d truncated, %d empty, %d refused)", who, truncated, empty, refused))
		}
	}
	for _, u := range s.Usage {
		if u.Phase == rundata.Main {
			for _, other := range s.bystanders {
				if other.Variant == u.Variant {
					u.Truncated, u.Empty, u.Refused = u.Truncated-other.Truncated, u.Empty-other.Empty, u.Refused-other.Refused
				}
			}
			// A mind may reply with nothing although no call did.
			u.Empty = max(u.Empty, empty[u.Variant])
		}
		who := map[string]string{rundata.Main: u.Variant, rundata.Setup: "the setup of " + u.Variant, rundata.Warmup: "the warm-up"}[u.Phase]
		add(who, u.Truncated, u.Empty, u.Refused)
	}
	for _, total := range s.bystanderTotals() {
		add(total.Scope, total.Truncated, total.Empty, total.Refused)
	}
	if items != nil {
		d.warnf("Incomplete replies: %s.", listSome(items, mostNamed))
	}
}

func (s *summary) describeSlices(d *document, column string) {
	if column == "" {
		return
	}
	g := grid{header: []string{column, "variant", "metric", "score", "95% interval", "cases", "scored", s.erroredTitle()}, numeric: 3}
	for _, r := range s.Slices {
		value, variant := "(none)", "(all with that value)"
		if r.Value != nil {
			value = *r.Value
		}
		if r.Variant != nil {
			variant = *r.Variant
		}
		g.rows = append(g.rows, []string{
			value, variant, s.metricName(r.Metric), percent(r.Mean), interval(r.Lo, r.Hi), fmt.Sprint(r.Cases), fmt.Sprint(r.Scored), fmt.Sprint(r.Errored),
		})
	}
	if s.Sequence != nil {
		g = g.without("95% interval")
	}
	d.add(heading("Scores by "+column), g)
}
