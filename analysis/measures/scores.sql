-- Each variant's mean of each metric, with a 95% interval.
--
-- A case's trials are averaged first. With a single case, its trials are the
-- sample. Independent scores of 0 or 1 get Wilson's interval, and all others a
-- t interval on clustered standard errors. The mean is over scored forks only:
-- `errored` counts the planned ones that did not finish.
WITH units AS (
    SELECT run, variant, metric, case_id,
        CASE WHEN r.cases = 1 THEN 'trial ' || trial ELSE coalesce('cluster ' || c.cluster, 'case ' || case_id) END AS cluster,
        avg(score) AS score, count(*) AS scored
    FROM fork_scores JOIN runs r USING (run) JOIN cases c USING (run, case_id)
    GROUP BY 1, 2, 3, 4, 5
), clusters AS (
    SELECT run, variant, metric, sum(score) AS total, count(*) AS size, sum(scored) AS scored, bool_and(score IN (0, 1)) AS is_binary,
        sum(sum(score)) OVER whole / sum(count(*)) OVER whole AS mean
    FROM units
    GROUP BY run, variant, metric, cluster
    WINDOW whole AS (PARTITION BY run, variant, metric)
), estimates AS (
    SELECT run, variant, metric, any_value(mean) AS mean, sum(scored)::BIGINT AS scored, sum(size)::DOUBLE AS n, count(*) AS g,
        sqrt(g / nullif(g - 1, 0) * sum((total - size * mean) ** 2)) / n AS se,
        bool_and(is_binary AND size = 1) AS wilson
    FROM clusters
    GROUP BY run, variant, metric
), intervals AS (
    SELECT *, 1.959963984540054 AS z,
        CASE WHEN wilson THEN (mean + z * z / (2 * n)) / (1 + z * z / n) ELSE mean END AS centre,
        CASE WHEN wilson THEN z * sqrt(mean * (1 - mean) / n + z * z / (4 * n * n)) / (1 + z * z / n)
            ELSE t_quantile(0.975, g - 1) * se END AS margin
    FROM estimates
), plan AS (
    SELECT run, variant, count(*) AS planned, count(*) FILTER (status <> 'done') AS errored
    FROM forks
    GROUP BY ALL
)
SELECT run, variant, metric,
    CASE WHEN metric = 'score' THEN planned ELSE coalesce(scored, 0) + errored END AS planned,
    coalesce(scored, 0) AS scored, errored, mean, se,
    CASE WHEN margin IS NOT NULL THEN greatest(centre - margin, 0) END AS lo,
    CASE WHEN margin IS NOT NULL THEN least(centre + margin, 1) END AS hi
FROM plan
JOIN variants v USING (run, variant)
JOIN metrics m USING (run)
LEFT JOIN intervals USING (run, variant, metric)
ORDER BY run, m.position, v.position
