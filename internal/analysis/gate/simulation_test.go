package gate

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/runs"
)

var studies = flag.Int("studies", 0, "measure the false alarms of every design with this many studies")

// equalSides is a design in which both sides draw from the same chances.
type equalSides struct {
	shape
	graded bool
}

// study writes a joined run. Cases differ in how hard they are, and each side has luck of its own in each cluster.
func (e equalSides) study(t *testing.T, number int) *runs.Run {
	random := rand.New(rand.NewPCG(uint64(number), uint64(e.variants*e.cases)))
	uniform := func(n int, from, to float64) (values []float64) {
		for range n {
			values = append(values, from+(to-from)*random.Float64())
		}
		return values
	}
	chances := uniform(e.cases, 0.3, 0.8)
	luck := uniform(2*e.clusters, -0.2, 0.2)
	joined := e.shape
	joined.variants *= 2
	return joined.write(t, "contrast", fmt.Sprint(number), func(variant, c, _ int) (float64, bool) {
		chance := chances[c]
		if e.clusters > 0 {
			chance += luck[variant/e.variants*e.clusters+c%e.clusters]
		}
		draw := random.Float64()
		switch {
		case e.graded:
			return (chance + draw) / 2, chance+draw > 1
		case draw < chance:
			return 1, true
		}
		return 0, false
	})
}

// falseAlarms counts the studies in which anything is called worse.
func (e equalSides) falseAlarms(t *testing.T, first, count int) int {
	var all []*runs.Run
	for i := range count {
		all = append(all, e.study(t, first+i))
	}
	db, err := analysis.Open(t.Context(), all...)
	check(t, err)
	defer db.Close()
	rows, err := analysis.Select[struct{ Tested, Alarms int }](t.Context(), db,
		"SELECT count(DISTINCT run) FILTER (p < 1) AS tested, count(DISTINCT run) FILTER (verdict = 'worse') AS alarms FROM ("+comparisonQuery+")", "", FewestForAVerdict)
	check(t, err)
	if rows[0].Tested < count/4 {
		t.Fatalf("only %d of %d studies were tested", rows[0].Tested, count)
	}
	return rows[0].Alarms
}

// So many metrics would raise far more if each had a correction of its own.
func TestEqualSidesSeldomRaiseAnAlarm(t *testing.T) {
	design := equalSides{shape{variants: 2, cases: 12, trials: 1, metrics: 12}, true}
	if alarms := design.falseAlarms(t, 0, 40); alarms > 4 {
		t.Errorf("%d false alarms in 40 studies", alarms)
	}
}

func TestMeasureFalseAlarms(t *testing.T) {
	const atOnce = 100
	if *studies == 0 {
		t.Skip("this takes minutes; give -studies")
	}
	for _, design := range []equalSides{
		{shape{variants: 2, cases: 6, trials: 2, metrics: 2}, false},
		{shape{variants: 40, cases: 6, trials: 1, metrics: 5}, false},
		{shape{variants: 4, cases: 20, trials: 1, metrics: 3}, true},
		{shape{variants: 2, cases: 50, trials: 1, metrics: 2, clusters: 5}, false},
	} {
		t.Run(fmt.Sprintf("%+v", design), func(t *testing.T) {
			alarms := 0
			for first := 0; first < *studies; first += atOnce {
				alarms += design.falseAlarms(t, first, min(atOnce, *studies-first))
			}
			t.Logf("%d false alarms in %d studies", alarms, *studies)
			if float64(alarms) > 0.075*float64(*studies) {
				t.Error("that is well over 5%")
			}
		})
	}
}
