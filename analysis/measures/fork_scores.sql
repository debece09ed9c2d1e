-- Each finished fork's value of each metric: `score`, the mean of all its
-- expectations, and one for each name that its expectations have.
SELECT run, variant, case_id, trial, 'score' AS metric, score
FROM forks
WHERE score IS NOT NULL
UNION ALL
SELECT run, variant, case_id, trial, e.name, avg(e.score)
FROM expectations e
JOIN forks f USING (run, variant, case_id, trial)
WHERE e.name IS NOT NULL AND e.phase = 'main' AND f.status = 'done'
GROUP BY ALL
