-- The paired difference b - a of each metric, over the `n` cases that both
-- variants scored (in a run of one case, `n` trials), with a 95% t interval on
-- clustered standard errors.
--
-- `test` is `mcnemar` (exact) for independent pairs of 0 and 1, `sign` when every
-- cluster differs by the same amount, and else `t`. `p_holm` corrects `p` for
-- the other pairs of variants, and a `verdict` needs it to be at most 0.05.
-- `cases_needed` would find a difference of the size seen with 80% power.
WITH differences AS (
    SELECT x.run, a, b, x.metric, x.cluster, y.score - x.score AS d, (x.weight + y.weight) / 2 AS weight,
        x.score IN (0, 1) AND y.score IN (0, 1) AS is_binary
    FROM pairs p
    JOIN score_units x ON x.run = p.run AND x.variant = a
    JOIN score_units y ON y.run = p.run AND y.variant = b AND y.metric = x.metric AND y.case_id = x.case_id AND y.trial = x.trial
), clusters AS (
    SELECT run, a, b, metric, d * weight AS y, weight AS w, 1 AS size, (d > 1e-12)::INT AS wins, (d < -1e-12)::INT AS losses, is_binary AND weight = 1 AS is_binary
    FROM differences WHERE cluster IS NULL
    UNION ALL
    SELECT run, a, b, metric, sum(d * weight), sum(weight), count(*), count(*) FILTER (d > 1e-12), count(*) FILTER (d < -1e-12), bool_and(is_binary) AND sum(weight) = 1
    FROM differences WHERE cluster IS NOT NULL
    GROUP BY run, a, b, metric, cluster
), moments AS (
    SELECT run, a, b, metric, sum(size)::BIGINT AS n, count(*) AS g, sum(wins)::BIGINT AS wins, sum(losses)::BIGINT AS losses,
        bool_and(is_binary) AS is_binary, CASE WHEN abs(fsum(y)) < 1e-12 THEN 0 ELSE fsum(y) / fsum(w) END AS diff,
        clustered_se(count(*), fsum(y), fsum(w), fsum(y * y), fsum(y * w), fsum(w * w)) AS se
    FROM clusters
    GROUP BY run, a, b, metric
), tested AS (
    SELECT *, metric AS family,
        CASE WHEN is_binary THEN 'mcnemar' WHEN se = 0 THEN 'sign' WHEN se > 0 THEN 't' END AS test,
        CASE WHEN is_binary THEN sign_test(wins, losses) WHEN se = 0 THEN sign_test(g * (diff <> 0)::INT, 0) WHEN se > 0 THEN t_test(diff / se, g - 1) END AS p
    FROM moments
)
SELECT run, a, b, metric, diff, se, difference_bound(diff, se, g, -1) AS lo, difference_bound(diff, se, g, 1) AS hi, p, p_holm,
    CASE WHEN p_holm <= 0.05 THEN if(diff > 0, 'better', 'worse') ELSE 'inconclusive' END AS verdict,
    test, coalesce(n, 0) AS n, coalesce(wins, 0) AS wins, coalesce(losses, 0) AS losses,
    CASE WHEN p_holm > 0.05 THEN try_cast(cases_needed(diff, se, n, g, tests) AS BIGINT) END AS cases_needed
FROM pairs
JOIN metrics m USING (run)
LEFT JOIN holm('tested') USING (run, a, b, metric)
ORDER BY run, m.position, a_position, b_position
