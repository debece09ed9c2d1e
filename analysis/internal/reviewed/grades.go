package reviewed

import (
	"cmp"
	"slices"

	"github.com/forklab/forklab/internal/runs/reviews"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// overall is the metric that every run has.
const overall = "score"

// A grade is what the scorer made of one finished fork by one metric.
type grade struct {
	reviews.ID
	score  float64
	passed bool
	// isGraded is false of a fork without expectations, which people can pass all the same.
	isGraded bool
}

// scan calls visit with each row of a table, and the columns that it names.
func scan(results *rundata.Results, name, columns string, visit func(c []rundata.Vector, row int)) error {
	table, err := results.Table(name)
	if err != nil {
		return err
	}
	return table.Scan(columns, visit)
}

func idOf(c []rundata.Vector, row int) reviews.ID {
	return reviews.ID{Variant: c[0].Text(row), Case: c[1].Text(row), Trial: int(c[2].Int(row))}
}

// gradesOf gives the grades by each metric. They are sorted, so that sums do not depend on which fork ended first.
func gradesOf(run *runs.Run, results *rundata.Results) (map[string][]grade, error) {
	var finished []grade
	err := scan(results, "forks", "variant case_id trial status score passed", func(c []rundata.Vector, row int) {
		status, score, passed := c[3], c[4], c[5]
		if status.Text(row) != runs.Done {
			return
		}
		g := grade{ID: idOf(c, row), isGraded: !passed.IsNull(row)}
		g.passed = g.isGraded && passed.Bool(row)
		g.score = bit(g.passed)
		if !score.IsNull(row) {
			g.score = score.Float(row)
		}
		finished = append(finished, g)
	})
	slices.SortFunc(finished, func(a, b grade) int {
		return cmp.Or(cmp.Compare(a.Case, b.Case), a.Trial-b.Trial, cmp.Compare(a.Variant, b.Variant))
	})
	grades := map[string][]grade{overall: finished}
	if err != nil || len(run.Plan.Metrics) == 0 {
		return grades, err
	}
	return grades, addNamed(grades, results)
}

// addNamed adds the named metrics. A fork has passed by one if it passed all the expectations of that name.
func addNamed(grades map[string][]grade, results *rundata.Results) error {
	type sum struct {
		total, weight float64
		hasFailed     bool
	}
	sums := map[string]map[reviews.ID]sum{}
	err := scan(results, "expectations", "variant case_id trial phase name score passed weight", func(c []rundata.Vector, row int) {
		phase, name, score, passed, weight := c[3], c[4], c[5], c[6], c[7]
		if phase.Text(row) != rundata.Main || name.IsNull(row) || name.Text(row) == overall {
			return
		}
		metric, id := name.Text(row), idOf(c, row)
		if sums[metric] == nil {
			sums[metric] = map[reviews.ID]sum{}
		}
		s := sums[metric][id]
		s.total += score.Float(row) * weight.Float(row)
		s.weight += weight.Float(row)
		s.hasFailed = s.hasFailed || !passed.Bool(row)
		sums[metric][id] = s
	})
	for metric, byFork := range sums {
		for _, fork := range grades[overall] {
			s, has := byFork[fork.ID]
			if !has {
				continue
			}
			g := grade{ID: fork.ID, score: bit(!s.hasFailed), passed: !s.hasFailed, isGraded: true}
			if s.weight > 0 {
				g.score = s.total / s.weight
			}
			grades[metric] = append(grades[metric], g)
		}
	}
	return err
}

func clustersOf(results *rundata.Results) (map[string]string, error) {
	clusters := map[string]string{}
	err := scan(results, "cases", "case_id cluster", func(c []rundata.Vector, row int) {
		if !c[1].IsNull(row) {
			clusters[c[0].Text(row)] = c[1].Text(row)
		}
	})
	return clusters, err
}

func bit(isSet bool) float64 {
	if isSet {
		return 1
	}
	return 0
}
