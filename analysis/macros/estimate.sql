-- The mean of a table of units, with its clustered standard error and a 95%
-- interval. Independent scores of 0 or 1 get Wilson's interval. So does a sample
-- without any spread, whose t interval would claim certainty.
WITH clusters AS (
    SELECT run, variant, metric, slice, score * weight AS y, weight AS w, 1 AS size, scored, total, score IN (0, 1) AND weight = 1 AS is_binary
    FROM query_table(source) WHERE cluster IS NULL
    UNION ALL
    SELECT run, variant, metric, slice, sum(score * weight), sum(weight), count(*), sum(scored), sum(total), bool_and(score IN (0, 1)) AND sum(weight) = 1
    FROM query_table(source) WHERE cluster IS NOT NULL
    GROUP BY run, variant, metric, slice, cluster
), moments AS (
    SELECT run, variant, metric, slice, sum(size)::BIGINT AS n, count(*) AS g, sum(scored)::BIGINT AS scored, sum(total) AS total,
        bool_and(is_binary) AS is_binary, fsum(y) / fsum(w) AS mean,
        clustered_se(count(*), fsum(y), fsum(w), fsum(y * y), fsum(y * w), fsum(w * w)) AS se
    FROM clusters
    GROUP BY run, variant, metric, slice
)
SELECT run, variant, metric, slice, n, scored, total, mean, se,
    CASE WHEN is_binary OR se = 0 THEN wilson_bound(mean, g, -1) WHEN se > 0 THEN greatest(mean - t_quantile(0.975, g - 1) * se, 0) END AS lo,
    CASE WHEN is_binary OR se = 0 THEN wilson_bound(mean, g, 1) WHEN se > 0 THEN least(mean + t_quantile(0.975, g - 1) * se, 1) END AS hi
FROM moments
