-- Each variant's share of forks that met all their expectations, with the
-- columns and the intervals of `scores`.
WITH outcomes AS (
    SELECT run, variant, case_id, trial, '' AS metric, '' AS slice, passed::DOUBLE AS score, 1 AS weight
    FROM listed_forks
    WHERE status = 'done' AND passed IS NOT NULL
), sample AS (FROM units('outcomes'))
SELECT run, variant, planned, coalesce(scored, 0) AS scored, errored, mean, se, lo, hi, coalesce(n, 0) AS n,
    total / (scored + errored) AS at_least, (total + errored) / (scored + errored) AS at_most, df
FROM fork_counts
LEFT JOIN estimate('sample') USING (run, variant)
ORDER BY run, position
