package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/stats"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/moves"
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

type pointRow struct {
	A         string  `json:"a"`
	B         string  `json:"b"`
	Step      *int    `json:"step"`
	Call      *int    `json:"call"`
	Use       *int    `json:"tool_use"`
	Differs   *string `json:"differs"`
	Undecided bool    `json:"undecided"`
	Pairs     int     `json:"pairs"`
	Case      string  `json:"case_id"`
	Trial     int     `json:"trial"`
	ReplyA    *string `json:"reply_a"`
	ReplyB    *string `json:"reply_b"`
	UseA      *string `json:"use_a"`
	UseB      *string `json:"use_b"`
}

func (r pointRow) point() moves.Point {
	return moves.Point{Step: orZero(r.Step), Call: orZero(r.Call), Use: orZero(r.Use), Differs: orZero(r.Differs)}
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }

// placeName names a point in a few words, such as "step 1 at tool use 2".
func placeName(p moves.Point) string {
	return fmt.Sprintf("step %d", p.Step) + suffix(" at ", moveName(p))
}

func moveName(p moves.Point) string {
	switch {
	case p.Use > 0:
		return fmt.Sprintf("tool use %d", p.Use)
	case p.Call > 0:
		return fmt.Sprintf("call %d", cmp.Or(p.Number, p.Call))
	}
	return ""
}

// moveInFull also says what differs there.
func moveInFull(p moves.Point) string {
	switch p.Differs {
	case moves.WholeStep:
		return ""
	case moves.Tool:
		return "the choice of " + moveName(p)
	}
	return "the " + p.Differs + " of " + moveName(p)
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
	steps []pointRow
}

func partingsOf(rows []pointRow) map[[2]string]parting {
	all := map[[2]string]parting{}
	for _, row := range rows {
		p := all[[2]string{row.A, row.B}]
		switch p.a, p.b, p.compared = row.A, row.B, p.compared+row.Pairs; {
		case row.Step != nil:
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
	pairs := map[string]int{}
	for _, row := range p.steps {
		place := placeName(row.point())
		if pairs[place] == 0 {
			items = append(items, place)
		}
		pairs[place] += row.Pairs
	}
	for i, place := range items {
		items[i] = fmt.Sprintf("%s ×%d", place, pairs[place])
	}
	return listSome(items, 3)
}

// describePartings sets each variant against the baseline, and returns the command that looks closer.
func (s *summary) describePartings(d *document) (next string) {
	all, baseline := partingsOf(s.PartingPoints), s.run.Plan.Variants[0].Name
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
	example.describe(d)
	describeNoiseFloor(d, all[[2]string{p.a, p.a}], all[[2]string{p.b, p.b}])
	if s.Deterministic {
		d.sayf("The rules have no noise: the settings made these differences, and more trials would only repeat them.")
	} else if facet := leadingFacet(s.Divergence, p.a, p.b); s.Sequence == nil && (len(pairs) == 1 || facet.TrialsNeeded != nil) {
		d.add(paragraph(facet.sentence(s.run.Plan.Trials)))
	}
	return fmt.Sprintf("forklab diff %s %s --case %s --trial %d --run %s", terminal.Quote(p.a), terminal.Quote(p.b), terminal.Quote(example.Case), example.Trial, s.Run)
}

func (r pointRow) describe(d *document) {
	point := r.point()
	place := fmt.Sprintf("First at step %d%s, as in case %s, trial %d", point.Step, suffix(", in ", moveInFull(point)), r.Case, r.Trial)
	switch {
	case point.Use > 0 || r.UseA != nil && r.UseB != nil:
		d.add(paragraph(place+":"), comparison{r.A, cmp.Or(orZero(r.UseA), nothingThere), r.B, cmp.Or(orZero(r.UseB), nothingThere)})
	case *r.ReplyA == *r.ReplyB && point.Call > 0:
		d.sayf("%s. The step's replies are the same.", place)
	case *r.ReplyA == *r.ReplyB:
		d.sayf("%s, where %s and %s give the same reply but differ in events or state.", place, r.A, r.B)
	case point.Call > 0:
		d.add(paragraph(place+". The step's replies:"), comparison{r.A, *r.ReplyA, r.B, *r.ReplyB})
	default:
		d.add(paragraph(place+":"), comparison{r.A, *r.ReplyA, r.B, *r.ReplyB})
	}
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
	for _, facet := range []string{"text", "actions", "events", "state", "tools"} {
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
