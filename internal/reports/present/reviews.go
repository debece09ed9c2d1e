package present

import (
	"fmt"
	"math"
	"slices"

	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/runs/reviews"
)

const (
	maxDisagreementText = 300
	// How many disagreements a terminal and a page show.
	printedDisagreements = 4
	pagedDisagreements   = 200
)

// reviewReport sets the scorer beside people. It is empty for a run without reviews.
type reviewReport struct {
	ReviewAgreement     []reviewAgreementRow    `json:"review_agreement,omitempty"`
	ReviewedScores      []reviewedScoreRow      `json:"reviewed_scores,omitempty"`
	ReviewedComparisons []reviewedComparisonRow `json:"reviewed_comparisons,omitempty"`
	ReviewDisagreements []disagreementRow       `json:"review_disagreements,omitempty"`
	// ReviewsError says why the reviews cannot be read, which takes nothing from the rest of the report.
	ReviewsError string `json:"reviews_error,omitempty"`

	reviews int
}

type reviewAgreementRow struct {
	Variant   string   `json:"variant"`
	Metric    string   `json:"metric"`
	N         int      `json:"n"`
	Agreement *float64 `json:"agreement"`
	Kappa     *float64 `json:"kappa"`
	FalsePass int      `json:"false_pass"`
	FalseFail int      `json:"false_fail"`
}

type reviewedScoreRow struct {
	Variant  string   `json:"variant"`
	Metric   string   `json:"metric"`
	Mean     *float64 `json:"mean"`
	SE       *float64 `json:"se"`
	Lo       *float64 `json:"lo"`
	Hi       *float64 `json:"hi"`
	N        int      `json:"n"`
	DF       *float64 `json:"df"`
	Scorer   *float64 `json:"scorer_mean"`
	Sampling string   `json:"sampling,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

type reviewedComparisonRow struct {
	A            string   `json:"a"`
	B            string   `json:"b"`
	Metric       string   `json:"metric"`
	Diff         *float64 `json:"diff"`
	SE           *float64 `json:"se"`
	Lo           *float64 `json:"lo"`
	Hi           *float64 `json:"hi"`
	P            *float64 `json:"p"`
	PHolm        *float64 `json:"p_holm"`
	Verdict      string   `json:"verdict"`
	N            int      `json:"n"`
	DF           *float64 `json:"df"`
	Scorer       *float64 `json:"scorer_diff"`
	BiasGap      *float64 `json:"bias_gap"`
	BiasP        *float64 `json:"bias_p"`
	AgreementGap *float64 `json:"agreement_gap"`
	AgreementP   *float64 `json:"agreement_p"`
	Reason       string   `json:"reason,omitempty"`
}

type disagreementRow struct {
	Variant      string `json:"variant"`
	Case         string `json:"case_id"`
	Trial        int    `json:"trial"`
	ScorerPassed bool   `json:"scorer_passed"`
	Passed       bool   `json:"passed"`
	Reply        string `json:"reply,omitempty"`
}

func (s *summary) loadReviews(q *querier) {
	book, err := reviews.Read(s.run)
	if err != nil {
		s.ReviewsError = err.Error()
		return
	}
	s.reviews = len(book.Reviews)
	wanted := s.reviews > 0
	s.ReviewAgreement = load[reviewAgreementRow](q, wanted, queries.All("review_agreement"))
	s.ReviewedScores = load[reviewedScoreRow](q, wanted, queries.All("reviewed_scores"))
	s.ReviewedComparisons = load[reviewedComparisonRow](q, wanted, queries.All("reviewed_comparisons"))
	s.ReviewDisagreements = load[disagreementRow](q, wanted, queries.Disagreements)
	for i, row := range s.ReviewDisagreements {
		s.ReviewDisagreements[i].Reply = shorten(row.Reply, maxDisagreementText)
	}
}

// describeReviews is the section of the text report.
func (s *summary) describeReviews(d *document) {
	if s.reviews == 0 && s.ReviewsError == "" {
		return
	}
	d.add(heading("Reviews"))
	s.describeReviewed(d)
	if len(s.ReviewDisagreements) == 0 {
		return
	}
	d.sayf("%s", s.countDisagreements(printedDisagreements))
	for _, row := range s.ReviewDisagreements[:min(len(s.ReviewDisagreements), printedDisagreements)] {
		text := row.kind()
		if row.Reply != "" {
			text += ": " + shorten(row.Reply, maxDisagreementText/2)
		}
		d.add(quotation{fmt.Sprintf("%s, case %s, trial %d", row.Variant, row.Case, row.Trial), text})
	}
}

// reviewSection is the text that a page puts above its list of disagreements.
func (s *summary) reviewSection() (d document) {
	s.describeReviewed(&d)
	if len(s.ReviewDisagreements) > 0 {
		d.sayf("%s", s.countDisagreements(pagedDisagreements))
	}
	return d
}

func (row disagreementRow) kind() string {
	if row.Passed {
		return "false fail"
	}
	return "false pass"
}

func (s *summary) countDisagreements(shown int) string {
	text := "The scorer and people disagree on " + plural(len(s.ReviewDisagreements), "fork")
	if len(s.ReviewDisagreements) > shown {
		return text + ", which the report's JSON lists. Some of them:"
	}
	return text + ":"
}

func (s *summary) describeReviewed(d *document) {
	if s.ReviewsError != "" {
		d.warnf("The reviews are left out: %s.", s.ReviewsError)
	}
	if s.reviews == 0 {
		return
	}
	d.sayf("People reviewed %s. \"Corrected\" is the share of all finished forks that they would pass.", plural(s.reviews, "fork"))
	d.add(s.reviewGrid())
	s.describeSampling(d)
	s.describeReviewedVerdicts(d)
	s.describeScorersError(d)
}

func (s *summary) reviewGrid() grid {
	g := grid{header: []string{"metric", "variant", "reviews", "agree", "kappa", "false pass", "false fail", "scorer", "corrected", "95% interval"}, numeric: 2}
	agreements := map[[2]string]reviewAgreementRow{}
	for _, row := range s.ReviewAgreement {
		agreements[[2]string{row.Metric, row.Variant}] = row
	}
	for _, row := range s.ReviewedScores {
		cells := []string{fmt.Sprint(row.N), unknown, unknown, unknown, unknown}
		if a, has := agreements[[2]string{row.Metric, row.Variant}]; has {
			cells = []string{fmt.Sprint(a.N), percent(a.Agreement), decimal(a.Kappa), fmt.Sprint(a.FalsePass), fmt.Sprint(a.FalseFail)}
		}
		g.rows = append(g.rows, slices.Concat([]string{s.metricName(row.Metric), row.Variant}, cells, []string{percent(row.Scorer), percent(row.Mean), interval(row.Lo, row.Hi)}))
	}
	if len(s.run.Plan.Metrics) == 0 {
		g = g.without("metric")
		g.numeric = 1
	}
	return g
}

// samplingCaveats are for the reviews that forklab cannot know to be random.
var samplingCaveats = map[string]string{
	"gaps": "Some forks of the sample were skipped for %s. The correction holds only if that had nothing to do with their answers.",
	"own":  "forklab did not draw the reviewed forks of %s. The correction holds only if they were chosen at random; if not, import them again with --picked.",
}

// describeSampling says what each absent figure lacks, and what the others take on trust.
func (s *summary) describeSampling(d *document) {
	var reasons []string
	byReason, bySampling, overall := map[string][]string{}, map[string][]string{}, map[string]string{}
	for _, row := range s.ReviewedScores {
		name := row.Variant
		if row.Metric == "score" {
			overall[name] = row.Reason
		} else {
			name += " by " + row.Metric
		}
		if row.Metric == "score" && row.Mean != nil {
			bySampling[row.Sampling] = append(bySampling[row.Sampling], name)
		}
		if row.Reason == "" || row.Metric != "score" && row.Reason == overall[row.Variant] {
			continue
		}
		if byReason[row.Reason] == nil {
			reasons = append(reasons, row.Reason)
		}
		byReason[row.Reason] = append(byReason[row.Reason], name)
	}
	for _, reason := range reasons {
		d.warnf("No corrected interval for %s: %s.", listSome(byReason[reason], mostNamed), reason)
	}
	for _, sampling := range []string{"gaps", "own"} {
		if names := bySampling[sampling]; names != nil {
			d.warnf(samplingCaveats[sampling], listSome(names, mostNamed))
		}
	}
}

// describeReviewedVerdicts gives the baseline's comparisons by score, and any other that is decided.
func (s *summary) describeReviewedVerdicts(d *document) {
	variants := s.run.Plan.Variants
	shown := slices.DeleteFunc(slices.Clone(s.ReviewedComparisons), func(c reviewedComparisonRow) bool {
		return c.Metric != "score" || c.Verdict == inconclusive && c.A != variants[0].Name && len(variants) > mostSentences
	})
	unit := "case"
	if s.run.Plan.Cases == 1 {
		unit = "trial"
	}
	if len(shown) <= mostSentences {
		for _, c := range shown {
			d.add(paragraph(c.sentence(unit)))
		}
		return
	}
	g := grid{header: []string{"variant", "against", "by people", "scorer", "corrected", "95% interval", "p", unit + "s"}, numeric: 3}
	for _, c := range shown[:min(len(shown), mostRows)] {
		g.rows = append(g.rows, []string{c.B, c.A, c.Verdict, points(c.Scorer), points(c.Diff), pointsInterval(c.Lo, c.Hi), pValue(c.PHolm), fmt.Sprint(c.N)})
	}
	d.add(g)
	if len(g.rows) < len(shown) {
		d.sayf("The view `reviewed_comparisons` has %d more.", len(s.ReviewedComparisons)-len(g.rows))
	}
}

func (c reviewedComparisonRow) sentence(unit string) string {
	scorer := ""
	if c.Scorer != nil {
		scorer = fmt.Sprintf(", where the scorer sees %s", points(c.Scorer))
	}
	figures := fmt.Sprintf("%s points (95%% interval %s; %s; %s reviewed in both)%s", points(c.Diff), pointsInterval(c.Lo, c.Hi), pClause(c.PHolm), plural(c.N, unit), scorer)
	switch {
	case c.Diff == nil:
		return fmt.Sprintf("%s against %s has no corrected difference: %s.", c.B, c.A, c.Reason)
	case c.Reason != "":
		return fmt.Sprintf("By people, %s against %s is %s points%s. There is no test: %s.", c.B, c.A, points(c.Diff), scorer, c.Reason)
	case c.Verdict == inconclusive:
		return fmt.Sprintf("By people, %s against %s is inconclusive: %s.", c.B, c.A, figures)
	}
	return fmt.Sprintf("By people, %s is %s than %s: %s.", c.B, c.Verdict, c.A, figures)
}

// describeScorersError warns where the scorer treats two variants unlike, which no number of cases mends.
func (s *summary) describeScorersError(d *document) {
	var findings []string
	for _, c := range s.ReviewedComparisons {
		if finding := c.errorFinding(); finding != "" {
			findings = append(findings, finding)
		}
	}
	for _, finding := range findings[:min(len(findings), mostSentences)] {
		d.warnf("The scorer's error differs between variants: %s.", finding)
	}
	if len(findings) > mostSentences {
		d.warnf("It differs in %d more comparisons, which the view `reviewed_comparisons` has.", len(findings)-mostSentences)
	}
}

func (c reviewedComparisonRow) errorFinding() string {
	metric := ""
	if c.Metric != "score" {
		metric = "by " + c.Metric + ", "
	}
	// ordered gives the variant with the higher figure first.
	ordered := func(gap float64) (higher, lower string, size float64) {
		if gap < 0 {
			return c.A, c.B, 100 * math.Abs(gap)
		}
		return c.B, c.A, 100 * gap
	}
	switch {
	case c.BiasP != nil && *c.BiasP <= stats.Alpha:
		higher, lower, size := ordered(*c.BiasGap)
		return fmt.Sprintf("%sit favours %s over %s by %.1f points more than people do (%s), so its own difference misleads", metric, higher, lower, size, pClause(c.BiasP))
	case c.AgreementP != nil && *c.AgreementP <= stats.Alpha:
		higher, lower, size := ordered(*c.AgreementGap)
		return fmt.Sprintf("%sit agrees with people %.1f points more often on %s than on %s (%s)", metric, size, higher, lower, pClause(c.AgreementP))
	}
	return ""
}
