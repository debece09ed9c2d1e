-- At each step, the share of pairs of finished forks whose digests differ there.
-- Where `a` is the baseline and `b` another variant, the forks are of one case
-- and trial. Where they are the same variant, each trial is set against the
-- next: the noise floor. `stimulus_id` is NULL where it depends on the case.
-- `share_with_tools` also counts the pairs that differ there only in their tool uses.
WITH taken AS (
    SELECT run, variant, position, case_id, trial, step, stimulus_id, s.digest
    FROM steps s JOIN listed_forks f USING (run, variant, case_id, trial) JOIN variants USING (run, variant)
    WHERE phase = 'main' AND f.status = 'done' AND s.digest IS NOT NULL
), compared AS (
    SELECT run, x.variant AS a, y.variant AS b, y.position, step, x.stimulus_id, x.digest <> y.digest AS differ
    FROM taken x JOIN taken y USING (run, case_id, trial, step)
    WHERE x.position = 1 AND y.position > 1
    UNION ALL
    SELECT run, variant, variant, x.position, step, x.stimulus_id, x.digest <> y.digest
    FROM taken x JOIN (SELECT * REPLACE (trial - 1 AS trial) FROM taken) y USING (run, variant, case_id, trial, step)
)
SELECT run, a, b, step, CASE WHEN min(stimulus_id) = max(stimulus_id) THEN min(stimulus_id) END AS stimulus_id,
    count(*) AS pairs, avg(differ::INT) AS share, (sum(differ::INT) + coalesce(min(tool_pairs), 0)) / count(*) AS share_with_tools
FROM compared LEFT JOIN forklab_computed('tool_steps') USING (run, a, b, step)
GROUP BY run, a, b, position, step
ORDER BY run, a = b, position, step
