package gate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// shape is a design. Each metric has one expectation.
type shape struct{ variants, cases, trials, metrics, clusters int }

// grader gives an expectation's score, and whether it passed.
type grader func(variant, c, metric int) (float64, bool)

func passIf(holds func(variant, c, metric int) bool) grader {
	return func(variant, c, metric int) (float64, bool) {
		if holds(variant, c, metric) {
			return 1, true
		}
		return 0, false
	}
}

var allPass = passIf(func(_, _, _ int) bool { return true })

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s shape) write(t *testing.T, command, name string, grade grader) *runs.Run {
	m := runs.Manifest{Command: command, Name: name, Plan: runs.Plan{Trials: s.trials, ScoreBy: "case"}}
	for v := range s.variants {
		m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: fmt.Sprint("v", v)})
	}
	for metric := range s.metrics {
		m.Plan.Metrics = append(m.Plan.Metrics, fmt.Sprint("m", metric))
	}
	cases := make([]rundata.Case, s.cases)
	for c := range cases {
		cases[c] = rundata.Case{ID: fmt.Sprint(c), Row: []byte("{}")}
		if s.clusters > 0 {
			cases[c].Cluster = fmt.Sprint(c % s.clusters)
		}
	}
	w, err := rundata.Create(runs.Store{Dir: t.TempDir()}, m, cases, nil)
	check(t, err)
	for i := range s.variants * s.cases * s.trials {
		v := i % s.variants
		c := i / s.variants % s.cases
		id := rundata.ForkID{Phase: rundata.Main, Variant: m.Plan.Variants[v].Name, Case: cases[c].ID, Trial: 1 + i/s.variants/s.cases}
		fork := &rundata.Fork{ForkID: id, Status: runs.Done}
		for metric, name := range m.Plan.Metrics {
			score, passed := grade(v, c, metric)
			fork.Expectations = append(fork.Expectations, rundata.Expectation{Kind: "word", Name: name, Score: score, Passed: passed})
		}
		fork.Score, fork.Passed = rundata.Score(fork.Expectations)
		check(t, w.AppendFork(fork))
	}
	run, err := w.Finish("", func(*runs.Manifest) {})
	check(t, err)
	return run
}

func (s shape) run(t *testing.T, grade grader) (*runs.Run, *rundata.Log) {
	run := s.write(t, "run", "study", grade)
	journal, err := rundata.OpenJournal(run)
	check(t, err)
	t.Cleanup(journal.Close)
	return run, journal
}

// worse lists the comparisons with that verdict.
func (s shape) worse(t *testing.T, before, after grader) []Comparison {
	earlier, log := s.run(t, before)
	run, journal := s.run(t, after)
	c, err := Compare(t.Context(), run, journal, Baseline{Log: log, Run: earlier}, func(*analysis.DB) error { return nil })
	check(t, err)
	return slices.DeleteFunc(c.All(), func(row Comparison) bool { return row.Verdict != Worse })
}

func TestACollapseIsWorseInEveryDesign(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, s := range []shape{{2, 6, 1, 1, 0}, {40, 6, 1, 5, 0}, {10, 8, 3, 2, 2}, {1, 200, 1, 1, 5}, {3, 6, 1, 1, 1}, {4, 1, 6, 2, 0}} {
		// One metric of one variant collapses, and all else is noise that costs the tests their power.
		noise := func(collapsed bool) grader {
			return passIf(func(variant, _, metric int) bool {
				if variant == 0 && metric == 0 {
					return !collapsed
				}
				return random.IntN(2) == 0
			})
		}
		found := s.worse(t, noise(false), noise(true))
		if !slices.ContainsFunc(found, func(row Comparison) bool { return row.B == "v0" && row.Metric == "m0" && row.Collapsed }) {
			t.Errorf("%+v: only these are worse: %+v", s, found)
		}
	}
}

func TestPassesCountWhereScoresStay(t *testing.T) {
	// The forks fail on the other metric either way.
	scorer := func(passes bool) grader {
		return func(_, c, metric int) (float64, bool) { return 0.8, metric == 0 && (passes || c > 7) }
	}
	found := shape{1, 12, 1, 2, 0}.worse(t, scorer(true), scorer(false))
	if len(found) != 1 || found[0].Metric != "m0" || !found[0].Passes || found[0].Losses != 8 {
		t.Errorf("%+v", found)
	}
}

func TestACollapseOfPassesIsNotTakenForTheFallInTheScore(t *testing.T) {
	found := shape{1, 6, 1, 3, 1}.worse(t, allPass, passIf(func(_, _, metric int) bool { return metric > 0 }))
	if !slices.ContainsFunc(found, func(row Comparison) bool { return row.Metric == "score" && row.Passes && row.Collapsed }) {
		t.Errorf("%+v", found)
	}
}

func TestPoolingFindsWhatNoVariantShows(t *testing.T) {
	found := shape{10, 10, 1, 1, 0}.worse(t, allPass, passIf(func(variant, c, _ int) bool { return (variant+c)%10 > 1 }))
	if len(found) == 0 || slices.ContainsFunc(found, func(row Comparison) bool { return !row.Pooled }) {
		t.Errorf("%+v", found)
	}
}

func TestUnchangedVariantsCostNoPower(t *testing.T) {
	found := shape{40, 10, 1, 1, 0}.worse(t, allPass, passIf(func(variant, c, _ int) bool { return variant != 7 || c > 5 }))
	if !slices.ContainsFunc(found, func(row Comparison) bool { return row.B == "v7" && *row.PHolm == *row.P }) {
		t.Errorf("%+v", found)
	}
}
