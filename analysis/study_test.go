package analysis

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

// study describes a run for a test. Cases are named by their position, from 0.
type study struct {
	variants      []string
	cases, trials int
	cluster       func(c int) string
	scoreBy       string
	command       string
	metrics       []string
	// fork returns nil for one that never started.
	fork func(variant, c, trial int) *rundata.Fork
}

func (s study) run(t testing.TB) *runs.Run {
	t.Helper()
	m := runs.Manifest{Command: cmp.Or(s.command, "run"), Name: "study", Plan: runs.Plan{Trials: s.trials, ScoreBy: s.scoreBy, Metrics: s.metrics}}
	for _, name := range s.variants {
		m.Plan.Variants = append(m.Plan.Variants, runs.Variant{Name: name})
	}
	cases := make([]rundata.Case, s.cases)
	for c := range cases {
		if cases[c] = (rundata.Case{ID: fmt.Sprint(c), Row: fmt.Appendf(nil, `{"parity":"%d"}`, c%2)}); s.cluster != nil {
			cases[c].Cluster = s.cluster(c)
		}
	}
	w, err := rundata.Create(runs.Store{Dir: t.TempDir()}, m, cases, nil)
	check(t, err)
	for c := range cases {
		for trial := 1; trial <= s.trials; trial++ {
			for v, name := range s.variants {
				if f := s.fork(v, c, trial); f != nil {
					f.ForkID = rundata.ForkID{Phase: rundata.Main, Variant: name, Case: cases[c].ID, Trial: trial}
					check(t, w.AppendFork(f))
				}
			}
		}
	}
	run, err := w.Finish("stopped", func(*runs.Manifest) {})
	check(t, err)
	return run
}

func (s study) open(t testing.TB) *DB {
	t.Helper()
	db, err := Open(t.Context(), s.run(t))
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scored is a finished fork with one expectation for each score.
func scored(scores ...float64) *rundata.Fork {
	f := &rundata.Fork{Status: runs.Done, Score: new(0.0), Passed: new(true)}
	for _, score := range scores {
		f.Expectations = append(f.Expectations, rundata.Expectation{Kind: "equals", Score: score, Passed: score == 1})
		*f.Score, *f.Passed = *f.Score+score/float64(len(scores)), *f.Passed && score == 1
	}
	return f
}

func bit(ok bool) float64 {
	if ok {
		return 1
	}
	return 0
}

// saying adds a step for each reply, with one event and one row of state.
func saying(f *rundata.Fork, replies ...string) *rundata.Fork {
	for i, reply := range replies {
		step := rundata.Step{Step: i + 1, Kind: "say", Reply: reply, Outcome: "ok", Digest: canon.Digest(reply), Events: []rundata.Event{{Digest: canon.Digest(reply)}}}
		if reply == "" {
			step.Outcome = "empty"
		} else {
			f.State = append(f.State, minds.Row{Kind: "said", Key: reply, Text: reply})
		}
		f.Steps = append(f.Steps, step)
	}
	return f
}

type row = map[string]any

// want asserts that a query gives exactly these rows, with numbers to three decimals.
func want(t *testing.T, db *DB, query string, rows ...row) {
	t.Helper()
	got, err := Select[row](t.Context(), db, query)
	check(t, err)
	if len(got) != len(rows) {
		t.Fatalf("%s: got %v, want %v", query, got, rows)
	}
	for i, wanted := range rows {
		for column, value := range wanted {
			if whole, ok := value.(int); ok {
				value = float64(whole)
			}
			cell, exists := got[i][column]
			x, isNumber := cell.(float64)
			y, wantsNumber := value.(float64)
			if !exists || cell != value && (!isNumber || !wantsNumber || math.Abs(x-y) > 0.00051) {
				t.Errorf("%s: row %d has %s = %v, want %v", query, i+1, column, cell, value)
			}
		}
	}
}
