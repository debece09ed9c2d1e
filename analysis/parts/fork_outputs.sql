-- A hash of each finished fork's replies and actions. The unfinished forks are the smaller side to hold for a join.
SELECT run, variant, case_id, bit_xor(hash(step, reply, actions)) AS output,
    coalesce(bool_or(outcome IN ('empty', 'truncated', 'refused') AND regexp_full_match(reply, '[\s\pZ]*')), false) AS is_empty
FROM steps ANTI JOIN (FROM listed_forks WHERE status <> 'done') USING (run, variant, case_id, trial)
WHERE phase = 'main' AND digest IS NOT NULL
GROUP BY run, variant, case_id, trial
