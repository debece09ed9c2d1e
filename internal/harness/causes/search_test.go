package causes

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func search(n int, flips func(set []int) bool) (sets [][]int, tried int, err error) {
	s := Search{Factors: n, Limit: DefaultLimit(n), Flips: func(set []int) (bool, error) { return flips(set), nil }}
	sets, err = s.Run()
	return sets, s.Tried(), err
}

func TestOneCauseAmong64TakesAtMost20Candidates(t *testing.T) {
	for cause := range 64 {
		// With needed at -1, omitting more never undoes the flip.
		for needed := -1; needed < 64; needed++ {
			if needed == cause {
				continue
			}
			sets, tried, err := search(64, func(set []int) bool { return slices.Contains(set, cause) && !slices.Contains(set, needed) })
			if err != nil || !reflect.DeepEqual(sets, [][]int{{cause}}) || tried > 20 || needed < 0 && tried > 9 {
				t.Fatalf("cause %d, needed %d: found %v in %d candidates (%v)", cause, needed, sets, tried, err)
			}
		}
	}
}

func TestCausesThatTakeTwo(t *testing.T) {
	both, _, _ := search(64, func(set []int) bool { return slices.Contains(set, 7) && slices.Contains(set, 40) })
	either, _, _ := search(64, func(set []int) bool { return slices.Contains(set, 7) || slices.Contains(set, 40) })
	if !reflect.DeepEqual(both, [][]int{{7, 40}}) || !reflect.DeepEqual(either, [][]int{{40}, {7}}) {
		t.Errorf("found %v where both must go, and %v where either may", both, either)
	}
}

func TestASearchKeepsToItsLimit(t *testing.T) {
	if sets, tried, err := search(64, func(set []int) bool { return len(set) == 64 }); sets != nil || tried != DefaultLimit(64) || !errors.Is(err, ErrLimit) {
		t.Errorf("found %v in %d candidates (%v)", sets, tried, err)
	}
}

func TestEverySetFoundFlipsAndIsMinimal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 6).Draw(t, "factors")
		table := rapid.Uint64().Draw(t, "outcomes") &^ 1
		flips := func(set []int) bool {
			index := 0
			for _, f := range set {
				index |= 1 << f
			}
			return table>>index&1 == 1
		}
		sets, _, _ := search(n, flips)
		for _, set := range sets {
			if !flips(set) || slices.ContainsFunc(set, func(f int) bool { return flips(without(set, []int{f})) }) {
				t.Fatalf("%v does not flip, or is not minimal", set)
			}
		}
	})
}
