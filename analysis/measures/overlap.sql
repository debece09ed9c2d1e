-- How much of what changed since the snapshot two variants have in common, by
-- kind of state: the Jaccard index over normalised text, averaged over the cases
-- and trials in which both finished. `score_gap` is the mean absolute
-- difference of the scores of the rows that both have. Two empty sets give NULL,
-- and `compared` counts the pairs of forks that are not that.
WITH changed AS (
    SELECT run, variant, case_id, trial, kind, removed, avg(score) AS score,
        coalesce(nullif(lower(trim(regexp_replace(text, '\s+', ' ', 'g'))), ''), key) AS text
    FROM state
    GROUP BY ALL
), finished AS (
    SELECT p.run, a, b, x.case_id, x.trial
    FROM pairs p
    JOIN listed_forks x ON x.run = p.run AND x.variant = a AND x.status = 'done'
    JOIN listed_forks y ON y.run = p.run AND y.variant = b AND y.status = 'done' AND y.case_id = x.case_id AND y.trial = x.trial
), items AS (
    SELECT run, a, b, case_id, trial, kind, count(*) = 2 AS in_both,
        CASE WHEN count(score) = 2 THEN max(score) - min(score) END AS gap
    FROM finished JOIN changed USING (run, case_id, trial)
    WHERE variant IN (a, b)
    GROUP BY run, a, b, case_id, trial, kind, removed, text
), per_fork AS (
    SELECT run, a, b, kind, avg(in_both::INT) AS jaccard, avg(gap) AS score_gap
    FROM items
    GROUP BY run, a, b, case_id, trial, kind
)
SELECT run, a, b, kind, avg(jaccard) AS jaccard, avg(score_gap) AS score_gap, count(jaccard) AS compared
FROM pairs
JOIN (SELECT DISTINCT run, kind FROM changed) USING (run)
LEFT JOIN per_fork USING (run, a, b, kind)
GROUP BY run, a, b, kind, a_position, b_position
ORDER BY run, a_position, b_position, kind
