-- The share of the measures in `ranges` that are stable across the variants.
-- Where variants differ only in their model, that much of the measured behaviour
-- does not depend on which. A measure that is 0 everywhere is not counted.
-- It is no share of variance or of intelligence: measures overlap, and a script
-- that seldom calls a model gives a high figure.
SELECT run, avg(stable::INT) AS share, count(*) FILTER (stable) AS stable, count(stable) AS measures
FROM runs LEFT JOIN ranges USING (run)
GROUP BY run
ORDER BY run
