package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func (s *summary) describeProtocol(d *document) {
	p := s.Protocol
	if p == nil {
		return
	}
	d.add(heading("Protocol: " + p.Kind))
	p.Past.describe(d)
	switch p.Kind {
	case "global_workspace":
		p.describeMeans(d, "thoughts_selected", "thoughts_dropped", "beliefs", "retrievals", "cycles")
		p.describeDownstream(d)
	case "ablation":
		p.describeShifts(d)
	case "self_model":
		p.describeMeans(d, "self_model_accuracy", "self_model_correction_latency", "introspection_accuracy", "self_continuity", "capability_requests")
	case "counterfactual":
		p.describeDifferences(d)
	case "model_comparison":
		p.describeRanges(d)
	case "conflict":
		p.describeMeans(d, "want_conflicts", "intention_rate", "suppression_rate", "plan_completion_rate", "capability_requests")
		p.describeConflicts(d)
	}
	p.describeOverlap(d)
	d.sayf("These figures describe how a program behaves. None is evidence of consciousness or sentience.")
}

func figure(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (p *protocolReport) mean(variant, name string) string {
	if i := slices.IndexFunc(p.Means, func(m meanRow) bool { return m.Variant == variant && m.Name == name }); i >= 0 {
		return figure(p.Means[i].Mean)
	}
	return unknown
}

// describeMeans shows variants down and measures across.
func (p *protocolReport) describeMeans(d *document, names ...string) {
	g := grid{header: []string{"variant"}, numeric: 1}
	for _, name := range names {
		g.header = append(g.header, strings.TrimPrefix(name, "self_model_"))
	}
	for _, variant := range p.variants {
		row := []string{variant}
		for _, name := range names {
			row = append(row, p.mean(variant, name))
		}
		g.rows = append(g.rows, row)
	}
	d.add(g)
}

// describeShifts names the measures that each variant moved furthest, in proportion to their size.
func (p *protocolReport) describeShifts(d *document) {
	type shift struct {
		text string
		size float64
	}
	g := grid{header: []string{"variant", "measures that moved from " + p.variants[0]}}
	for _, variant := range p.variants[1:] {
		var shifts []shift
		for _, after := range p.Means {
			i := slices.IndexFunc(p.Means, func(m meanRow) bool { return m.Variant == p.variants[0] && m.Name == after.Name })
			if after.Variant == variant && i >= 0 && figure(p.Means[i].Mean) != figure(after.Mean) {
				before := p.Means[i].Mean
				size := math.Abs(after.Mean-before) / max(math.Abs(after.Mean), math.Abs(before))
				shifts = append(shifts, shift{fmt.Sprintf("%s %s → %s", after.Name, figure(before), figure(after.Mean)), size})
			}
		}
		slices.SortStableFunc(shifts, func(a, b shift) int { return cmp.Compare(b.size, a.size) })
		var texts []string
		for _, s := range shifts {
			texts = append(texts, s.text)
		}
		moved := cmp.Or(listSome(texts, 3), "none")
		if !slices.ContainsFunc(p.Means, func(m meanRow) bool { return m.Variant == variant }) {
			moved = unknown
		}
		g.rows = append(g.rows, []string{variant, moved})
	}
	d.add(g)
}

// downstream totals the events that a stimulus led to in one variant.
func (p *protocolReport) downstream(variant, stimulus string) (events float64) {
	for _, row := range p.Downstream {
		if row.Variant == variant && row.Stimulus == stimulus {
			events += row.Events
		}
	}
	return events
}

// describeDownstream shows the stimuli whose reach is not the same in every variant.
func (p *protocolReport) describeDownstream(d *document) {
	const most = 12
	g, seen := grid{header: append([]string{"events downstream of"}, p.variants...), numeric: 1}, map[string]bool{}
	for _, row := range p.Downstream {
		if seen[row.Stimulus] {
			continue
		}
		seen[row.Stimulus] = true
		cells := []string{row.Stimulus}
		for _, variant := range p.variants {
			cells = append(cells, figure(p.downstream(variant, row.Stimulus)))
		}
		if slices.Min(cells[1:]) != slices.Max(cells[1:]) {
			g.rows = append(g.rows, cells)
		}
	}
	addSome(d, g, most, "downstream")
}

// addSome adds the first rows of a grid that has any, and says where the rest are.
func addSome(d *document, g grid, most int, view string) {
	left := len(g.rows) - most
	if g.rows = g.rows[:min(len(g.rows), most)]; len(g.rows) > 0 {
		d.add(g)
	}
	if left > 0 {
		d.sayf("%s more: see the %s table.", plural(left, "row"), view)
	}
}

func (p *protocolReport) describeDifferences(d *document) {
	g := grid{header: []string{"variant", "change", "kind", "text"}}
	for _, variant := range p.variants[1:] {
		if id, omits := strings.CutPrefix(variant, "without-"); omits && p.downstream(p.variants[0], id) > 0 {
			g.rows = append(g.rows, []string{variant, "omits", "", "the cause of " + figure(p.downstream(p.variants[0], id)) + " events in " + p.variants[0]})
		}
		for _, row := range p.Differences {
			if row.Variant == variant {
				g.rows = append(g.rows, []string{variant, row.Change, row.Kind, shorten(row.Text, 70)})
			}
		}
	}
	addSome(d, g, 40, "state_differences")
}

func (p *protocolReport) describeRanges(d *document) {
	g := grid{header: append([]string{"measure"}, p.variants...), numeric: 1}
	for _, r := range p.Ranges {
		if r.Stable != nil && !*r.Stable {
			row := []string{r.Name}
			for _, variant := range p.variants {
				row = append(row, p.mean(variant, r.Name))
			}
			g.rows = append(g.rows, row)
		}
	}
	if len(p.Share) > 0 && p.Share[0].Share != nil {
		share := p.Share[0]
		d.sayf("Architecture share: %s. Of %s, %d stayed within 5%% across the variants.", percent(share.Share), plural(share.Measures, "measure"), share.Stable)
	}
	addSome(d, g, 40, "ranges")
}

func (p *protocolReport) describeConflicts(d *document) {
	g := grid{header: []string{"variant", "conflict", "forks"}, numeric: 2}
	for _, row := range p.Conflicts {
		g.rows = append(g.rows, []string{row.Variant, shorten(row.Outcome, 90), strconv.Itoa(row.Forks)})
	}
	if len(g.rows) == 0 {
		d.warnf("No wants came into conflict, so the script does not test this.")
	}
	addSome(d, g, 30, "events")
}

func (p *protocolReport) describeOverlap(d *document) {
	if !slices.ContainsFunc(p.Overlap, func(o overlapRow) bool { return o.Jaccard != nil }) {
		return
	}
	g := grid{header: []string{"overlap with " + p.variants[0], "belief", "attention", "want", "intention", "plan"}, numeric: 1}
	for _, variant := range p.variants[1:] {
		row := []string{variant}
		for _, kind := range g.header[1:] {
			var jaccard *float64
			if i := slices.IndexFunc(p.Overlap, func(o overlapRow) bool { return o.B == variant && o.Kind == kind }); i >= 0 {
				jaccard = p.Overlap[i].Jaccard
			}
			row = append(row, decimal(jaccard))
		}
		g.rows = append(g.rows, row)
	}
	d.add(g)
}
