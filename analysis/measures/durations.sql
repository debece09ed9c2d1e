-- Wall-clock time by variant: `total_ms` adds up its `forks` that were timed, and `mean_ms` is
-- their mean. Forks run side by side, so a total can exceed the run's own time. Both are NULL
-- where no fork was timed, as in an imported or an older run.
SELECT run, variant, count(duration_ms) AS forks, sum(duration_ms) AS total_ms, avg(duration_ms) AS mean_ms
FROM variants LEFT JOIN listed_forks USING (run, variant)
GROUP BY run, variant, position
ORDER BY run, position
