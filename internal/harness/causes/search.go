// Package causes searches for the smallest interventions that flip an outcome.
package causes

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// fewFactors is the most factors of which each is tried alone even after a cause is found.
const fewFactors = 12

// ErrLimit ends a search that has tried as many candidates as it may.
var ErrLimit = errors.New("the limit of candidates is reached")

// Search looks among factors, numbered from 0, for minimal sets that flip an outcome.
type Search struct {
	Factors int
	// Limit is the most candidates to try.
	Limit int
	// Flips tries one candidate: the sorted factors to change. It is asked about each once.
	Flips func(set []int) (bool, error)

	tried map[string]bool
	err   error
}

// DefaultLimit allows for trying each factor alone, and for narrowing down a few causes.
func DefaultLimit(factors int) int {
	limit := factors + 6*bits.Len(uint(factors))
	if factors < 8 {
		return min(limit, 1<<factors-1)
	}
	return limit
}

// Tried is the number of candidates so far.
func (s *Search) Tried() int { return len(s.tried) }

// Run returns disjoint sets, each of which flips the outcome and no longer does
// with any one factor taken out. With an error it returns those found before it.
func (s *Search) Run() (sets [][]int, err error) {
	s.tried = map[string]bool{}
	rest := make([]int, s.Factors)
	for i := range rest {
		rest[i] = i
	}
	for seeds := slices.Concat([][]int{rest}, halves(rest), singles(rest)); ; {
		i := slices.IndexFunc(seeds, s.flips)
		if i < 0 {
			return sets, s.err
		}
		set := s.narrow(seeds[i])
		if s.err != nil {
			return sets, s.err
		}
		// What is left of the seed may hold another cause.
		sets, rest, seeds = append(sets, set), without(rest, set), [][]int{without(seeds[i], set)}
		if s.Factors <= fewFactors {
			seeds = append(seeds, singles(rest)...)
		}
	}
}

func (s *Search) flips(set []int) bool {
	set = slices.Sorted(slices.Values(set))
	key := fmt.Sprint(set)
	flipped, known := s.tried[key]
	switch {
	case known || len(set) == 0 || s.err != nil:
		return flipped
	case len(s.tried) >= s.Limit:
		s.err = ErrLimit
		return false
	}
	if flipped, s.err = s.Flips(set); s.err != nil {
		return false
	}
	s.tried[key] = flipped
	return flipped
}

// halves splits the factors by each bit of their number, so that any two are apart in some
// half. That finds a misleading stimulus even where omitting the true one undoes the flip.
func halves(factors []int) (sets [][]int) {
	for bit := bits.Len(uint(max(len(factors)-1, 0))) - 1; bit >= 0; bit-- {
		for _, side := range []int{0, 1} {
			sets = append(sets, slices.DeleteFunc(slices.Clone(factors), func(f int) bool { return f>>bit&1 == side }))
		}
	}
	return sets
}

func singles(factors []int) (sets [][]int) {
	for _, f := range slices.Backward(factors) {
		sets = append(sets, []int{f})
	}
	return sets
}

func without(set, dropped []int) []int {
	return slices.DeleteFunc(slices.Clone(set), func(f int) bool { return slices.Contains(dropped, f) })
}

// narrow bisects for the shortest tail of a flipping set that still flips, keeps
// the tail's first factor, and goes on with the rest. Changing tails leaves the
// longest prefix of a script as it was, and so already answered.
func (s *Search) narrow(open []int) (kept []int) {
	for len(open) > 0 && !s.flips(kept) {
		flipping, failing := 0, len(open)
		for failing-flipping > 1 {
			if middle := (flipping + failing) / 2; s.flips(slices.Concat(kept, open[middle:])) {
				flipping = middle
			} else {
				failing = middle
			}
		}
		kept, open = append(kept, open[flipping]), open[flipping+1:]
	}
	// Bisection assumes that changing more never undoes a flip, which need not hold.
	for {
		i := slices.IndexFunc(kept, func(f int) bool { return s.flips(without(kept, []int{f})) })
		if i < 0 {
			return kept
		}
		kept = slices.Delete(kept, i, i+1)
	}
}
