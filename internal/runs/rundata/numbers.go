package rundata

import (
	"cmp"
	"slices"
)

// Injected is the source of a use whose result a variant replaced.
const Injected = "injected"

// isNumbered is true of an answered call of the mind to a model, in the main phase.
func (c Call) isNumbered() bool { return c.Scope == "mind" && c.N > 0 }

// Numbers returns the number of each of the fork's Calls, or zero for one that has none.
func (f *Fork) Numbers() []int {
	numbers := make([]int, len(f.Calls))
	place := 0
	for i, call := range f.Calls {
		if call.isNumbered() {
			place++
			numbers[i] = cmp.Or(call.Number, place)
		}
	}
	return numbers
}

// NumberAs gives the calls the numbers that they have in a recorded fork, whatever the order in
// which they ended. If the forks made different calls, each keeps its own.
func (f *Fork) NumberAs(recorded *Fork) {
	type identity struct {
		hash string
		n    int
	}
	known := map[identity]int{}
	for i, number := range recorded.Numbers() {
		if number > 0 {
			known[identity{recorded.Calls[i].Hash, recorded.Calls[i].N}] = number
		}
	}
	calls := slices.Clone(f.Calls)
	for i, call := range calls {
		if !call.isNumbered() {
			continue
		}
		id := identity{call.Hash, call.N}
		if known[id] == 0 {
			return
		}
		calls[i].Number = known[id]
		delete(known, id)
	}
	if len(known) == 0 {
		f.Calls = calls
		f.TidyNumbers()
	}
}

// TidyNumbers closes the gaps that failed calls left, and keeps a Number only where it is not the call's place.
func (f *Fork) TidyNumbers() {
	numbers := f.Numbers()
	ranked := slices.DeleteFunc(slices.Sorted(slices.Values(numbers)), func(number int) bool { return number == 0 })
	f.Calls = slices.Clone(f.Calls)
	place := 0
	for i, number := range numbers {
		f.Calls[i].Number = 0
		if number == 0 {
			continue
		}
		place++
		if rank, _ := slices.BinarySearch(ranked, number); rank+1 != place {
			f.Calls[i].Number = rank + 1
		}
	}
}
