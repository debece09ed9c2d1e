package stats

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"
)

var full = flag.Bool("full", false, "simulate every design with 10,000 studies, for the figures in docs/statistics.md")

// pick takes the short list unless the simulation is full.
func pick[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

func alike(clusters, size int) []int { return slices.Repeat([]int{size}, clusters) }

var (
	oneLarge = append(alike(9, 10), 200)
	tapering = []int{100, 60, 20, 10, 5, 5}
)

// A design has clusters of some numbers of cases. Each cluster draws its own rate of
// passing from a beta distribution, so that its trials have the given correlation.
type design struct {
	sizes             []int
	trials            int
	rate, correlation float64
}

func (d design) String() string {
	return fmt.Sprintf("%d clusters of up to %d cases × %d trials, rate %v, correlation %v", len(d.sizes), slices.Max(d.sizes), d.trials, d.rate, d.correlation)
}

// chance is that of so many passes among a cluster's trials.
func (d design) chance(passes, trials float64) float64 {
	concentration := 1/min(max(d.correlation, 1e-6), 1-1e-6) - 1
	a, b := d.rate*concentration, (1-d.rate)*concentration
	return math.Exp(combin.LogGeneralizedBinomial(trials, passes) + mathext.Lbeta(a+passes, b+trials-passes) - mathext.Lbeta(a, b))
}

// drawer draws the total score of the cluster at a position.
func (d design) drawer(random *rand.Rand) func(cluster int) float64 {
	cumulative := make([][]float64, len(d.sizes))
	for cluster, size := range d.sizes {
		sum := 0.0
		for passes := range size * d.trials {
			sum += d.chance(float64(passes), float64(size*d.trials))
			cumulative[cluster] = append(cumulative[cluster], sum)
		}
	}
	return func(cluster int) float64 {
		return float64(sort.SearchFloat64s(cumulative[cluster], random.Float64())) / float64(d.trials)
	}
}

func (d design) empty() Sample {
	s := Sample{Binary: true, Single: d.trials == 1 && slices.Max(d.sizes) == 1}
	for _, size := range d.sizes {
		s.Units += float64(size)
	}
	return s
}

// coverage gives the share of intervals that hold the rate, and their mean width over that of t.
func (d design) coverage(random *rand.Rand, studies int) (covered, width float64) {
	draw := d.drawer(random)
	// Small designs give the same sample again and again.
	known := map[Group][2]Interval{}
	var widthOfT float64
	for range studies {
		s := d.empty()
		for cluster, size := range d.sizes {
			s.Add(draw(cluster), float64(size))
		}
		intervals, ok := known[s.Groups[0]]
		if !ok || len(s.Groups) > 1 {
			e := s.Estimate()
			intervals = [2]Interval{e.Interval, tInterval(e, 0)}
			known[s.Groups[0]] = intervals
		}
		if intervals[0].Lo <= d.rate && d.rate <= intervals[0].Hi {
			covered++
		}
		width += intervals[0].Hi - intervals[0].Lo
		widthOfT += intervals[1].Hi - intervals[1].Lo
	}
	return covered / float64(studies), width / widthOfT
}

// pairs draws the differences of two variants whose clusters are independent.
func pairs(random *rand.Rand, a, b design) func() Paired {
	drawA, drawB := a.drawer(random), b.drawer(random)
	return func() Paired {
		p := Paired{Sample: a.empty(), Whole: true, Step: 1 / float64(a.trials)}
		for cluster, size := range a.sizes {
			x, y := drawA(cluster), drawB(cluster)
			p.Add(y-x, float64(size))
			p.Wins += max(math.Ceil(y-x), 0)
			p.Losses += max(math.Ceil(x-y), 0)
			p.Whole = p.Whole && size == 1 && x == math.Round(x) && y == math.Round(y)
		}
		return p
	}
}

func designs() (all []design) {
	layouts := [][]int{alike(5, 20), oneLarge, tapering}
	for _, cases := range pick([]int{5, 10, 24, 200}, []int{5, 6, 7, 10, 15, 24, 50, 200}) {
		layouts = append(layouts, alike(cases, 1))
	}
	for _, sizes := range pick(layouts, append(layouts, alike(20, 5))) {
		for _, trials := range pick([]int{1, 3}, []int{1, 2, 5}) {
			for _, rate := range pick([]float64{0.02, 0.5, 0.9}, []float64{0.02, 0.1, 0.2, 0.3, 0.5, 0.6, 0.95, 0.98}) {
				for _, correlation := range pick([]float64{0.05, 0.5}, []float64{0, 0.05, 0.2, 0.5, 1}) {
					all = append(all, design{sizes, trials, rate, correlation})
				}
			}
		}
	}
	return all
}

// extreme remembers the design with the highest value.
type extreme struct {
	value float64
	design
}

func (e *extreme) note(value float64, d design) {
	if value > e.value {
		*e = extreme{value, d}
	}
}

func TestIntervalsHoldTheTrueRate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var missed, missedByWilson, widest extreme
	var wilson, wilsonCells float64
	for _, d := range designs() {
		covered, width := d.coverage(random, pick(1000, 10_000))
		if d.empty().Single {
			wilson += covered
			wilsonCells++
			missedByWilson.note(1-covered, d)
			continue
		}
		missed.note(1-covered, d)
		if covered < 0.93 {
			t.Errorf("%v: covered in %.4f", d, covered)
		}
		// Where clusters pass or fail whole, t is often of no width, and so no yardstick.
		if d.rate >= 0.4 && d.rate <= 0.6 && d.correlation < 1 {
			widest.note(width, d)
		}
	}
	wilson /= wilsonCells
	t.Logf("%d designs. Worst: %.4f at %v", len(designs()), 1-missed.value, missed.design)
	t.Logf("Wilson: %.4f on average, worst %.4f at %v", wilson, 1-missedByWilson.value, missedByWilson.design)
	t.Logf("Widest in mid-range: %.3f times t at %v", widest.value, widest.design)
	if wilson < 0.94 || widest.value > 1.1 {
		t.Error("Wilson's intervals hold too seldom, or the others are too wide")
	}
}

func TestEqualVariantsSeldomGetAVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	studies := pick(2000, 10_000)
	var worst extreme
	for _, sizes := range [][]int{oneLarge, tapering, alike(5, 20), alike(5, 1), alike(10, 1), alike(50, 1)} {
		for _, trials := range []int{1, 3} {
			// At a rate of a half, these make the clusters' rates vary with an SD of 0, 0.1 and 0.2.
			for _, correlation := range []float64{0, 0.04, 0.16} {
				d := design{sizes, trials, 0.5, correlation}
				draw, verdicts := pairs(random, d, d), 0.0
				for range studies {
					if draw().Compare().P <= Alpha {
						verdicts++
					}
				}
				worst.note(verdicts/float64(studies), d)
			}
		}
	}
	t.Logf("Worst: %.4f at %v", worst.value, worst.design)
	if worst.value > 0.065 || worst.value < 0.03 {
		t.Error("the share of false verdicts is not near 5%")
	}
}

func TestIntervalsHoldTheTrueDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	studies := pick(600, 10_000)
	var missed extreme
	for _, cases := range pick([]int{20, 100}, []int{5, 10, 20, 50, 100, 200}) {
		for _, trials := range []int{1, 3} {
			for _, rate := range pick([]float64{0.1, 0.85, 0.98}, []float64{0.02, 0.1, 0.5, 0.7, 0.85, 0.9, 0.95, 0.98}) {
				before := design{alike(cases, 1), trials, 0.99, 0.5}
				after := design{alike(cases, 1), trials, rate, 0.5}
				draw, misses := pairs(random, before, after), 0.0
				for range studies {
					if c := draw().Compare(); c.Lo > rate-before.rate || c.Hi < rate-before.rate {
						misses++
					}
				}
				missed.note(misses/float64(studies), after)
			}
		}
	}
	t.Logf("Worst: %.4f at a fall from 0.99 to %v", 1-missed.value, missed.design)
	if missed.value > 0.09 {
		t.Error("the intervals hold too seldom")
	}
}

// Each study draws its clusters from those of the pilot, whose difference is thus the true one.
func TestTheCasesNeededGiveTheirPower(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	studies := pick(1000, 10_000)
	for _, pilot := range []struct {
		totals      []float64
		size, tests float64
		test        string
	}{
		{[]float64{1, 1, 0}, 1, 1, McNemar},
		{[]float64{1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, 1, 1, McNemar},
		{[]float64{1, 1, 1, 1, -1, 0, 0, 0, 0, 0}, 1, 3, McNemar},
		{[]float64{1, 1, 1, 1, -1, -1, -1, 0}, 1, 1, McNemar},
		{[]float64{0.5, 0.1, -0.2, 0.4, 0.3, -0.1}, 1, 1, Student},
		{[]float64{0.5, 0.1, -0.2, 0.4, 0.3, -0.1}, 1, 10, Student},
		{[]float64{9, 2, -3, 7, 5}, 20, 1, Student},
	} {
		study := func(clusters int, total func(cluster int) float64) Paired {
			p := Paired{Whole: pilot.test == McNemar, Step: 0.1}
			if p.Whole {
				p.Step = 1
			}
			for cluster := range clusters {
				y := total(cluster)
				p.Add(y, pilot.size)
				p.Units += pilot.size
				p.Wins += max(math.Ceil(y), 0)
				p.Losses += max(math.Ceil(-y), 0)
			}
			return p
		}
		needed := study(len(pilot.totals), func(cluster int) float64 { return pilot.totals[cluster] }).CasesNeeded(pilot.tests)
		found := 0.0
		for range studies {
			drawn := study(int(needed/pilot.size), func(int) float64 { return pilot.totals[random.IntN(len(pilot.totals))] })
			if drawn.Compare().P <= Alpha/pilot.tests {
				found++
			}
		}
		found /= float64(studies)
		t.Logf("%v: %v cases have a power of %.3f", pilot, needed, found)
		if found < 0.77 || found > 0.92 {
			t.Error("that is not 80%")
		}
	}
}

func TestAnEvenFallIsNoWeakerThanASmallerUnevenOne(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for range 5000 {
		trials := 1 + random.IntN(3)
		even := Paired{Sample: Sample{Binary: true}, Step: 1 / float64(trials)}
		if random.IntN(3) == 0 {
			even.Step = 0
		}
		uneven := even
		largest := 1 + random.IntN(30)
		for range 2 + random.IntN(8) {
			size := 1 + random.IntN(largest)
			spared := float64(random.IntN(min(size*trials, 3)+1)) / float64(trials)
			even.Add(-float64(size), float64(size))
			uneven.Add(spared-float64(size), float64(size))
		}
		if a, b := even.Compare(), uneven.Compare(); !(a.P <= b.P*(1+1e-9)) {
			t.Fatalf("%+v has p = %v, and %+v has %v", even, a.P, uneven, b.P)
		}
	}
}
