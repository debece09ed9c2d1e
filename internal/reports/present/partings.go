package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/reports/terminal"
)

type divergenceRow struct {
	A            string   `json:"a"`
	B            string   `json:"b"`
	Facet        string   `json:"facet"`
	FirstStep    *int     `json:"first_step"`
	Distance     *float64 `json:"distance"`
	Noise        *float64 `json:"noise"`
	Excess       *float64 `json:"excess"`
	P            *float64 `json:"p"`
	PHolm        *float64 `json:"p_holm"`
	Cases        int      `json:"cases"`
	TrialsNeeded *int     `json:"trials_needed"`
}

type firstStepRow struct {
	A         string  `json:"a"`
	B         string  `json:"b"`
	FirstStep *int    `json:"first_step"`
	Undecided bool    `json:"undecided"`
	Pairs     int     `json:"pairs"`
	Case      string  `json:"case_id"`
	Trial     int     `json:"trial"`
	ReplyA    *string `json:"reply_a"`
	ReplyB    *string `json:"reply_b"`
}

type agreementRow struct {
	Variant   string   `json:"variant"`
	Agreement *float64 `json:"agreement"`
	Cases     int      `json:"cases"`
	Empty     int      `json:"empty"`
}

// parting sums up where the forks of two variants, or one variant's trials, first differ.
type parting struct {
	a, b                        string
	compared, parted, undecided int
	// steps are in order, so the first has the earliest example.
	steps []firstStepRow
}

func partingsOf(rows []firstStepRow) map[[2]string]parting {
	all := map[[2]string]parting{}
	for _, row := range rows {
		p := all[[2]string{row.A, row.B}]
		switch p.a, p.b, p.compared = row.A, row.B, p.compared+row.Pairs; {
		case row.FirstStep != nil:
			p.parted, p.steps = p.parted+row.Pairs, append(p.steps, row)
		case row.Undecided:
			p.undecided += row.Pairs
		}
		all[[2]string{row.A, row.B}] = p
	}
	return all
}

func (p parting) distribution() string {
	var items []string
	for _, row := range p.steps {
		items = append(items, fmt.Sprintf("step %d ×%d", *row.FirstStep, row.Pairs))
	}
	return listSome(items, 3)
}

// describePartings sets each variant against the baseline, and returns the command that looks closer.
func (s *summary) describePartings(d *document) (next string) {
	all, baseline := partingsOf(s.FirstSteps), s.run.Plan.Variants[0].Name
	var pairs []parting
	for _, v := range s.run.Plan.Variants[1:] {
		if p, ok := all[[2]string{baseline, v.Name}]; ok {
			pairs = append(pairs, p)
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	slices.SortStableFunc(pairs, func(x, y parting) int { return y.parted - x.parted })
	p := pairs[0]
	switch {
	case len(pairs) > 1:
		d.add(heading("Where the variants part from "+baseline), s.partingGrid(pairs))
		if len(pairs) > mostRows {
			d.sayf("The view `divergence` has %d more variants.", len(pairs)-mostRows)
		}
	case p.parted > 0:
		d.add(heading(fmt.Sprintf("%s and %s parted in %d of %s of forks (%s)", p.a, p.b, p.parted, plural(p.compared, "pair"), p.distribution())))
	case p.undecided > 0:
		d.add(heading(fmt.Sprintf("%s and %s agreed in %d of %s of forks", p.a, p.b, p.compared-p.undecided, plural(p.compared, "pair"))))
	default:
		d.add(heading(fmt.Sprintf("%s and %s did not part in %s of forks", p.a, p.b, plural(p.compared, "pair"))))
	}
	if p.undecided > 0 {
		d.warnf("In %s both %s and %s gave an empty reply, which is not agreement.", plural(p.undecided, "pair"), p.a, p.b)
	}
	if p.parted == 0 {
		return ""
	}
	example := p.steps[0]
	place := fmt.Sprintf("First at step %d, as in case %s, trial %d", *example.FirstStep, example.Case, example.Trial)
	if *example.ReplyA == *example.ReplyB {
		d.sayf("%s, where %s and %s give the same reply but differ in events or state.", place, p.a, p.b)
	} else {
		d.add(paragraph(place+":"), comparison{p.a, *example.ReplyA, p.b, *example.ReplyB})
	}
	describeNoiseFloor(d, all[[2]string{p.a, p.a}], all[[2]string{p.b, p.b}])
	if s.Deterministic {
		d.sayf("The rules have no noise: the settings made these differences, and more trials would only repeat them.")
	} else if facet := leadingFacet(s.Divergence, p.a, p.b); len(pairs) == 1 || facet.TrialsNeeded != nil {
		d.add(paragraph(facet.sentence(s.run.Plan.Trials)))
	}
	return fmt.Sprintf("forklab diff %s %s --case %s --trial %d --run %s", terminal.Quote(p.a), terminal.Quote(p.b), terminal.Quote(example.Case), example.Trial, s.Run)
}

func (s *summary) partingGrid(pairs []parting) grid {
	g := grid{header: []string{"variant", "first at", "facet", "parted", "distance", "noise", "p"}, numeric: 3}
	for _, p := range pairs[:min(len(pairs), mostRows)] {
		f, parted := leadingFacet(s.Divergence, p.a, p.b), fmt.Sprintf("%d/%d", p.parted, p.compared)
		if p.undecided > 0 {
			parted += fmt.Sprintf(" (%d both empty)", p.undecided)
		}
		g.rows = append(g.rows, []string{p.b, cmp.Or(p.distribution(), "never"), f.Facet, parted, decimal(f.Distance), decimal(f.Noise), pValue(f.PHolm)})
	}
	return g
}

func describeNoiseFloor(d *document, own ...parting) {
	var items []string
	for _, p := range own {
		switch {
		case p.parted > 0:
			items = append(items, fmt.Sprintf("%s in %d of %d (%s)", p.a, p.parted, p.compared, p.distribution()))
		case p.compared > 0:
			items = append(items, fmt.Sprintf("%s in 0 of %d", p.a, p.compared))
		}
	}
	if items != nil {
		d.sayf("Noise floor, a trial parting from the next: %s.", strings.Join(items, "; "))
	}
}

// leadingFacet is the first in which any forks differ. Taking the smallest p instead would overstate it.
func leadingFacet(rows []divergenceRow, a, b string) (leading divergenceRow) {
	for _, facet := range []string{"text", "actions", "events", "state"} {
		i := slices.IndexFunc(rows, func(r divergenceRow) bool { return r.A == a && r.B == b && r.Facet == facet && r.Distance != nil })
		if i >= 0 && *rows[i].Distance > 0 {
			return rows[i]
		}
		if i >= 0 && leading.Distance == nil {
			leading = rows[i]
		}
	}
	return leading
}

func (f divergenceRow) sentence(trials int) string {
	figures := fmt.Sprintf("%s distance %s", f.Facet, decimal(f.Distance))
	if f.Noise != nil {
		figures += fmt.Sprintf(", noise %s, ", decimal(f.Noise))
		// A large sample can show a gap that two decimals hide.
		if f.Excess != nil && *f.Excess > 1e-9 && decimal(f.Distance) == decimal(f.Noise) {
			figures += fmt.Sprintf("excess %.1g, ", *f.Excess)
		}
		figures += pClause(f.PHolm)
	}
	switch {
	case f.Distance == nil:
		return "There is nothing to measure a distance on."
	case f.PHolm != nil && *f.PHolm <= stats.Alpha:
		return fmt.Sprintf("They differ by more than noise (%s).", figures)
	case f.TrialsNeeded != nil && *f.TrialsNeeded <= trials:
		return fmt.Sprintf("Too few trials finished on both sides to tell this from noise (%s).", figures)
	case f.TrialsNeeded != nil:
		return fmt.Sprintf("Too few trials to tell this from noise (%s); that takes at least --trials %d.", figures, *f.TrialsNeeded)
	case f.P == nil:
		return fmt.Sprintf("Empty replies leave the noise unknown (%s).", figures)
	}
	return fmt.Sprintf("Their difference is within noise (%s).", figures)
}

func (s *summary) describeAgreement(d *document) {
	var items []string
	for _, row := range s.Agreement {
		if row.Agreement != nil {
			items = append(items, row.Variant+" "+percent(row.Agreement))
		}
	}
	if items != nil {
		d.sayf("Two trials of a case give identical replies: %s.", listSome(items, mostNamed))
	}
}
