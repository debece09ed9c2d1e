-- The sample behind a mean, from a table of forks' scores. A unit is a case,
-- with its trials averaged; in a run of one case, it is a trial. Units of one
-- cluster are not independent.
SELECT run, variant, metric, slice, case_id, CASE WHEN r.cases = 1 THEN trial ELSE 0 END AS trial,
    CASE WHEN r.cases > 1 THEN c.cluster END AS cluster,
    sum(score * weight) / sum(weight) AS score, avg(weight) AS weight, count(*) AS scored, sum(score) AS total,
    bool_and(score IN (0, 1)) AS is_binary
FROM query_table(source)
JOIN (SELECT run, cases FROM runs) r USING (run)
LEFT JOIN (SELECT run, case_id, cluster FROM cases WHERE cluster IS NOT NULL) c USING (run, case_id)
GROUP BY 1, 2, 3, 4, 5, 6, 7
