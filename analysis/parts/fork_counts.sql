-- How many forks each variant was to have, and how many did not finish.
SELECT run, variant, position, planned, errored
FROM (SELECT run, variant, count(*) AS planned, count(*) FILTER (status <> 'done') AS errored FROM forks GROUP BY ALL)
JOIN variants USING (run, variant)
