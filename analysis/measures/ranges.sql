-- The lowest and highest of the variants' means of each measure, among the
-- `variants` that define it. It is `stable` if they differ by at most 5% of the
-- larger magnitude, and NULL if fewer than two define it or all are 0.
-- A range is no confidence interval, and includes the noise between trials.
SELECT run, name, min(mean) AS lo, max(mean) AS hi, count(*) AS variants,
    CASE WHEN count(*) > 1 AND max(abs(mean)) > 0 THEN max(mean) - min(mean) <= 0.05 * max(abs(mean)) END AS stable
FROM measure_means
GROUP BY run, name
ORDER BY run, name
