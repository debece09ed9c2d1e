// Package stopping is the rule of `--until-decided`: it orders a scenario's cases at random,
// releases them in rounds, and drops a variant once its score is decided against the baseline's.
//
// The rule looks only at whole rounds, whose sizes follow from the cases alone. So neither
// the number of jobs, nor which forks end first, nor a kill can change where it stops.
package stopping

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/scenarios"
)

const (
	// leastRound is the fewest units in a round. Later rounds add a share of all before
	// them, which keeps the waits few and what is paid past the decision small.
	leastRound = 8
	roundShare = 8
)

// rank depends on nothing but the seed and the case's cluster or id, so sorting the file or adding a row moves no other case.
func rank(c scenarios.Case, seed int64) string {
	if c.Cluster != "" {
		return canon.Digest("cluster", strconv.FormatInt(seed, 10), c.Cluster)
	}
	return canon.Digest("case", strconv.FormatInt(seed, 10), c.ID)
}

// Shuffled returns the cases in the order of release, with those of a cluster together.
func Shuffled(cases []scenarios.Case, seed int64) []scenarios.Case {
	ranks := make(map[string]string, len(cases))
	for _, c := range cases {
		ranks[c.ID] = rank(c, seed)
	}
	return slices.SortedStableFunc(slices.Values(cases), func(a, b scenarios.Case) int { return cmp.Compare(ranks[a.ID], ranks[b.ID]) })
}

// unit is an independent draw: a cluster, a case outside any, or a trial of a lone case.
type unit struct {
	place string
	// end counts the forks that a variant has in this unit and those before it.
	end int
}

func unitsOf(s *scenarios.Scenario) (units []unit) {
	if len(s.Cases) == 1 {
		for trial := 1; trial <= s.Trials; trial++ {
			units = append(units, unit{fmt.Sprintf("%s/%09d", rank(s.Cases[0], s.Seed), trial), trial})
		}
		return units
	}
	for i, c := range s.Cases {
		if i == 0 || c.Cluster == "" || c.Cluster != s.Cases[i-1].Cluster {
			units = append(units, unit{place: rank(c, s.Seed)})
		}
		units[len(units)-1].end = (i + 1) * s.Trials
	}
	return units
}

// roundsOf returns the last unit of each round.
func roundsOf(units []unit) (last []unit) {
	for taken := 0; taken < len(units); {
		taken = min(taken+max(leastRound, taken/roundShare), len(units))
		last = append(last, units[taken-1])
	}
	return last
}

// RoundEnds counts, for each round of shuffled cases, the forks that a variant has in it and before it.
func RoundEnds(s *scenarios.Scenario) (ends []int) {
	for _, last := range roundsOf(unitsOf(s)) {
		ends = append(ends, last.end)
	}
	return ends
}
