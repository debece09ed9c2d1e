-- Tests a table of units whose scores are paired differences. `is_whole` says that
-- both sides scored 0 or 1, and `step` is that of the metric, from `metric_steps`.
WITH tallies AS (
    SELECT run, variant, slice, metric, count(*) FILTER (score > 1e-12) AS wins, count(*) FILTER (score < -1e-12) AS losses,
        bool_and(is_whole) AS is_whole, min(weight / scored) AS trial_weight, min(step) AS step
    FROM query_table(source)
    GROUP BY run, variant, slice, metric
), paired AS (
    SELECT run, variant, slice, metric, n, wins, losses, to_json({
        groups: groups, units: n, "binary": is_binary, wins: wins, losses: losses, whole: is_whole AND n = g,
        step: trial_weight * coalesce(step, is_binary::INT)
    })::VARCHAR AS sums
    FROM samples(source)
    JOIN tallies USING (run, variant, slice, metric)
)
SELECT *, unnest(test_difference(sums)) FROM paired
