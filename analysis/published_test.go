package analysis_test

import (
	"fmt"
	"testing"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/results"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

func TestTauBenchGivesItsPublishedPassK(t *testing.T) {
	run, err := results.Import(runs.Store{Dir: t.TempDir()}, []string{testenv.Data(t, "tau-bench/gpt-4o-airline.json")}, "", "")
	if err != nil {
		t.Fatal(err)
	}
	db, err := analysis.Open(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows, err := analysis.Select[struct{ Chance float64 }](t.Context(), db, "SELECT pass_all AS chance FROM pass_k")
	if got := fmt.Sprintf("%.3f", rows); err != nil || got != "[{0.420} {0.273} {0.220} {0.200}]" {
		t.Errorf("pass^k is %s (%v)", got, err)
	}
}
