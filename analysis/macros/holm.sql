-- Holm's correction of the column p, within each run and family.
SELECT * EXCLUDE (scaled), CASE WHEN p IS NOT NULL THEN least(max(scaled) OVER (PARTITION BY run, family ORDER BY p), 1) END AS p_holm
FROM (
    SELECT *, count(p) OVER (PARTITION BY run, family) AS tests,
        p * (tests + 1 - rank() OVER (PARTITION BY run, family ORDER BY p NULLS LAST)) AS scaled
    FROM query_table(source)
)
