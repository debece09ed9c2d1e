package stopping

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// failed is the score of a fork that ends in an error.
const failed = -1

type design struct {
	variants, cases, trials int
	margin                  float64
	cluster                 func(row int) string
}

func (d design) scenario(seed int64) *scenarios.Scenario {
	s := &scenarios.Scenario{Trials: max(d.trials, 1), Seed: seed, Expect: []scenarios.Expectation{{Kind: "contains", Text: "x"}}}
	for v := range max(d.variants, 2) {
		s.Variants = append(s.Variants, scenarios.Variant{Name: strconv.Itoa(v)})
	}
	for row := range d.cases {
		c := scenarios.Case{ID: strconv.Itoa(row)}
		if d.cluster != nil {
			c.Cluster = d.cluster(row)
		}
		s.Cases = append(s.Cases, c)
	}
	s.Cases = Shuffled(s.Cases, seed)
	return s
}

// study applies the rule to the scores of each variant and row, and returns where it ended.
func (d design) study(t *testing.T, s *scenarios.Scenario, score func(variant, row int) float64) []runs.Standing {
	study, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	sequence, err := study.Begin(d.margin)
	if err != nil {
		t.Fatal(err)
	}
	begun := make([]int, len(s.Variants))
	for {
		for v, standing := range sequence.Variants {
			for ; begun[v] < standing.Released; begun[v]++ {
				c := s.Cases[begun[v]/s.Trials]
				row, _ := strconv.Atoi(c.ID)
				fork := &rundata.Fork{ForkID: rundata.ForkID{Phase: rundata.Main, Variant: standing.Variant, Case: c.ID, Trial: begun[v]%s.Trials + 1}, Status: runs.Error}
				if value := score(v, row); value != failed {
					fork.Status = runs.Done
					fork.Score = &value
				}
				study.See(fork)
			}
		}
		if !study.HasEnded(sequence) {
			t.Fatal("a round did not end")
		}
		sequence = study.Judged(*sequence)
		next := study.Next(*sequence)
		if next == nil {
			return sequence.Variants[1:]
		}
		sequence = next
	}
}

func passes(random *rand.Rand, chance float64) float64 {
	if random.Float64() < chance {
		return 1
	}
	return 0
}

func hasVerdict(standings []runs.Standing, verdicts ...string) bool {
	return slices.ContainsFunc(standings, func(s runs.Standing) bool { return slices.Contains(verdicts, s.Verdict) })
}

func TestWrongVerdictsAreRare(t *testing.T) {
	t.Parallel()
	gap := []string{"better", "worse"}
	for name, c := range map[string]struct {
		design
		studies int
		wrong   []string
		// score is given a draw from 0 to 1 that is fixed for each variant and cluster.
		score func(random *rand.Rand, variant, row int, luck float64) float64
	}{
		"equal variants": {design{cases: 400}, 2000, gap, func(r *rand.Rand, _, _ int, _ float64) float64 { return passes(r, 0.5) }},
		"a gap at the margin": {design{cases: 400, margin: 0.15}, 2000, []string{"equivalent"},
			func(r *rand.Rand, v, _ int, _ float64) float64 { return passes(r, 0.8+0.15*float64(v)) }},
		"five equal variants": {design{cases: 200, variants: 5}, 200, gap, func(r *rand.Rand, _, _ int, _ float64) float64 { return passes(r, 0.5) }},
		"trials that repeat their case": {design{cases: 60, trials: 5, cluster: strconv.Itoa}, 200, gap,
			func(_ *rand.Rand, _, _ int, luck float64) float64 { return float64(int(2 * luck)) }},
		"clusters of unequal size": {design{cases: 300, cluster: func(row int) string { return strconv.Itoa(row * row / 2000) }}, 200, gap,
			func(r *rand.Rand, _, _ int, luck float64) float64 { return passes(r, luck) }},
		"trials of one case": {design{cases: 1, trials: 300}, 200, gap, func(r *rand.Rand, _, _ int, _ float64) float64 { return passes(r, 0.5) }},
		"a variant that fails where it would score 0": {design{cases: 200}, 200, gap, func(r *rand.Rand, v, _ int, _ float64) float64 {
			if score := passes(r, 0.5); score == 1 || v == 0 {
				return score
			}
			return failed
		}},
	} {
		wrong := 0
		s := c.scenario(1)
		for seed := range c.studies {
			random := rand.New(rand.NewPCG(uint64(seed), 21))
			lucks := map[string]float64{}
			standings := c.study(t, s, func(variant, row int) float64 {
				if c.cluster == nil {
					return c.score(random, variant, row, 0)
				}
				key := fmt.Sprint(variant, "/", c.cluster(row))
				if lucks[key] == 0 {
					lucks[key] = random.Float64()
				}
				return c.score(random, variant, row, lucks[key])
			})
			if hasVerdict(standings, c.wrong...) {
				wrong++
			}
		}
		t.Logf("%s: %v in %d of %d studies", name, c.wrong, wrong, c.studies)
		if wrong*20 > c.studies {
			t.Errorf("%s: more than 5%% of the verdicts are wrong", name)
		}
	}
}

func TestEqualVariantsAreEquivalentOnlyWithAMargin(t *testing.T) {
	same := func(_, row int) float64 { return float64(row % 2) }
	d := design{cases: 400}
	if got := d.study(t, d.scenario(1), same)[0]; got.Verdict != "" || got.Released != 400 || got.Last != "" || *got.Lo >= 0 || *got.Hi <= 0 {
		t.Errorf("without a margin: %+v", got)
	}
	d.margin = 0.1
	if got := d.study(t, d.scenario(1), same)[0]; got.Verdict != "equivalent" || got.Released > 120 {
		t.Errorf("with one: %+v", got)
	}
}

// Most clusters favour the baseline, and most cases the other variant.
func TestTheVerdictHasTheSignOfTheDifferenceOverCases(t *testing.T) {
	d := design{cases: 3600, cluster: func(row int) string { return strconv.Itoa(max(row/10, row-2700)) }}
	got := d.study(t, d.scenario(1), func(variant, row int) float64 { return float64(variant ^ row/3000) })[0]
	if truth := 2.0 / 3; got.Verdict != "better" || *got.Lo > truth || *got.Hi < truth {
		t.Errorf("%s, from %v to %v", got.Verdict, *got.Lo, *got.Hi)
	}
}

func TestLargeGapsOnGSM8KAreDecidedEarly(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(filepath.Join(testenv.Data(t, "gsm8k"), "solutions.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for _, pair := range [][]string{{"6b_finetuning", "175b_verification"}, {"175b_finetuning", "175b_verification"}} {
		labels := gjson.GetManyBytes(data, "..#."+pair[0]+".is_correct", "..#."+pair[1]+".is_correct")
		scores := [][]gjson.Result{labels[0].Array(), labels[1].Array()}
		d := design{cases: len(scores[0])}
		var taken []int
		for seed := range int64(200) {
			got := d.study(t, d.scenario(seed), func(variant, row int) float64 { return scores[variant][row].Float() })[0]
			if got.Verdict != "better" {
				t.Errorf("%v, seed %d: %q", pair, seed, got.Verdict)
			}
			taken = append(taken, got.Released)
		}
		slices.Sort(taken)
		median := taken[len(taken)/2]
		t.Logf("%v: a median of %d of %d cases", pair, median, d.cases)
		if median*100 > 15*d.cases {
			t.Errorf("%v took more than 15%% of the cases", pair)
		}
	}
}
