package present

import (
	"cmp"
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

// pageText takes the text report's sentences, and leaves its tables to the plots.
func (s *summary) pageText(by string) map[string][]pageBlock {
	var finding, labels, sections, scores, verdicts, partings, settings document
	if s.isLabelled() {
		s.describeLabels(&labels)
		finding.sayf("Steps of the replay: %s.", cmp.Or(s.labelCounts(), "none"))
	} else if s.run.Calls == "recorded" {
		s.describeMismatches(&labels)
	}
	s.describeScores(&scores)
	s.describeDurations(&scores)
	s.describeVerdicts(&verdicts)
	s.describePartings(&partings)
	s.describeSettings(&settings)
	if slices.ContainsFunc(verdicts, is[grid]) || len(verdicts) == 0 {
		s.describeStanding(&finding)
	} else {
		finding.add(only(verdicts, is[paragraph])...)
	}
	if len(partings) > 0 && !slices.ContainsFunc(partings, is[grid]) {
		if title, ok := partings[0].(heading); ok {
			finding.add(paragraph(title + "."))
		}
		if v := s.run.Plan.Variants; len(partings) > 2 && !s.Deterministic {
			finding.add(paragraph(leadingFacet(s.Divergence, v[0].Name, v[1].Name).sentence(s.run.Plan.Trials)))
		}
	}
	s.describeFailures(&finding)
	s.describeReplies(&finding)
	s.describeUnread(&finding)
	s.describeDeclared(&finding)
	s.describeDrift(&finding)
	if !s.isLabelled() {
		s.describeTraffic(&finding)
		s.describeNotes(&finding)
	}
	finding.add(only(slices.Concat(scores, partings, settings), is[warning])...)
	s.describeProtocol(&sections)
	s.describeSlices(&sections, by)
	return map[string][]pageBlock{
		"finding": pageBlocks(finding), "labels": pageBlocks(labels), "scores": pageBlocks(only(scores, is[paragraph])), "sections": pageBlocks(sections),
	}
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
		if c.A != baseline {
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
		for _, verdict := range []string{"better", "worse", inconclusive} {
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
