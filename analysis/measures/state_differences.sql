-- The rows of state that a variant has `lost` or `gained` against the baseline, or
-- whose score has `moved` by more than 0.1, with the number of `forks` in which
-- that is so. Only changes since the snapshot are compared, and only in the cases
-- and trials that both finished. With a live model, some differences are its noise.
WITH finished AS (
    SELECT p.run, a, b, x.case_id, x.trial
    FROM pairs p
    JOIN variants v ON v.run = p.run AND v.variant = a
    JOIN listed_forks x ON x.run = p.run AND x.variant = a AND x.status = 'done'
    JOIN listed_forks y ON y.run = p.run AND y.variant = b AND y.status = 'done' AND y.case_id = x.case_id AND y.trial = x.trial
    WHERE v.position = (SELECT min(position) FROM variants)
), items AS (
    SELECT run, b, kind, text, bool_or(variant = a) AS in_a, bool_or(variant = b) AS in_b,
        avg(score) FILTER (variant = b) - avg(score) FILTER (variant = a) AS gap
    FROM finished JOIN state USING (run, case_id, trial)
    WHERE variant IN (a, b) AND NOT removed
    GROUP BY run, b, case_id, trial, kind, text
)
SELECT run, b AS variant, kind, text, CASE WHEN NOT in_b THEN 'lost' WHEN NOT in_a THEN 'gained' ELSE 'moved' END AS change,
    avg(gap) AS gap, count(*) AS forks
FROM items
WHERE in_a <> in_b OR abs(gap) > 0.1
GROUP BY ALL
ORDER BY run, variant, kind, change, text
