// Package glance reads the answers to the plainest questions straight from a run's
// tables. So a gate, and the report of an exact check, wait for no database.
package glance

import (
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

func scan(run *runs.Run, name, columns string, visit func(v []rundata.Vector, row int)) error {
	results, err := rundata.OpenResults(run)
	if err != nil {
		return err
	}
	defer results.Close()
	table, err := results.Stored(name)
	if err != nil {
		return err
	}
	return table.Scan(columns, visit)
}

// mayHave is false only if no row of a table is such. Whatever cannot be seen at
// a glance is left to the query that follows, which then also reports the error.
func mayHave(run *runs.Run, name, columns string, such func(v []rundata.Vector, row int) bool) (found bool) {
	// The tables of a run that has not ended would have to be derived once more.
	if !run.Ended() {
		return true
	}
	err := scan(run, name, columns, func(v []rundata.Vector, row int) { found = found || such(v, row) })
	return found || err != nil
}

// MayHaveOddCalls is false if every call ended for a known reason, and lost no hint.
func MayHaveOddCalls(run *runs.Run) bool {
	return mayHave(run, "calls", "outcome dropped", func(v []rundata.Vector, row int) bool {
		return v[0].TextOrNone(row) == "unknown_finish" || !v[1].IsNull(row)
	})
}

// MayHaveSilentSteps is false if no step was empty or unsettled.
func MayHaveSilentSteps(run *runs.Run) bool {
	return mayHave(run, "steps", "outcome", func(v []rundata.Vector, row int) bool {
		outcome := v[0].TextOrNone(row)
		return outcome == "empty" || outcome == "unsettled"
	})
}

// MayHaveUnread is false if something could be extracted from every reply.
func MayHaveUnread(run *runs.Run) bool {
	return mayHave(run, "expectations", "unread", func(v []rundata.Vector, row int) bool { return v[0].Bool(row) })
}

// MayHaveNewScores is false if every fork has the score that its reference had.
func MayHaveNewScores(run *runs.Run) bool {
	return mayHave(run, "forks", "score recorded_score", func(v []rundata.Vector, row int) bool {
		return v[0].IsNull(row) != v[1].IsNull(row) || !v[0].IsNull(row) && v[0].Float(row) != v[1].Float(row)
	})
}

// ExactSteps counts the labelled steps of a run. The count holds only if all of them are exact.
func ExactSteps(run *runs.Run) (steps int, holds bool) {
	hasOthers := run.Totals.Label != runs.Exact || mayHave(run, "steps", "label", func(v []rundata.Vector, row int) bool {
		if v[0].IsNull(row) {
			return false
		}
		steps++
		return v[0].Text(row) != runs.Exact
	})
	return steps, !hasOthers && steps > 0
}

// Tally counts one variant's forks.
type Tally struct {
	Variant                 string
	Planned, Scored, Passed int
}

// Tallies has the variants for which any fork was planned, in the order of their names.
func Tallies(run *runs.Run) ([]*Tally, error) {
	tallies := map[string]*Tally{}
	of := func(variant string) *Tally {
		if tallies[variant] == nil {
			name := strings.Clone(variant)
			tallies[name] = &Tally{Variant: name}
		}
		return tallies[variant]
	}
	err := scan(run, "forks", "variant passed", func(v []rundata.Vector, row int) {
		t := of(v[0].Text(row))
		t.Planned++
		if v[1].IsNull(row) {
			return
		}
		t.Scored++
		if v[1].Bool(row) {
			t.Passed++
		}
	})
	if err != nil {
		return nil, err
	}
	err = scan(run, rundata.Unstarted, "variant forks", func(v []rundata.Vector, row int) { of(v[0].Text(row)).Planned += int(v[1].Int(row)) })
	return slices.SortedFunc(maps.Values(tallies), func(a, b *Tally) int { return strings.Compare(a.Variant, b.Variant) }), err
}
