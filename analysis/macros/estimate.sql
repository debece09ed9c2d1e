-- The mean of a table of units, with its clustered standard error and a 95% interval.
-- With `score_by: expectation`, the trials that may score 0 or 1 are the expectations.
WITH all_or_nothing AS (
    SELECT run, metric, true AS by_expectation
    FROM metric_steps('expectations') JOIN runs USING (run)
    WHERE getvariable('weighs_expectations') AND score_by = 'expectation' AND step > 0
), estimated AS (
    SELECT *, estimate_mean(to_json({
        groups: groups, units: n, "binary": is_binary OR by_expectation IS NOT NULL, single: is_binary AND scored = g
    })::VARCHAR) AS e, run NOT IN (SELECT run FROM standings) AS is_fixed
    FROM samples(source) LEFT JOIN all_or_nothing USING (run, metric)
)
SELECT run, variant, metric, slice, n, scored, total, e.mean,
    if(is_fixed, e.se, NULL) AS se, if(is_fixed, e.df, NULL) AS df, if(is_fixed, e.lo, NULL) AS lo, if(is_fixed, e.hi, NULL) AS hi
FROM estimated
