package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/forklab/forklab/analysis/internal/divergence"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
)

func TestDivergenceIsTheSameInAnyNumberOfSlabs(t *testing.T) {
	for seed, trials := range []int{1, 3, 40} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
		s := study{variants: []string{"a", "b", "c"}, cases: 400 / trials, trials: trials}
		s.cluster = func(c int) string { return pick("", "", fmt.Sprint(c%5)) }
		s.fork = func(v, _, _ int) *rundata.Fork {
			if random.IntN(8) == 0 {
				return nil
			}
			f := saying(scored(1), pick("yes", "yes", "好 no", ""), pick("one two", "two", fmt.Sprint(v)))
			f.State = append(f.State, minds.Row{Kind: "gone", Key: "k", Removed: random.IntN(2) == 0})
			f.ToolUses = []rundata.ToolUse{{Step: 1, Name: pick("find", "find", "buy"), Arguments: pick("", "{}"), Failed: random.IntN(9) == 0}}
			if random.IntN(2) == 0 {
				f.ToolUses[0].Result = new(pick("", "found"))
			}
			return f
		}
		run := s.run(t)
		results, err := rundata.OpenResults(run)
		check(t, err)
		defer results.Close()
		measure := func(slabs int) string {
			r, err := divergence.MeasureIn(slabs, run, results, pairsOf(run))
			check(t, err)
			// The views sort the lists, whose order here follows the slabs.
			return fmt.Sprint(r.Facets, r.ToolSteps, sorted(r.Partings), sorted(r.Points), sorted(r.Forks))
		}
		whole := measure(1)
		for _, slabs := range []int{2, 7, 500} {
			if got := measure(slabs); got != whole {
				t.Errorf("with %d trials, %d slabs give\n%.2000v\nand one gives\n%.2000v", trials, slabs, got, whole)
			}
		}
	}
}

func sorted[T any](items []T) (texts []string) {
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	slices.Sort(texts)
	return texts
}
