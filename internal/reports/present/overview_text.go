package present

import (
	"fmt"
	"slices"
	"strings"
)

// pageBlock is a block of a document as JSON.
type pageBlock struct {
	Kind    string     `json:"kind"`
	Name    string     `json:"name,omitempty"`
	Text    string     `json:"text"`
	Header  []string   `json:"header,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
	Numeric int        `json:"numeric,omitempty"`
}

func pageBlocks(d document) []pageBlock {
	all := []pageBlock{}
	for _, b := range d {
		switch b := b.(type) {
		case heading:
			all = append(all, pageBlock{Kind: "heading", Text: string(b)})
		case paragraph:
			all = append(all, pageBlock{Kind: "paragraph", Text: string(b)})
		case warning:
			all = append(all, pageBlock{Kind: "warning", Text: string(b)})
		case command:
			all = append(all, pageBlock{Kind: "command", Text: string(b)})
		case quotation:
			all = append(all, pageBlock{Kind: "quotation", Name: b.name, Text: b.text})
		case comparison:
			all = append(all, pageBlock{Kind: "comparison", Header: []string{b.aName, b.bName}, Rows: [][]string{{b.a, b.b}}})
		case grid:
			all = append(all, pageBlock{Kind: "grid", Header: b.header, Rows: b.rows, Numeric: b.numeric})
		}
	}
	return all
}

// addText takes the text report's sentences and its table of variants, and leaves its other tables to the plots.
func (p *page) addText(by string) {
	var finding, labels, sections, scores, run document
	if p.isLabelled() {
		p.Tone = p.describeOutcome(&finding)
		p.describeRescored(&finding)
	}
	p.describeFinding(&finding)
	finding.add(p.otherWarnings(finding)...)
	if p.isLabelled() || p.run.Calls == "recorded" {
		p.describeRecordingAgain(&labels)
	}
	if p.isLabelled() && len(p.faults()) > 0 {
		p.describeIdentityChanges(&labels)
	}
	p.describeScores(&scores)
	p.describeProtocol(&sections)
	p.describeSlices(&sections, by)
	p.describeRun(&run)
	p.describeMasked(&run)
	if p.Totals.LiveCalls == 0 {
		p.describeDurations(&run)
	}
	p.Text = map[string][]pageBlock{
		"finding":  pageBlocks(finding),
		"labels":   pageBlocks(labels),
		"variants": pageBlocks(slices.Concat(document{p.variantGrid()}, only(scores, is[paragraph]), run)),
		"reviews":  pageBlocks(p.reviewSection()),
		"sections": pageBlocks(sections),
	}
}

func (s *summary) describeFinding(d *document) {
	var verdicts, partings document
	s.describeVerdicts(&verdicts)
	s.describePartings(&partings)
	switch {
	case s.Sequence != nil && len(s.run.Plan.Variants)-1 > mostSentences:
		s.describeTallies(d)
		s.describeStopping(d)
	case slices.ContainsFunc(verdicts, is[grid]) || len(verdicts) == 0:
		s.describeStanding(d)
	default:
		d.add(only(verdicts, is[paragraph])...)
	}
	s.describeRanking(d)
	var byPeople document
	s.describeReviewedVerdicts(&byPeople)
	if !slices.ContainsFunc(byPeople, is[grid]) {
		d.add(byPeople...)
	}
	if len(partings) > 0 && !slices.ContainsFunc(partings, is[grid]) {
		if title, ok := partings[0].(heading); ok {
			d.add(paragraph(title + "."))
		}
		if v := s.run.Plan.Variants; len(partings) > 2 && !s.Deterministic && s.Sequence == nil {
			d.add(paragraph(leadingFacet(s.Divergence, v[0].Name, v[1].Name).sentence(s.run.Plan.Trials)))
		}
	}
	s.describeFailures(d)
	s.describeUnread(d)
	s.describeDeclared(d)
	s.describeDrift(d)
	s.describeTraffic(d)
	s.describeNotes(d)
}

// otherWarnings are those of the text report that are not said yet, so that a page can lose none.
func (s *summary) otherWarnings(said document) (others document) {
	whole := s.document(Style{})
	if s.isLabelled() {
		s.describeResults(&whole)
	}
	said = only(said, is[warning])
	for _, b := range only(whole, is[warning]) {
		if !slices.Contains(said, b) && !slices.Contains(others, b) {
			others.add(b)
		}
	}
	return others
}

func is[T any](b block) bool {
	_, ok := b.(T)
	return ok
}

func only(d document, keep func(block) bool) document {
	return slices.DeleteFunc(slices.Clone(d), func(b block) bool { return !keep(b) })
}

// describeStanding is the finding of a run with one variant, or with too many verdicts to spell out.
func (s *summary) describeStanding(d *document) {
	baseline := s.run.Plan.Variants[0].Name
	switch score := s.Scores[0]; {
	case slices.ContainsFunc(s.Comparisons, func(c comparisonRow) bool { return c.Diff != nil }):
		s.describeTallies(d)
	case score.Mean != nil && (score.Lo == nil || !s.isSample()):
		d.sayf("%s scores %s (%s forks scored).", baseline, percent(score.Mean), score.share())
	case score.Mean != nil:
		d.sayf("%s scores %s (95%% interval %s; %s forks scored).", baseline, percent(score.Mean), interval(score.Lo, score.Hi), score.share())
	case len(s.run.Plan.Variants) == 1 || s.Totals.Done == 0:
		d.sayf("%d of %s finished, and none has a score.", s.Totals.Done, plural(s.Totals.Planned, "fork"))
	default:
		parted := 0
		for pair, p := range partingsOf(s.PartingPoints) {
			if pair[0] == baseline && pair[1] != baseline && p.parted > 0 {
				parted++
			}
		}
		d.sayf("There are no scores. %d of %s parted from %s.", parted, plural(len(s.run.Plan.Variants)-1, "other variant"), baseline)
	}
}

// describeTallies counts the verdicts against the baseline: by score, and by any other metric that has one.
func (s *summary) describeTallies(d *document) {
	baseline := s.run.Plan.Variants[0].Name
	var metrics []string
	byMetric := map[string][]comparisonRow{}
	for _, c := range s.Comparisons {
		if c.A != baseline || c.Verdict == "" {
			continue
		}
		if byMetric[c.Metric] == nil {
			metrics = append(metrics, c.Metric)
		}
		byMetric[c.Metric] = append(byMetric[c.Metric], c)
	}
	for _, metric := range metrics {
		rows, names := byMetric[metric], map[string][]string{}
		for _, c := range rows {
			names[c.Verdict] = append(names[c.Verdict], c.B)
		}
		var parts []string
		for _, verdict := range []string{"better", "worse", "equivalent", inconclusive} {
			if own := names[verdict]; len(own) == 1 {
				parts = append(parts, own[0]+" is "+verdict)
			} else if own != nil {
				parts = append(parts, fmt.Sprintf("%d variants are %s", len(own), verdict))
			}
		}
		if metric == "score" || len(names[inconclusive]) < len(rows) {
			d.sayf("Against %s, by %s: %s.", baseline, s.metricName(metric), strings.Join(parts, "; "))
		}
	}
	if s.run.Plan.Cases*s.run.Plan.Trials == 1 {
		d.sayf("Each variant has one fork, and a test needs several: add cases or trials.")
	}
}
