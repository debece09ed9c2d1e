-- How many forks each variant was to have, and how many did not finish.
WITH counted AS (
    SELECT run, variant, count(*) AS size, count(*) FILTER (status <> 'done') AS unfinished FROM listed_forks GROUP BY ALL
    UNION ALL SELECT run, variant, forks, forks FROM forklab_stored('unstarted')
)
SELECT run, variant, position, sum(size)::BIGINT AS planned, sum(unfinished)::BIGINT AS errored
FROM counted JOIN variants USING (run, variant)
GROUP BY ALL
