-- Each variant's mean of each metric, with a 95% interval, over `n` cases (in a
-- run of one case, `n` trials). The mean is over scored forks only: `errored`
-- counts the planned ones that did not finish, and `at_least` and `at_most` are
-- the mean over forks had those all scored 0, or all 1. With `score_by:
-- expectation` such forks leave the bounds NULL, as their weights are unknown.
WITH counted AS (
    SELECT run, variant, metric, planned, v.errored - coalesce(spared, 0) AS errored, m.position AS metric_position, v.position
    FROM fork_counts v
    JOIN metrics m USING (run)
    LEFT JOIN spared_counts USING (run, variant, metric)
)
SELECT run, variant, metric,
    CASE WHEN metric = 'score' THEN planned ELSE coalesce(scored, 0) + errored END AS planned,
    coalesce(scored, 0) AS scored, errored, mean, se, lo, hi, coalesce(n, 0) AS n,
    CASE WHEN errored = 0 THEN mean WHEN NOT weighed THEN total / (scored + errored) END AS at_least,
    CASE WHEN errored = 0 THEN mean WHEN NOT weighed THEN (total + errored) / (scored + errored) END AS at_most, df
FROM counted
JOIN (SELECT run, score_by IS NOT DISTINCT FROM 'expectation' AS weighed FROM runs) USING (run)
LEFT JOIN estimate('score_units') USING (run, variant, metric)
ORDER BY run, metric_position, position
