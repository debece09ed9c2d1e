package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestIntervalsAndTestsAgreeWithSciPyAndStatsmodels(t *testing.T) {
	python := testenv.Python(t, "scipy", "statsmodels")
	random := rand.New(rand.NewPCG(3, 0))
	// The means stay in the middle of the range, where every interval is a textbook's.
	draw := func(v, c int) float64 { return bit(random.Float64() < 0.36+0.07*float64(v)+0.05*float64(c%4)) }
	once := func(v, c, _ int) *rundata.Fork { return scored(draw(v, c)) }
	questions := func(v, c, _ int) *rundata.Fork {
		return scored([]float64{draw(v, c), draw(v, c), draw(v, c)}[:1+c%3]...)
	}
	const byCase = "SELECT variant, case_id AS unit, coalesce(cluster, case_id) AS cluster, score FROM forks JOIN cases USING (case_id)"
	designs := []struct {
		study
		units string
	}{
		{study{cases: 60, trials: 1, fork: once}, byCase},
		{study{cases: 30, trials: 4, fork: questions}, byCase},
		{study{cases: 60, trials: 2, fork: once, cluster: func(c int) string { return fmt.Sprint(c * c % 23) }}, byCase},
		{study{cases: 30, trials: 2, fork: questions, scoreBy: "expectation"}, "SELECT variant, seq AS unit, case_id AS cluster, score FROM expectations"},
	}
	var input bytes.Buffer
	var ours, theirs [][]map[string]float64
	for _, design := range designs {
		design.variants = []string{"a", "b", "c"}
		db := design.open(t)
		units, err := Select[row](t.Context(), db, design.units)
		check(t, err)
		check(t, json.NewEncoder(&input).Encode(units))
		scores, err := Select[map[string]float64](t.Context(), db, "SELECT mean AS value, se, df, lo, hi FROM scores")
		check(t, err)
		pairs, err := Select[map[string]float64](t.Context(), db, "SELECT diff AS value, se, df, lo, hi, p, p_holm FROM comparisons")
		check(t, err)
		ours = append(ours, append(scores, pairs...))
	}
	reference := exec.Command(python, "testdata/reference.py")
	reference.Stdin, reference.Stderr = &input, os.Stderr
	output, err := reference.Output()
	check(t, err)
	check(t, json.Unmarshal(output, &theirs))
	for d, rows := range ours {
		for i, figures := range rows {
			for name, value := range figures {
				if !(math.Abs(value-theirs[d][i][name]) < 1e-9) {
					t.Errorf("design %d, row %d: %s is %v, and the reference has %v", d+1, i+1, name, value, theirs[d][i][name])
				}
			}
		}
	}
}
