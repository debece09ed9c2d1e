package present

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/analysis"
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

// slicesQuery takes what gives each fork its slice, the name that it is pooled under, and the slices' order.
const slicesQuery = `
WITH sliced AS (
	SELECT f.run, f.variant, f.case_id, f.trial, f.status, v.position, coalesce(%s, '') AS slice, %s AS pool
	FROM forks f JOIN variants v USING (run, variant) JOIN cases c USING (run, case_id)
), chosen AS (
	SELECT run, pool AS variant, case_id, trial, metric, slice, score, weight FROM fork_scores JOIN sliced USING (run, variant, case_id, trial)
), sample AS (FROM units('chosen')), due AS (
	SELECT run, variant, case_id, trial, 'score' AS metric FROM forks
	UNION ALL SELECT run, variant, case_id, trial, metric FROM fork_scores WHERE metric <> 'score'
	UNION ALL SELECT run, variant, case_id, trial, metric FROM unfinished_metrics WHERE metric <> 'score'
), planned AS (
	SELECT run, pool AS variant, slice, metric, min(position) AS position, count(DISTINCT case_id) AS size, count(*) FILTER (status <> 'done') AS errored
	FROM due JOIN sliced USING (run, variant, case_id, trial) GROUP BY ALL
)
SELECT nullif(slice, '') AS value, nullif(variant, '') AS variant, metric, size AS cases, coalesce(scored, 0) AS scored, errored, mean, se, lo, hi
FROM planned p JOIN metrics m USING (run, metric) LEFT JOIN estimate('sample') USING (run, variant, slice, metric)
ORDER BY run, m.position, %s p.position`

// splits lists the columns that divide the cases into groups, and the axes of the matrix.
func splits(q *querier, run *runs.Run) []string {
	names := []string{}
	for _, column := range load[struct{ Name string }](q, true, `
		SELECT name FROM (UNPIVOT (SELECT COLUMNS(* EXCLUDE (run))::VARCHAR FROM cases) ON COLUMNS(*) INTO NAME name VALUE cell)
		GROUP BY name HAVING count(DISTINCT cell) BETWEEN 2 AND count(*) - 1 ORDER BY name`) {
		names = append(names, column.Name)
	}
	return append(names, slices.Sorted(maps.Keys(run.Plan.Variants[0].Axes))...)
}

// scoresBy splits the scores by a column of the cases, or by an axis of the
// matrix, named by its path or the end of it.
func scoresBy(ctx context.Context, db *analysis.DB, run *runs.Run, name string) ([]sliceRow, error) {
	columns, err := analysis.Select[struct{ Name string }](ctx, db, "SELECT column_name AS name FROM (DESCRIBE cases)")
	if err != nil {
		return nil, err
	}
	var known []string
	for _, column := range columns[1:] {
		if known = append(known, column.Name); strings.EqualFold(column.Name, strings.TrimSpace(name)) {
			cell := `trim(c."` + strings.ReplaceAll(column.Name, `"`, `""`) + `")`
			return analysis.Select[sliceRow](ctx, db, fmt.Sprintf(slicesQuery, cell, "f.variant", "try_cast(slice AS DOUBLE), slice,"))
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
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(matching[0])
	return analysis.Select[sliceRow](ctx, db, fmt.Sprintf(slicesQuery, "json_extract_string(v.axes, ?)", "''", ""), pointer)
}
