package present

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
)

// rowsShown is how many rows of one kind a report lists. JSON has them all.
const rowsShown = 20

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

// A score has scoreDigits digits unless it needs more, and exactDigits tell any two apart.
const scoreDigits, exactDigits = 4, 17

// RowScore words the score of a row of state, if it has one.
func RowScore(score *float64) string { return scoreTo(scoreDigits, score) }

func scoreTo(digits int, score *float64) string {
	if score == nil {
		return ""
	}
	return strconv.FormatFloat(*score, 'g', digits, 64)
}

// ScoresApart words two scores with as many digits as show that they differ.
func ScoresApart(a, b *float64) [2]string {
	digits := scoreDigits
	for a != nil && b != nil && *a != *b && digits < exactDigits && scoreTo(digits, a) == scoreTo(digits, b) {
		digits++
	}
	return [2]string{scoreTo(digits, a), scoreTo(digits, b)}
}

// RowContrast is how the two sides of a row differ beside their text.
type RowContrast struct {
	Scores [2]string `json:"scores"`
	// Relations are those that only one side has.
	Relations [2][]string `json:"relations"`
}

// ContrastOf words a row that differs.
func ContrastOf(row stored.RowDifference) RowContrast {
	a, b := cmp.Or(row.A, &minds.Row{}), cmp.Or(row.B, &minds.Row{})
	ofA, ofB := stored.RelationsOf(*a), stored.RelationsOf(*b)
	return RowContrast{ScoresApart(a.Score, b.Score), [2][]string{notIn(ofB, ofA), notIn(ofA, ofB)}}
}

func notIn(sorted, lines []string) (rest []string) {
	for _, line := range lines {
		if _, shared := slices.BinarySearch(sorted, line); !shared {
			rest = append(rest, line)
		}
	}
	return rest
}

func describeOrigin(o stored.Origin) string {
	source := fmt.Sprintf("%s at commit %d", o.Mind, o.Commit)
	if o.Mind == "" {
		source = fmt.Sprintf("run %s (%s)", o.Run, o.Fork)
	}
	switch {
	case o.How == stored.Created:
		return "created"
	case o.How == stored.Imported:
		return "imported from a " + o.Format
	case o.How == stored.Forked && o.InheritedPolicies:
		return fmt.Sprintf("forked from %s, with its policies", o.Snapshot)
	case o.How == stored.Forked:
		return "forked from " + o.Snapshot
	}
	return source
}

// Minds lists stored minds.
func Minds(out io.Writer, all []stored.Mind, style Style) error {
	g := grid{header: []string{"mind", "kind", "origin", "updated", "sends", "steps"}, numeric: 4}
	for _, m := range all {
		g.rows = append(g.rows, []string{m.Name, m.Kind, describeOrigin(m.Origin), moment(m.Updated), strconv.Itoa(m.Commit), strconv.Itoa(m.Steps)})
	}
	return write(out, style, all, gridOr(g, "There are no minds yet. Make one with `forklab mind create NAME`."))
}

// Snapshots lists stored snapshots.
func Snapshots(out io.Writer, all []stored.Snapshot, style Style) error {
	g := grid{header: []string{"snapshot", "kind", "of", "taken", "checksum"}}
	for _, s := range all {
		g.rows = append(g.rows, []string{s.Name, s.Kind, describeOrigin(s.Origin), moment(s.Taken), fmt.Sprintf("%.19s", s.Checksum)})
	}
	return write(out, style, all, gridOr(g, "There are no snapshots yet. Take one with `forklab snapshot take MIND --name NAME`."))
}

func gridOr(g grid, empty string) document {
	if len(g.rows) == 0 {
		return document{paragraph(empty)}
	}
	return document{g}
}

// View presents a stored mind or snapshot.
func View(out io.Writer, v stored.View, style Style) error {
	var d document
	var origin stored.Origin
	if m := v.Mind; m != nil {
		origin = m.Origin
		d.add(heading(m.Name))
		d.sayf("A %s mind, %s, at commit %d (%.12s) after %s.", m.Kind, describeOrigin(origin), m.Commit, m.Head, plural(m.Steps, "step"))
	} else {
		origin = v.Snapshot.Origin
		d.add(heading(v.Snapshot.Name))
		d.sayf("A snapshot of a %s mind, taken from %s.", v.Snapshot.Kind, describeOrigin(origin))
	}
	d.sayf("Its clock reads %s.", moment(v.Clock))
	describeSetup(&d, v.Setup)
	for _, note := range origin.Notes {
		d.sayf("Note: %s.", note)
	}
	byKind := map[string][]minds.Row{}
	for _, row := range v.Rows {
		byKind[row.Kind] = append(byKind[row.Kind], row)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		describeRows(&d, kind, byKind[kind])
	}
	return write(out, style, v, d)
}

func describeSetup(d *document, setup stored.Setup) {
	var models []string
	for _, name := range slices.Sorted(maps.Keys(setup.Models)) {
		roles := slices.DeleteFunc(slices.Sorted(maps.Keys(setup.Roles)), func(role string) bool { return setup.Roles[role] != name })
		models = append(models, fmt.Sprintf("%s (%s)", name, strings.Join(append([]string{setup.Models[name].ID}, roles...), "; ")))
	}
	d.sayf("Models: %s.", cmp.Or(strings.Join(models, ", "), "none"))
	for _, setting := range [][2]string{{"program", string(setup.Program)}, {"config", string(setup.Config)}, {"personality", string(setup.Personality)}, {"self", string(setup.Self)}, {"ablations", strings.Join(setup.Ablations, ", ")}} {
		if setting[1] != "" {
			d.add(quotation{setting[0], shorten(setting[1], 300)})
		}
	}
}

func describeRows(d *document, kind string, rows []minds.Row) {
	title := fmt.Sprintf("%s (%d)", kind, len(rows))
	if len(rows) > rowsShown {
		title = fmt.Sprintf("%s (the last %d of %d; --format json has all)", kind, rowsShown, len(rows))
	}
	d.add(heading(title))
	for _, row := range rows[max(len(rows)-rowsShown, 0):] {
		text := shorten(cmp.Or(row.Text, row.Key), 200)
		if row.Score != nil {
			text += " (" + RowScore(row.Score) + ")"
		}
		d.add(paragraph(rowLabel(row) + text))
		relations := stored.RelationsOf(row)
		for _, line := range relations[:min(len(relations), rowsShown)] {
			d.add(paragraph("  " + shorten(line, 200)))
		}
		if len(relations) > rowsShown {
			d.sayf("  and %d more", len(relations)-rowsShown)
		}
	}
}

// rowLabel gives the key of a row that a grant or an operator must name, and its version.
func rowLabel(row minds.Row) string {
	switch {
	case row.Version > 0:
		return fmt.Sprintf("%s (version %d): ", shorten(row.Key, 100), row.Version)
	case row.Text != "" && slices.Contains([]string{"profile", "commitment", "note", "item", "claim", "proposal", "file"}, row.Kind):
		return shorten(row.Key, 100) + ": "
	}
	return ""
}

// Comparison presents how two minds or snapshots differ.
func Comparison(out io.Writer, c stored.Comparison, style Style) error {
	d := document{heading(fmt.Sprintf("%s and %s: %s", c.A, c.B, map[bool]string{true: "equal", false: "different"}[c.Equal]))}
	if !c.SameState && len(c.Rows) == 0 {
		d.sayf("Their rows are alike, but their states differ in what no row shows, such as order or ids.")
	}
	counts := grid{header: []string{"kind", c.A, c.B, "shared", "mean score " + c.A, "mean score " + c.B}, numeric: 1}
	for _, k := range c.Kinds {
		means := ScoresApart(k.MeanA, k.MeanB)
		counts.rows = append(counts.rows, []string{k.Kind, strconv.Itoa(k.A), strconv.Itoa(k.B), strconv.Itoa(k.Shared), means[0], means[1]})
	}
	settings := grid{header: []string{"setting", c.A, c.B}}
	for _, s := range c.Settings {
		settings.rows = append(settings.rows, []string{s.Path, shorten(s.Was, 60), shorten(s.Now, 60)})
	}
	for _, s := range c.Models {
		settings.rows = append(settings.rows, []string{"model for " + s.Path, s.Was, s.Now})
	}
	events := grid{header: []string{"event", c.A, c.B}, numeric: 1}
	for _, e := range c.Events {
		events.rows = append(events.rows, []string{e.Type, strconv.Itoa(e.A), strconv.Itoa(e.B)})
	}
	differing, title := differingRows(c)
	for i, g := range []grid{counts, differing, settings, events} {
		if len(g.rows) > 0 {
			d.add(heading([]string{"State", title, "Settings and models that differ", "Events so far"}[i]), g)
		}
	}
	return write(out, style, c, d)
}

func differingRows(c stored.Comparison) (g grid, title string) {
	g.header, title = []string{"kind", c.A, c.B}, "Rows that differ"
	side := func(row *minds.Row, score string) string {
		if row == nil {
			return "-"
		}
		if row.Score == nil {
			return shorten(cmp.Or(row.Text, row.Key), 60)
		}
		return shorten(cmp.Or(row.Text, row.Key), 60) + " (" + score + ")"
	}
	shown := map[string]int{}
	listed := 0
	for _, row := range c.Rows {
		shown[row.Kind]++
		if shown[row.Kind] > rowsShown {
			continue
		}
		listed++
		contrast := ContrastOf(row)
		g.rows = append(g.rows, []string{row.Kind, side(row.A, contrast.Scores[0]), side(row.B, contrast.Scores[1])})
		if row.A != nil && row.B != nil {
			g.rows = append(g.rows, differingRelations(contrast)...)
		}
	}
	if listed < len(c.Rows) {
		title += fmt.Sprintf(" (%d of %d; --format json has all)", listed, len(c.Rows))
	}
	return g, title
}

// differingRelations has a line for each relation that only one of two rows has.
func differingRelations(d RowContrast) (lines [][]string) {
	for _, line := range d.Relations[0] {
		lines = append(lines, []string{"", shorten(line, 60), "-"})
	}
	for _, line := range d.Relations[1] {
		lines = append(lines, []string{"", "-", shorten(line, 60)})
	}
	return lines[:min(len(lines), rowsShown)]
}
