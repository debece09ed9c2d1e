package analysis

import (
	"fmt"
	"testing"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

func TestOneTrialHasADistanceButNoNoise(t *testing.T) {
	db := study{variants: two, cases: 2, trials: 1, fork: func(v, _, _ int) *rundata.Fork {
		f := saying(scored(1), "Hello", []string{"the red door", "The blue door!"}[v])
		for _, name := range [][]string{{"find", "open"}, {"find", "knock", "open"}}[v] {
			f.Steps[1].Actions = append(f.Steps[1].Actions, rundata.Action{Name: name})
		}
		return f
	}}.open(t)
	want(t, db, "FROM divergence",
		row{"facet": "events", "distance": 0.5, "first_step": 2, "noise": nil, "excess": nil, "p": nil, "trials_needed": 4},
		row{"facet": "text", "distance": 0.25}, row{"facet": "actions", "distance": 1.0 / 3}, row{"facet": "state", "distance": 2.0 / 3})
	want(t, db, "FROM overlap", row{"kind": "said", "jaccard": 1.0 / 3, "score_gap": nil, "compared": 2})
}

func TestSharedAnswersDoNotHideNoise(t *testing.T) {
	db := study{variants: two, cases: 5, trials: 3, fork: func(_, _, trial int) *rundata.Fork { return saying(scored(1), fmt.Sprint(trial/3)) }}.open(t)
	want(t, db, "FROM divergence WHERE facet IN ('text', 'actions')",
		row{"first_step": nil, "distance": 2.0 / 3, "noise": 2.0 / 3, "excess": 0, "p": 1, "trials_needed": nil}, row{"distance": nil, "p": nil})
	want(t, db, "FROM first_steps WHERE a = 'a'", row{"b": "a", "first_step": 1, "share": 0.5}, row{"b": "a", "first_step": nil}, row{"b": "b", "first_step": nil, "pairs": 15})
	want(t, db, "FROM agreement", row{"agreement": 1.0 / 3, "cases": 5}, row{"agreement": 1.0 / 3})
}

func TestManyTrialsOfOneCase(t *testing.T) {
	db := study{variants: two, cases: 1, trials: 101, fork: func(v, _, _ int) *rundata.Fork { return saying(scored(1), fmt.Sprint(v)) }}.open(t)
	want(t, db, "FROM divergence WHERE facet = 'text'", row{"distance": 1, "noise": 0, "p": 0.001})
}

func TestTwoEmptyRepliesAreNotAgreement(t *testing.T) {
	db := study{variants: two, cases: 2, trials: 2, fork: func(_, _, _ int) *rundata.Fork { return saying(scored(0), "Hello", "") }}.open(t)
	want(t, db, "SELECT count(distance) AS known FROM divergence", row{"known": 0})
	want(t, db, "FROM first_steps WHERE a <> b", row{"undecided": true, "pairs": 4})
	want(t, db, "SELECT DISTINCT undecided FROM partings", row{"undecided": true})
	want(t, db, "FROM agreement WHERE variant = 'a'", row{"agreement": nil, "empty": 4})
}

func TestOnlyStepsThatBothFinishedForksTookAreCompared(t *testing.T) {
	db := study{variants: two, cases: 2, trials: 1, fork: func(v, c, _ int) *rundata.Fork {
		f := saying(scored(1), "first", "second", "third")
		switch {
		case v == 1 && c == 0:
			f.Steps = []rundata.Step{{Step: 2, Label: runs.Diverged}, f.Steps[2]}
		case v == 1:
			f = saying(&rundata.Fork{Status: runs.Error}, "other")
		}
		return f
	}}.open(t)
	want(t, db, "FROM divergence WHERE facet = 'text'", row{"distance": 0, "cases": 1, "first_step": nil})
	want(t, db, "FROM partings", row{"case_id": "0", "first_step": nil, "undecided": false})
}

func TestOverlapOfTwoEmptySetsIsUndefined(t *testing.T) {
	db := study{variants: []string{"a", "b", "c", "d"}, cases: 1, trials: 1, fork: func(v, _, _ int) *rundata.Fork {
		f := scored(1)
		if v < 2 {
			f.State = []minds.Row{{Kind: "belief", Key: fmt.Sprint(v), Text: []string{"It  rains", " it rains"}[v], Score: new(0.5 + 0.2*float64(v))}}
		}
		return f
	}}.open(t)
	want(t, db, "FROM overlap WHERE a || b IN ('ab', 'ac', 'cd')", row{"jaccard": 1, "score_gap": 0.2}, row{"jaccard": 0, "score_gap": nil}, row{"jaccard": nil})
}
