package present

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/runs"
)

// sliceRow is a metric's estimate, as in the view `scores`, over the forks that have one value.
type sliceRow struct {
	// Value is nil for the cases that have none.
	Value *string `json:"value"`
	// Variant is nil for an axis, whose slices pool the variants that have the value.
	Variant *string  `json:"variant"`
	Metric  string   `json:"metric"`
	Cases   int      `json:"cases"`
	Scored  int      `json:"scored"`
	Errored int      `json:"errored"`
	Mean    *float64 `json:"mean"`
	SE      *float64 `json:"se"`
	Lo      *float64 `json:"lo"`
	Hi      *float64 `json:"hi"`
}

// splits lists the columns that divide the cases into groups, and the axes of the matrix.
func splits(q *querier, run *runs.Run) []string {
	names := []string{}
	for _, column := range load[struct{ Name string }](q, true, queries.Splits) {
		names = append(names, column.Name)
	}
	return append(names, slices.Sorted(maps.Keys(run.Plan.Variants[0].Axes))...)
}

// scoresBy splits the scores by a column of the cases, or by an axis of the
// matrix, named by its path or the end of it.
func scoresBy(ctx context.Context, db *analysis.DB, run *runs.Run, name string) ([]sliceRow, error) {
	columns, err := analysis.Select[struct{ Name string }](ctx, db, queries.CaseColumns)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, column := range columns[1:] {
		if known = append(known, column.Name); strings.EqualFold(column.Name, strings.TrimSpace(name)) {
			return analysis.Select[sliceRow](ctx, db, queries.ScoresByColumn(column.Name))
		}
	}
	axes := slices.Sorted(maps.Keys(run.Plan.Variants[0].Axes))
	matching := slices.DeleteFunc(slices.Clone(axes), func(path string) bool { return !strings.HasSuffix("."+path, "."+name) })
	if len(matching) > 1 {
		return nil, fmt.Errorf("%q could be %s; give the whole path", name, strings.Join(matching, " or "))
	}
	if len(matching) == 0 {
		return nil, fmt.Errorf("the run has no case column or matrix axis %q; %s", name, problem.Choose(name, append(known, axes...)))
	}
	query, pointer := queries.ScoresByAxis(matching[0])
	return analysis.Select[sliceRow](ctx, db, query, pointer)
}
