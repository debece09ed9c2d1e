// Package problem describes mistakes in what users write, so that all of them
// can be reported together as "file:line: what is wrong; what to do".
package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxShown keeps a table with one mistake on every row from flooding the terminal.
const maxShown = 50

// Problem is one mistake.
type Problem struct {
	File string
	Line int
	// Path is the dotted key at fault, for checks that see values but no lines.
	Path string
	What string
	Mend string
}

func (p Problem) Error() string {
	text := p.What
	if p.Mend != "" {
		text += "; " + p.Mend
	}
	switch {
	case p.File == "":
		return text
	case p.Line == 0:
		return p.File + ": " + text
	default:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, text)
	}
}

// List is every mistake found so far.
type List []Problem

// Add notes a mistake.
func (l *List) Add(p Problem) { *l = append(*l, p) }

// Err returns the mistakes in file order without repeats, or nil if there are none.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	seen := map[string]bool{}
	var unique List
	for _, p := range l {
		if text := p.Error(); !seen[text] {
			seen[text] = true
			unique = append(unique, p)
		}
	}
	slices.SortStableFunc(unique, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.What, b.What))
	})
	return unique
}

func (l List) Error() string {
	var lines []string
	for _, p := range l[:min(len(l), maxShown)] {
		lines = append(lines, p.Error())
	}
	if len(l) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more mistakes", len(l)-maxShown))
	}
	return strings.Join(lines, "\n")
}

// Nearest returns the known name that a mistyped one most likely meant.
func Nearest(name string, known []string) (string, bool) {
	best, bestDistance := "", min(len(name)/3+1, 3)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Choose words the mend for a name that is not among the known ones.
func Choose(name string, known []string) string {
	const maxListed = 30
	if near, ok := Nearest(name, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(known) == 0:
		return "there are none to choose from, so remove it"
	case len(known) > maxListed:
		return "use one of " + strings.Join(known[:maxListed], ", ") + ", …"
	default:
		return "use one of " + strings.Join(known, ", ")
	}
}
