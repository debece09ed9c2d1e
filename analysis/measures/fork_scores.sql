-- Each finished fork's value of each metric: `score`, the weighted mean of all its
-- expectations, and one for each name that its expectations have. `weight` is 1,
-- or with `score_by: expectation` that of the expectations behind the value.
-- Expectations of weight 0 give no value.
WITH counted AS (
    SELECT run, variant, case_id, trial, name, sum(score * weight) AS total, sum(weight) AS size
    FROM expectations
    WHERE getvariable('reads_expectations') AND phase = 'main'
    GROUP BY ALL
), finished AS (
    SELECT run, variant, case_id, trial, score, score_by = 'expectation' AS weighed
    FROM listed_forks JOIN (SELECT run, score_by FROM runs) USING (run)
    WHERE status = 'done'
)
SELECT run, variant, case_id, trial, 'score' AS metric, score, CASE WHEN weighed THEN coalesce(size, 1) ELSE 1 END AS weight
FROM finished
LEFT JOIN (SELECT run, variant, case_id, trial, sum(size) AS size FROM counted GROUP BY ALL) USING (run, variant, case_id, trial)
WHERE score IS NOT NULL AND weight > 0
UNION ALL
SELECT run, variant, case_id, trial, name, total / size, CASE WHEN weighed THEN size ELSE 1 END
FROM finished JOIN counted USING (run, variant, case_id, trial)
WHERE name <> 'score' AND size > 0
