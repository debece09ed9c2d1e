package queries

import (
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/analysis/sqltext"
)

// CaseColumns names the columns of the table `cases`.
const CaseColumns = `SELECT column_name AS name FROM (DESCRIBE cases)`

// Splits names the columns that divide the cases into groups.
const Splits = `
SELECT name FROM (UNPIVOT (SELECT COLUMNS(* EXCLUDE (run))::VARCHAR FROM cases) ON COLUMNS(*) INTO NAME name VALUE cell)
GROUP BY name HAVING count(DISTINCT cell) BETWEEN 2 AND count(*) - 1 ORDER BY name`

// ScoresByColumn estimates each variant's metrics for each value of a column of the cases.
func ScoresByColumn(name string) string {
	return fmt.Sprintf(scoresBy, "trim(c."+sqltext.Name(name)+")", "f.variant", "try_cast(slice AS DOUBLE), slice,")
}

// ScoresByAxis estimates the metrics for each value of an axis, pooling the variants that have it.
func ScoresByAxis(path string) (query, argument string) {
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(path)
	return fmt.Sprintf(scoresBy, "json_extract_string(v.axes, ?)", "''", ""), pointer
}

// scoresBy takes what gives each fork its slice, the name that it is pooled under, and the slices' order.
const scoresBy = `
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
