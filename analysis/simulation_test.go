package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
)

type detection struct {
	Test   string
	Share  float64
	Excess float64
}

// simulate runs 400 studies of 20 cases × 5 trials, in which two models draw one of
// three answers and the first is right. Each study is one pair of variants. On its
// own it would need no correction, so it is called different when its plain p allows.
func simulate(t *testing.T, a, b [2]float64) []detection {
	const studies = 400
	random := rand.New(rand.NewPCG(2, 0))
	s := study{command: "contrast", cases: 20, trials: 5, fork: func(v, _, _ int) *rundata.Fork {
		chances, draw, answer := [][2]float64{a, b}[v/studies], random.Float64(), "blue"
		if draw < chances[0] {
			answer = "red"
		} else if draw < chances[0]+chances[1] {
			answer = "green"
		}
		f := saying(scored(bit(answer == "red")), answer)
		f.Expectations, f.State, f.Steps[0].Events = nil, nil, nil
		return f
	}}
	for i := range 2 * studies {
		s.variants = append(s.variants, fmt.Sprint("v", i))
	}
	db := s.open(t)
	found, err := Select[detection](t.Context(), db, `
		SELECT 'comparisons' AS test, avg((p <= 0.05)::INT) AS share, 0 AS excess FROM comparisons HAVING count(p) = 400
		UNION ALL SELECT 'divergence', avg((p <= 0.05)::INT), avg(excess) FROM divergence WHERE facet = 'text' HAVING count(p) = 400
		ORDER BY test`)
	if t.Logf("%+v", found); err != nil || len(found) != 2 {
		t.Fatalf("not every study was tested: %v", err)
	}
	return found
}

func TestIdenticalModelsAreSeldomCalledDifferent(t *testing.T) {
	for _, d := range simulate(t, [2]float64{0.7, 0.2}, [2]float64{0.7, 0.2}) {
		if d.Share > 0.08 || d.Share < 0.01 || math.Abs(d.Excess) > 0.01 {
			t.Errorf("%+v", d)
		}
	}
}

func TestDifferentModelsAreToldApart(t *testing.T) {
	found := simulate(t, [2]float64{0.7, 0.2}, [2]float64{0.2, 0.7})
	if found[0].Share < 0.95 || found[1].Share < 0.95 || math.Abs(found[1].Excess-0.25) > 0.01 {
		t.Errorf("%+v", found)
	}
}
