-- Each variant's mean of each metric, with a 95% interval, over `n` cases (in a
-- run of one case, `n` trials). The mean is over scored forks only: `errored`
-- counts the planned ones that did not finish, and `at_least` and `at_most` are
-- the mean over forks had those all scored 0, or all 1.
SELECT run, variant, metric,
    CASE WHEN metric = 'score' THEN planned ELSE coalesce(scored, 0) + errored END AS planned,
    coalesce(scored, 0) AS scored, errored, mean, se, lo, hi, coalesce(n, 0) AS n,
    total / (scored + errored) AS at_least, (total + errored) / (scored + errored) AS at_most
FROM fork_counts v
JOIN metrics m USING (run)
LEFT JOIN estimate('score_units') USING (run, variant, metric)
ORDER BY run, m.position, v.position
