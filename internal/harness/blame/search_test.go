package blame

import (
	"math/rand/v2"
	"testing"

	"github.com/forklab/forklab/internal/harness/causes"
)

// agent has the true chance of passing at each call, and 0 after the last.
type agent struct {
	chances []float64
	random  *rand.Rand
	fresh   map[[2]int][]int
	paid    int
}

func (a *agent) trial(call int) int {
	a.paid += len(a.chances) - call
	if a.random.Float64() < a.chances[call-1] {
		return 1
	}
	return 0
}

func (a *agent) Try(calls []int) (results []Tally, _ error) {
	for _, call := range calls {
		results = append(results, Tally{a.trial(call), 1})
	}
	return results, nil
}

func (a *agent) Confirm(call, trials int) (before, after Tally, _ error) {
	for side, tally := range []*Tally{&before, &after} {
		key := [2]int{call, side}
		for len(a.fresh[key]) < trials {
			a.fresh[key] = append(a.fresh[key], a.trial(call+side))
		}
		for _, passed := range a.fresh[key] {
			tally.Passed += passed
			tally.Trials++
		}
	}
	return before, after, nil
}

// A shape gives the chance at a call of a fork with n, which slipped at another.
type shape func(call, slip, n int, noise float64) float64

type record struct{ exact, wrong, paid, exhaustive int }

const agents = 200

func study(t *testing.T, chance shape) (r record, reasons map[string]int) {
	random := rand.New(rand.NewPCG(20, 26))
	reasons = map[string]int{}
	for range agents {
		n := 10 + random.IntN(91)
		slip := 1 + random.IntN(n)
		a := &agent{chances: make([]float64, n+1), random: random, fresh: map[[2]int][]int{}}
		for i := range n {
			a.chances[i] = chance(i+1, slip, n, random.Float64())
		}
		f := &Finding{Calls: n}
		if err := Search(a, f); err != nil {
			t.Fatal(err)
		}
		if a.paid > Plan(n).LiveCalls {
			t.Errorf("%d calls were paid for, over a budget of %d", a.paid, Plan(n).LiveCalls)
		}
		switch {
		case f.Conclusion != causes.Confirmed:
			reasons[f.Reason]++
		case *f.Call == slip:
			r.exact++
		default:
			r.wrong++
		}
		r.paid += a.paid
		r.exhaustive += 10 * n * (n + 1) / 2
	}
	t.Logf("of %d: %d exact, %d wrong, no call blamed %v; %.1f%% of the calls of ten trials everywhere", agents, r.exact, r.wrong, reasons, 100*float64(r.paid)/float64(r.exhaustive))
	return r, reasons
}

func slipping(call, slip, _ int, noise float64) float64 {
	if call <= slip {
		return 0.9 + noise*0.08
	}
	return noise * 0.05
}

func TestAPlantedSlipIsNamed(t *testing.T) {
	for name, chance := range map[string]shape{
		"one slip": slipping,
		"an earlier dip that is made good": func(call, slip, n int, noise float64) float64 {
			if call > slip/3 && call <= slip/2 && call < slip {
				return 0.45
			}
			return slipping(call, slip, n, noise)
		},
		"a partial recovery": func(call, slip, n int, noise float64) float64 {
			if call > slip+max((n-slip)/2, 2) {
				return 0.4
			}
			return slipping(call, slip, n, noise)
		},
		"a poor start": func(call, slip, n int, noise float64) float64 {
			if call < slip/2 {
				return 0.3
			}
			return slipping(call, slip, n, noise)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := study(t, chance)
			if r.exact < agents*90/100 || r.wrong > agents*5/100 || 5*r.paid > r.exhaustive {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestAWeakSlipIsSeldomMisplaced(t *testing.T) {
	t.Parallel()
	r, _ := study(t, func(call, slip, _ int, _ float64) float64 {
		if call <= slip {
			return 0.7
		}
		return 0.2
	})
	if r.exact < agents/2 || r.wrong > agents*5/100 {
		t.Errorf("got %+v", r)
	}
}

func TestNoCallIsBlamedForASpreadLoss(t *testing.T) {
	for name, chance := range map[string]shape{
		"even": func(call, _, n int, _ float64) float64 { return 0.95 * float64(n+1-call) / float64(n) },
		"steep": func(call, slip, n int, _ float64) float64 {
			return min(max(0.1*float64(min(slip+9, n+1)-call), 0), 0.9)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, reasons := study(t, chance)
			// Nine falls in a row are hard to tell from one, and may be called too noisy.
			if r.exact+r.wrong > agents*5/100 || name == "even" && reasons[Spread] < agents/2 {
				t.Errorf("got %+v, %v", r, reasons)
			}
		})
	}
}

func TestAHopelessTaskFailsFromTheStart(t *testing.T) {
	t.Parallel()
	if _, reasons := study(t, func(_, _, _ int, noise float64) float64 { return noise * 0.04 }); reasons[FailsFromStart] < agents*95/100 {
		t.Errorf("got %v", reasons)
	}
}
