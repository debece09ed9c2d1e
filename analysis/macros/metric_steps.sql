-- From a table of expectations, the least by which one of them can change a
-- fork's value of each metric. It is 0 if any scored between 0 and 1.
WITH named AS (
    SELECT run, variant, case_id, trial, name, min(if(score IN (0, 1), weight, 0)) AS lightest, sum(weight) AS total
    FROM query_table(source)
    WHERE phase = 'main' AND weight > 0
    GROUP BY ALL
), steps AS (
    SELECT run, name AS metric, lightest / total AS step FROM named WHERE name <> 'score'
    UNION ALL
    SELECT run, 'score', min(lightest) / sum(total) FROM named GROUP BY run, variant, case_id, trial
)
SELECT run, metric, min(step) AS step FROM steps GROUP BY ALL
