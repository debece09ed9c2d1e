-- The paired difference b - a of each metric, over the `n` cases that both
-- variants scored (in a run of one case, `n` trials), with a 95% interval on
-- a clustered standard error that has `df` degrees of freedom.
--
-- `test` is `mcnemar` (exact) for independent pairs of 0 and 1, and else `t`.
-- `p_holm` corrects `p` for the other pairs of variants, and a `verdict` needs
-- it to be at most 0.05. `cases_needed` would let that test find a difference
-- of the size seen with 80% power.
--
-- In a run with `--until-decided`, `score` against the baseline has the `test`
-- `sequential`: an interval that holds at any time, and a verdict that may be
-- `equivalent`. Other rows have only `diff` and the counts.
WITH differences AS (
    SELECT x.run, a AS variant, b AS slice, x.metric, x.cluster, y.score - x.score AS score, (x.weight + y.weight) / 2 AS weight,
        greatest(x.scored, y.scored) AS scored, 0 AS total, x.is_binary AND y.is_binary AS is_binary,
        x.score IN (0, 1) AND y.score IN (0, 1) AS is_whole, step
    FROM pairs p
    JOIN score_units x ON x.run = p.run AND x.variant = a
    JOIN score_units y ON y.run = p.run AND y.variant = b AND y.metric = x.metric AND y.case_id = x.case_id AND y.trial = x.trial
    LEFT JOIN least_steps s ON s.run = p.run AND s.metric = x.metric
), tested AS MATERIALIZED (
    SELECT *, variant AS a, slice AS b, metric AS family FROM paired_tests('differences')
), fixed AS (
    SELECT run, a, b, metric, se, lo, hi, p, p_holm, test, df,
        CASE WHEN p_holm <= 0.05 THEN if(mean > 0, 'better', 'worse') END AS verdict,
        CASE WHEN p_holm > 0.05 THEN try_cast(cases_needed(sums, tests) AS BIGINT) END AS cases_needed
    FROM holm('tested') ANTI JOIN standings USING (run)
), judged AS (
    FROM fixed UNION ALL BY NAME SELECT *, 'score' AS metric, 'sequential' AS test FROM standings
)
SELECT run, a, b, metric, mean AS diff, j.se, j.lo, j.hi, j.p, p_holm,
    if(run IN (SELECT run FROM standings), verdict, coalesce(verdict, 'inconclusive')) AS verdict,
    nullif(j.test, '') AS test, coalesce(n, 0) AS n, coalesce(wins, 0) AS wins, coalesce(losses, 0) AS losses, cases_needed, j.df
FROM pairs
JOIN metrics m USING (run)
LEFT JOIN tested USING (run, a, b, metric)
LEFT JOIN judged j USING (run, a, b, metric)
ORDER BY run, m.position, a_position, b_position
