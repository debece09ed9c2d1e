-- For each pair of variants, case and trial in which both forks finished: the
-- first step that both took and whose digests differ, or NULL if there is none.
WITH taken AS (
    SELECT run, variant, case_id, trial, step, s.digest
    FROM steps s JOIN forks f USING (run, variant, case_id, trial)
    WHERE phase = 'main' AND f.status = 'done'
)
SELECT x.run, a, b, x.case_id, x.trial, min(x.step) FILTER (x.digest <> y.digest) AS first_step
FROM taken x
JOIN taken y USING (run, case_id, trial, step)
JOIN pairs p ON p.run = x.run AND a = x.variant AND b = y.variant
GROUP BY ALL
