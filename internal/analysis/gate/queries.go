package gate

// The queries over a joined run take the prefixes `before/` and `after/` off its variants' names.
const (
	// DivergenceQuery is that view of a joined run.
	DivergenceQuery = `SELECT * REPLACE (a[8:] AS a, b[7:] AS b) FROM divergence`

	pairedUnits = `
WITH paired AS (
	SELECT a, b, b_position, x.case_id, x.trial, x.score AS before, y.score AS after, (x.weight + y.weight) / 2 AS weight
	FROM pairs JOIN score_units x ON x.variant = a AND x.metric = 'score'
	JOIN score_units y ON y.variant = b AND y.metric = 'score' AND y.case_id = x.case_id AND y.trial = x.trial
)`
	variantsQuery = pairedUnits + `, sides AS (
	SELECT variant, count(*) FILTER (status <> 'stopped') AS ended, count(*) FILTER (status = 'error') AS errors, any_value(cost) AS cost
	FROM forks JOIN usage USING (variant) GROUP BY variant
)
SELECT a[8:] AS a, b[7:] AS b, before, after, x.cost AS cost_before, y.cost AS cost_after,
	x.ended AS forks_before, y.ended AS forks_after, x.errors AS errors_before, y.errors AS errors_after
FROM pairs
LEFT JOIN (SELECT a, b, weighted_avg(before, weight) AS before, weighted_avg(after, weight) AS after FROM paired GROUP BY ALL) USING (a, b)
JOIN sides x ON x.variant = a JOIN sides y ON y.variant = b
ORDER BY b_position`
	flipsQuery = pairedUnits + `, passes AS (
	SELECT variant, case_id, avg(passed::DOUBLE) AS passed FROM forks WHERE status = 'done' GROUP BY ALL
), flips AS (
	SELECT b[7:] AS variant, p.case_id, avg(before) AS before, avg(after) AS after, x.passed AS passed_before, y.passed AS passed_after
	FROM paired p
	JOIN passes x ON x.variant = a AND x.case_id = p.case_id
	JOIN passes y ON y.variant = b AND y.case_id = p.case_id
	GROUP BY b, p.case_id, x.passed, y.passed
)
SELECT *, least(after - before, passed_after - passed_before) < -1e-9 AS fell
FROM flips
WHERE greatest(abs(after - before), abs(passed_after - passed_before)) > 1e-9
ORDER BY NOT fell, abs(after - before) + abs(passed_after - passed_before) DESC, variant, case_id`
)

// LabelledForksQuery gives each fork, and each warm-up or setup that is not exact, with all its labels.
const LabelledForksQuery = `
WITH labelled AS (
	SELECT phase, variant, case_id, trial, list(DISTINCT label) FILTER (label IS NOT NULL) AS labels
	FROM (
		SELECT 'main' AS phase, variant, case_id, trial, label FROM forks
		UNION ALL SELECT phase, variant, case_id, trial, label FROM steps WHERE label IN ('approximate', 'diverged')
		UNION ALL SELECT phase, variant, case_id, trial, label FROM mismatches
	)
	GROUP BY ALL
)
SELECT l.*, f.status, f.error, m.step, m.reason, m.path, m.recorded, m.replayed
FROM labelled l
LEFT JOIN forks f ON l.phase = 'main' AND f.variant = l.variant AND f.case_id = l.case_id AND f.trial = l.trial
LEFT JOIN mismatches m ON m.phase = l.phase AND m.trial = l.trial AND m.variant IS NOT DISTINCT FROM l.variant AND m.case_id IS NOT DISTINCT FROM l.case_id
ORDER BY l.phase DESC, l.variant, l.case_id, l.trial`
