-- Each variant's mean of each measure that its mind reports, over the finished
-- `forks` in which it is defined. Forks of the main phase also have `tokens` and
-- `cost` if the run made calls, unless a call's figure is unknown.
-- A mean comes with no interval: it describes these forks and no others.
WITH done AS (
    SELECT run, variant, case_id, trial FROM listed_forks WHERE status = 'done'
), used AS (
    SELECT run, variant, case_id, trial,
        CASE WHEN count(input_tokens + output_tokens) = count(role) THEN coalesce(sum(
            input_tokens + output_tokens + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0)), 0)::DOUBLE END AS tokens,
        CASE WHEN count(cost) = count(role) THEN coalesce(sum(cost), 0)::DOUBLE END AS cost
    FROM done LEFT JOIN (FROM calls WHERE scope = 'mind' AND occurrence IS NOT NULL) USING (run, variant, case_id, trial)
    WHERE run IN (SELECT run FROM calls)
    GROUP BY ALL
), figures AS (
    SELECT run, variant, name, value FROM done JOIN measures USING (run, variant, case_id, trial)
    UNION ALL SELECT run, variant, 'tokens', tokens FROM used
    UNION ALL SELECT run, variant, 'cost', cost FROM used
)
SELECT run, variant, name, avg(value) AS mean, count(value) AS forks
FROM figures JOIN variants USING (run, variant)
WHERE value IS NOT NULL
GROUP BY run, variant, position, name
ORDER BY run, position, name
