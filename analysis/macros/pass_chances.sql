-- The view `pass_k` for a table of runs and values of k.
WITH per_case AS (
    SELECT run, variant, count(*) AS m, count(*) FILTER (passed) AS c
    FROM listed_forks
    WHERE status = 'done' AND passed IS NOT NULL
    GROUP BY run, variant, case_id
), tallies AS (
    SELECT run, variant, m, c, count(*) AS cases FROM per_case GROUP BY ALL
), chances AS (
    SELECT run, variant, k, cases,
        product(greatest(c - k + 1, 0) / (m - k + 1)) OVER draws AS pass_all,
        1 - product(greatest(m - c - k + 1, 0) / (m - k + 1)) OVER draws AS pass_any
    FROM (SELECT *, unnest(range(1, m + 1)) AS k FROM tallies)
    WINDOW draws AS (PARTITION BY run, variant, m, c ORDER BY k)
)
SELECT run, variant, k, sum(pass_all * cases) / sum(cases) AS pass_all, sum(pass_any * cases) / sum(cases) AS pass_any,
    coalesce(sum(cases), 0)::BIGINT AS cases, errored
FROM fork_counts
JOIN query_table(source) USING (run)
LEFT JOIN chances USING (run, variant, k)
GROUP BY run, variant, position, k, errored
ORDER BY run, position, k
