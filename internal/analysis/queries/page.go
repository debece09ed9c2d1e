package queries

// StepDifferences takes the number of steps.
const StepDifferences = `SELECT * EXCLUDE (run) FROM step_differences QUALIFY dense_rank() OVER (ORDER BY step) <= ?`

// Served counts calls by the scenario's and the provider's name for the model.
const Served = `SELECT model, served, count(*) AS calls FROM calls WHERE served IS NOT NULL GROUP BY ALL ORDER BY ALL`

// Marks gives each fork's result, and its place in its case's row of the grid.
const Marks = `
SELECT case_id AS "case", (position - 1) * trials + trial - 1 AS "index", score,
	CASE WHEN passed THEN 'passed' WHEN NOT passed THEN 'failed' ELSE f.status END AS result
FROM forks f JOIN variants USING (run, variant) JOIN runs USING (run)`

// Tags names the filters that keep each case, from the rarest kind of news to the commonest.
const Tags = `
WITH cells AS (
	SELECT case_id, round(avg(score), 9) AS score, min(score) < max(score) AS flaky, bool_or(NOT passed) AS failed,
		bool_or(status <> 'done') AS unfinished, bool_or(label <> 'exact') AS inexact
	FROM forks GROUP BY case_id, variant
)
SELECT case_id AS "case", list_filter([
	if(bool_or(unfinished), 'unfinished', NULL), if(bool_or(inexact), 'inexact', NULL), if(min(score) < max(score), 'disagree', NULL),
	if(bool_or(flaky), 'flaky', NULL), if(bool_or(failed), 'failed', NULL),
	if(case_id IN (SELECT case_id FROM partings WHERE step IS NOT NULL), 'parted', NULL)
], lambda tag: tag IS NOT NULL) AS tags
FROM cells GROUP BY case_id`

// Changes takes a limit, and gives the first fork with each distinct change, one of each cause before the rest.
// As in Mismatches, `forks` counts those with the cause; `alike` counts those with this very change.
const Changes = `
WITH firsts AS (
	SELECT *, count(*) OVER cause AS forks, count(*) OVER change AS alike,
		row_number() OVER (cause ORDER BY phase DESC, step, case_id, trial, variant) AS place
	FROM mismatches
	WINDOW cause AS (PARTITION BY label, reason, path),
		change AS (PARTITION BY label, reason, path, step, recorded, replayed, only_recorded, only_replayed, events)
	QUALIFY row_number() OVER (change ORDER BY phase DESC, step, case_id, trial, variant) = 1
)
SELECT firsts.*, count(*) OVER () AS changes, f.status IS NOT NULL AS is_planned
FROM firsts LEFT JOIN forks f USING (variant, case_id, trial)
ORDER BY place > 1, phase DESC, step, case_id, trial, variant LIMIT ?`
