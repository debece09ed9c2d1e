package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// An audit has a scorer that errs, and people who review one trial of some random cases.
type audit struct {
	sizes            []int
	trials, reviewed int
	// rate is people's. The scorer misses that share of their passes, and passes that of their fails.
	rate, misses, invents float64
}

func (a audit) String() string {
	return fmt.Sprintf("%d clusters, the last of %d cases × %d trials, %d reviewed, rate %v, errors %v and %v", len(a.sizes), a.sizes[len(a.sizes)-1], a.trials, a.reviewed, a.rate, a.misses, a.invents)
}

// draw gives a unit for each case. Clusters differ in how hard they are, and in how often the scorer errs on them.
func (a audit) draw(random *rand.Rand, isReviewed []bool) (units []Unit) {
	vary := func(rate float64) float64 { return rate + min(rate, 1-rate)*(2*random.Float64()-1)*0.8 }
	for cluster, size := range a.sizes {
		rate, misses := vary(a.rate), vary(a.misses)
		for range size {
			u := Unit{Forks: a.trials}
			if size > 1 {
				u.Cluster = fmt.Sprint(cluster)
			}
			for trial := range a.trials {
				verdict, chance := 0.0, a.invents
				if random.Float64() < rate {
					verdict = 1
					chance = 1 - misses
				}
				grade := math.Floor(random.Float64() + chance)
				u.Score += grade / float64(a.trials)
				if trial == 0 && isReviewed[len(units)] {
					u.Reviews = 1
					u.Verdict = verdict
					u.Seen = grade
				}
			}
			units = append(units, u)
		}
	}
	return units
}

func (a audit) sample(random *rand.Rand) (isReviewed []bool) {
	for _, size := range a.sizes {
		isReviewed = append(isReviewed, make([]bool, size)...)
	}
	for _, i := range random.Perm(len(isReviewed))[:a.reviewed] {
		isReviewed[i] = true
	}
	return isReviewed
}

func audits() (all []audit) {
	layouts := pick(
		[]audit{{sizes: alike(200, 1), trials: 1, reviewed: 30}, {sizes: alike(10, 10), trials: 2, reviewed: 50}},
		[]audit{
			{sizes: alike(300, 1), trials: 1, reviewed: 10}, {sizes: alike(300, 1), trials: 1, reviewed: 30}, {sizes: alike(1000, 1), trials: 1, reviewed: 200},
			{sizes: alike(100, 1), trials: 1, reviewed: 90}, {sizes: alike(50, 1), trials: 5, reviewed: 50},
			{sizes: alike(10, 20), trials: 2, reviewed: 50}, {sizes: oneLarge, trials: 1, reviewed: 100}, {sizes: tapering, trials: 1, reviewed: 60},
		})
	for _, a := range layouts {
		for _, a.rate = range pick([]float64{0.6}, []float64{0.5, 0.8, 0.95}) {
			for _, errors := range [][2]float64{{0.03, 0}, {0.25, 0.05}, {0.5, 0.5}} {
				a.misses = errors[0]
				a.invents = errors[1]
				all = append(all, a)
			}
		}
	}
	return all
}

func TestCorrectedFiguresKeepTheirErrorRates(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	studies := pick(600, 4000)
	slack := pick(0.02, 0.0)
	worstMean, worstDiff, mostVerdicts := 1.0, 1.0, 0.0
	for _, a := range audits() {
		// The other variants have a scorer that never errs. One is as good by people, and one is worse.
		equal, worse := a, a
		equal.misses = 0
		equal.invents = 0
		worse.rate -= 0.1
		var meanHeld, diffHeld, verdicts float64
		count := func(tally *float64, happened bool) {
			if happened {
				*tally += 1 / float64(studies)
			}
		}
		for range studies {
			isReviewed := a.sample(random)
			units := a.draw(random, isReviewed)
			against := func(other audit) Comparison {
				differences := other.draw(random, isReviewed)
				for i, u := range differences {
					differences[i] = units[i].Minus(u)
				}
				return CorrectDifference(differences)
			}
			mean, diff := Correct(units), against(worse)
			count(&meanHeld, mean.Lo <= a.rate && a.rate <= mean.Hi)
			count(&diffHeld, diff.Lo <= 0.1 && 0.1 <= diff.Hi)
			count(&verdicts, against(equal).P <= Alpha)
		}
		if meanHeld < 0.93-slack || diffHeld < 0.93-slack || verdicts > 0.06+slack {
			t.Errorf("%v: intervals hold the rate in %.3f and the difference in %.3f, and equals get a verdict in %.3f", a, meanHeld, diffHeld, verdicts)
		}
		worstMean = min(worstMean, meanHeld)
		worstDiff = min(worstDiff, diffHeld)
		mostVerdicts = max(mostVerdicts, verdicts)
	}
	t.Logf("at worst, intervals hold the rate in %.3f and the difference in %.3f, and equals get a verdict in %.3f", worstMean, worstDiff, mostVerdicts)
}

func TestCorrectionOfPassesAndFailsWeighsEachByItsShare(t *testing.T) {
	var units []Unit
	add := func(n int, u Unit) {
		for range n {
			units = append(units, u)
		}
	}
	// People pass 9 of 10 that the scorer passed, which are 60% of all, and 3 of 10 that it failed.
	add(9, Unit{Forks: 1, Score: 1, Reviews: 1, Seen: 1, Verdict: 1})
	add(1, Unit{Forks: 1, Score: 1, Reviews: 1, Seen: 1})
	add(50, Unit{Forks: 1, Score: 1})
	add(3, Unit{Forks: 1, Reviews: 1, Verdict: 1})
	add(7, Unit{Forks: 1, Reviews: 1})
	add(30, Unit{Forks: 1})
	if got, want := Correct(units).Mean, 0.6*0.9+0.4*0.3; math.Abs(got-want) > 1e-12 {
		t.Errorf("the mean is %v, want %v", got, want)
	}
	// With every fork reviewed, the scorer adds nothing.
	if got := Correct(units[:10]); got.Interval != Wilson(0.9, 10) {
		t.Errorf("nine of ten give %+v", got)
	}
	for i := range units {
		units[i].Cluster = "one"
	}
	if got := Correct(units); !math.IsNaN(got.Lo) || !math.IsNaN(got.SE) {
		t.Errorf("one cluster gives %+v", got)
	}
}

func TestAgreementAndDrawsMatchTheTextbook(t *testing.T) {
	c := Confusion{TruePass: 20, FalsePass: 5, FalseFail: 10, TrueFail: 15}
	// Fisher's lady picks all four cups of eight in one of 70 ways.
	got := fmt.Sprintf("%.4f %.4f %.4f %.4f %v", c.Agreement(), c.Kappa(), DrawTest(4, 4, 4, 8), DrawTest(2, 4, 4, 8), Confusion{TruePass: 3}.Kappa())
	if want := "0.7000 0.4000 0.0286 1.0000 NaN"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
