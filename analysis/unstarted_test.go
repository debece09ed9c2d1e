package analysis

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/analysis/glance"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// patchy is a plan of over 10,000 forks of which few began. Odd cases lack the metric `named`.
func patchy(seed uint64, cases, trials int, neverStarted func() *rundata.Fork) study {
	random := rand.New(rand.NewPCG(seed, 0))
	return study{variants: []string{"a", "b", "idle"}, cases: cases, trials: trials, metrics: []string{"named"}, fork: func(v, c, _ int) *rundata.Fork {
		switch draw := random.Float64(); {
		case v == 2 || c%7 > 3 || draw > 0.1:
			return neverStarted()
		case draw < 0.01:
			return &rundata.Fork{Status: runs.Error, Failure: "timeout", Error: "late"}
		}
		f := saying(scored(float64(random.IntN(2))), fmt.Sprint(random.IntN(2)))
		if c%2 == 0 {
			f.Expectations[0].Name = "named"
		}
		return f
	}}
}

func hasStretches(run *runs.Run) bool {
	_, err := os.Stat(filepath.Join(run.Dir, "unstarted.arrow"))
	return err == nil
}

func absent() *rundata.Fork { return nil }

const everyFork = "SELECT count(*) AS forks, sum(hash(variant, case_id, trial, status, failure, error, score, passed, digest, duration_ms))::VARCHAR AS sum FROM forks"

func rowsOf(t *testing.T, run *runs.Run, all ...string) (found [][]row) {
	t.Helper()
	db, err := Open(t.Context(), run)
	check(t, err)
	defer db.Close()
	for _, query := range all {
		rows, err := Select[row](t.Context(), db, query)
		check(t, err)
		for _, r := range rows {
			delete(r, "run")
			for column, cell := range r {
				if number, ok := cell.(float64); ok {
					r[column] = fmt.Sprintf("%.9f", number)
				}
			}
		}
		found = append(found, rows)
	}
	return found
}

func selectTallies(t *testing.T, run *runs.Run) []*glance.Tally {
	t.Helper()
	db, err := Open(t.Context(), run)
	check(t, err)
	defer db.Close()
	tallies, err := Select[*glance.Tally](t.Context(), db,
		"SELECT variant, count(*) AS planned, count(passed) AS scored, count(*) FILTER (passed) AS passed FROM forks GROUP BY ALL ORDER BY variant")
	check(t, err)
	return tallies
}

func TestStretchesCountAsARowForEachForkWould(t *testing.T) {
	byParity := queries.ScoresByColumn("parity")
	all := []string{everyFork, "FROM scores", "FROM pass_rates", "FROM pass_k WHERE k < 4", "FROM comparisons", queries.Failures, byParity}
	for seed, shape := range [][2]int{{4000, 1}, {61, 67}} {
		brief := patchy(uint64(seed), shape[0], shape[1], absent).run(t)
		listed := patchy(uint64(seed), shape[0], shape[1], func() *rundata.Fork { return &rundata.Fork{Status: runs.Stopped, Error: "stopped"} }).run(t)
		if !hasStretches(brief) || hasStretches(listed) || brief.Totals.Stopped != listed.Totals.Stopped || brief.Status != runs.Stopped {
			t.Fatalf("%v: the totals are %+v with stretches, and %+v without", shape, brief.Totals, listed.Totals)
		}
		got, wanted := rowsOf(t, brief, all...), rowsOf(t, listed, all...)
		for i, query := range all {
			if !reflect.DeepEqual(got[i], wanted[i]) {
				t.Errorf("%v: %s\ngives %v\nwant  %v", shape, query, got[i], wanted[i])
			}
		}
		wantedTallies := selectTallies(t, listed)
		for _, run := range []*runs.Run{brief, listed} {
			tallies, err := glance.Tallies(run)
			check(t, err)
			if len(tallies) == 0 || !reflect.DeepEqual(tallies, wantedTallies) {
				t.Errorf("%v: the gate's tallies are not those of `forks`", shape)
			}
		}
		// `scores` counts without the part that has a row for each unfinished fork and metric.
		counts := rowsOf(t, brief, "SELECT variant, metric, errored FROM scores ORDER BY ALL",
			"SELECT variant, metric, count(*) AS errored FROM unfinished_metrics GROUP BY ALL ORDER BY ALL")
		if !reflect.DeepEqual(counts[0], counts[1]) {
			t.Errorf("%v: the unfinished forks are %v, want %v", shape, counts[0], counts[1])
		}
	}
}

func TestStretchesAreRebuiltAndGoWhenTheRunIsFinished(t *testing.T) {
	run := patchy(3, 3700, 1, absent).run(t)
	before := rowsOf(t, run, everyFork)

	check(t, os.Remove(filepath.Join(run.Dir, "unstarted.arrow")))
	db, err := Open(t.Context(), run)
	check(t, err)
	defer db.Close()
	for _, query := range []string{everyFork, "FROM scores"} {
		if _, err := Select[row](t.Context(), db, query); err == nil || !strings.Contains(err.Error(), "unstarted.arrow is missing or damaged") {
			t.Errorf("%s without the file: %v", query, err)
		}
	}
	_, err = rundata.Repair(run)
	check(t, err)
	if after := rowsOf(t, run, everyFork); !reflect.DeepEqual(after, before) {
		t.Errorf("rebuilt, the forks are %v, want %v", after, before)
	}

	w, log, err := rundata.Reopen(run, nil, func(*rundata.Fork) bool { return true })
	check(t, err)
	defer log.Close()
	for c := range 3700 {
		f := scored(1)
		f.ForkID = rundata.ForkID{Phase: rundata.Main, Variant: "idle", Case: fmt.Sprint(c), Trial: 1}
		check(t, w.AppendFork(f))
	}
	resumed, err := w.Finish("stopped", func(*runs.Manifest) {})
	check(t, err)
	if got := rowsOf(t, resumed, everyFork); hasStretches(resumed) || got[0][0]["forks"] != before[0][0]["forks"] {
		t.Errorf("resumed, the forks are %v, and it has stretches: %t", got, hasStretches(resumed))
	}
}
