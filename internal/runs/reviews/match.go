package reviews

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/runs"
)

// index finds the fork that a row means, though a spreadsheet has made 7 of 007 or a date of 3-4.
type index struct {
	run             *runs.Run
	byID            map[ID]fork
	byKey           map[string]fork
	variants, cases names
}

func newIndex(run *runs.Run, forks []fork) *index {
	x := &index{run: run, byID: map[ID]fork{}, byKey: map[string]fork{}, variants: names{}, cases: names{}}
	for _, f := range forks {
		x.byID[f.ID] = f
		x.byKey[f.key()] = f
		x.variants.add(f.Variant)
		x.cases.add(f.Case)
	}
	return x
}

func (x *index) find(r row) (fork, *problem.Problem) {
	trial, isNumber := numberIn(r.trial)
	switch {
	case r.trial == "" && x.run.Plan.Trials == 1:
		trial = 1
	case r.trial == "":
		return fork{}, new(r.node.Problem("give the column `trial`", "this row has no trial, and the run has %d", x.run.Plan.Trials))
	case !isNumber || trial != math.Trunc(trial) || trial < 1 || trial > float64(x.run.Plan.Trials):
		return fork{}, new(r.node.Problem("the run's trials count from 1 to "+strconv.Itoa(x.run.Plan.Trials), "the trial is %.40q", r.trial))
	}
	keyed, isKeyed := x.byKey[r.key]
	if isKeyed && keyed.Trial == int(trial) && mayStandFor(r.variant, keyed.Variant) && mayStandFor(r.id, keyed.Case) {
		return keyed, nil
	}
	variant, fault := x.variants.find(r, "variant", r.variant)
	if fault != nil {
		return fork{}, fault
	}
	id, fault := x.cases.find(r, "case", r.id)
	if fault != nil {
		return fork{}, fault
	}
	named, exists := x.byID[ID{variant, id, int(trial)}]
	switch {
	case !exists:
		return fork{}, new(r.node.Problem("remove the row", "the run has no fork of %s", ID{variant, id, int(trial)}))
	case isKeyed:
		return fork{}, new(r.node.Problem("if only some columns were sorted, undo that; if the row is meant so, empty its `fork`",
			"this row names %s, but its `fork` is that of %s", named.ID, keyed.ID))
	case strings.HasPrefix(r.key, keyPrefix):
		return fork{}, new(r.node.Problem("give --run the run that the sheet was made from",
			"in the run %s, %s did something else than in this row", x.run.ID, named.ID))
	}
	return named, nil
}

// names lists those of a run's variants or cases under what a spreadsheet leaves of them.
type names map[string][]string

func (n names) add(name string) {
	if form := plainForm(name); !slices.Contains(n[form], name) {
		n[form] = append(n[form], name)
	}
}

func (n names) find(r row, noun, cell string) (string, *problem.Problem) {
	switch alike := n[plainForm(cell)]; {
	case slices.Contains(alike, cell):
		return cell, nil
	case len(alike) == 1:
		return alike[0], nil
	case len(alike) > 1:
		return "", new(r.node.Problem("write it as the run does, in a cell formatted as text", "the %s %.80q could be %q or %q", noun, cell, alike[0], alike[1]))
	}
	// Looking for a near name on each row of a large sheet would take long.
	const mostCompared = 200
	mend := "check --run, and that a spreadsheet has not rewritten the cell"
	if len(n) <= mostCompared {
		mend = problem.Choose(cell, slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(n))...))))
	}
	return "", new(r.node.Problem(mend, "the run has no %s %.80q", noun, cell))
}

var (
	number = regexp.MustCompile(`^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$`)
	// needless is what a number has without changing: a plus, zeros in front, and zeros after its point.
	needless = regexp.MustCompile(`^\+?0*(\d+?)(?:[.,]0*|([.,]\d*[1-9])0*)?$`)
	// convertible is text that a spreadsheet may take for a date, a time, a number or a formula.
	convertible = regexp.MustCompile(`(?i)^\s*[-+=@]|^(?:[^\pL]|[etz]|[ap]m|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*)+$|\pC|[;\t]`)
)

func numberIn(cell string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return value, err == nil && number.MatchString(cell)
}

// plainForm is the same for a name and for what a spreadsheet makes of it without loss.
func plainForm(name string) string {
	name = strings.TrimPrefix(strings.TrimSpace(name), "'")
	switch lower := strings.ToLower(name); {
	case lower == "true" || lower == "false":
		return lower
	case needless.MatchString(name):
		return strings.Replace(needless.ReplaceAllString(name, "$1$2"), ",", ".", 1)
	}
	return name
}

// mayStandFor reports whether a spreadsheet could have made the cell of the name.
func mayStandFor(cell, name string) bool {
	// A short whole number comes back as it was, so another in its place is a person's doing.
	const safeDigits = 11
	form := plainForm(name)
	isSafe := len(form) <= safeDigits && strings.Trim(form, "0123456789") == ""
	isConvertible := convertible.MatchString(name) && strings.Trim(name, "etzETZ") != ""
	return plainForm(cell) == form || isConvertible && !isSafe
}
