-- Sums up a table of units for package stats, whose Sample has these fields.
-- Clusters of one weight are pooled, so a sample is small whatever the run's size.
WITH clusters AS (
    SELECT run, variant, metric, slice, score * weight AS y, weight AS w, 1 AS size, scored, total, is_binary
    FROM query_table(source) WHERE cluster IS NULL
    UNION ALL
    SELECT run, variant, metric, slice, fsum(score * weight), fsum(weight), count(*), sum(scored), sum(total), bool_and(is_binary)
    FROM query_table(source) WHERE cluster IS NOT NULL
    GROUP BY run, variant, metric, slice, cluster
), pooled AS (
    -- The cast joins weights that only rounding sets apart.
    SELECT run, variant, metric, slice, {weight: min(w), clusters: count(*), totals: fsum(y), squares: fsum(y * y)} AS sums,
        sum(size) AS size, sum(scored) AS scored, sum(total) AS total, bool_and(is_binary) AS is_binary
    FROM clusters
    GROUP BY run, variant, metric, slice, w::FLOAT
)
SELECT run, variant, metric, slice, list_sort(list(sums)) AS groups, sum(sums.clusters)::BIGINT AS g,
    sum(size)::BIGINT AS n, sum(scored)::BIGINT AS scored, sum(total) AS total, bool_and(is_binary) AS is_binary
FROM pooled
GROUP BY run, variant, metric, slice
