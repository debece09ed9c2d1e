-- For each pair of variants, case and trial in which both forks finished: the
-- first step that both took and whose digests differ, or NULL if there is none.
-- `undecided` marks forks that never differ but had two empty replies.
-- `step`, `call`, `tool_use` and `differs` say where they first differ once their
-- tool uses count too, as in `parting_points`.
WITH taken AS (
    SELECT run, variant, case_id, trial, step, s.digest,
        outcome IN ('empty', 'truncated', 'refused') AND regexp_full_match(reply, '[\s\pZ]*') AS is_empty
    FROM steps s JOIN listed_forks f USING (run, variant, case_id, trial)
    WHERE phase = 'main' AND f.status = 'done' AND s.digest IS NOT NULL
), by_digest AS (
    SELECT x.run, a, b, x.case_id, x.trial, min(x.step) FILTER (x.digest <> y.digest) AS first_step,
        bool_and(x.digest = y.digest) AND coalesce(bool_or(x.is_empty AND y.is_empty), false) AS undecided
    FROM taken x
    JOIN taken y USING (run, case_id, trial, step)
    JOIN pairs p ON p.run = x.run AND a = x.variant AND b = y.variant
    GROUP BY x.run, a, b, x.case_id, x.trial
)
SELECT by_digest.*, coalesce(step, first_step) AS step, call, tool_use, coalesce(differs, if(first_step > 0, 'step', NULL)) AS differs
FROM by_digest LEFT JOIN forklab_computed('fork_partings') USING (run, a, b, case_id, trial)
