-- How many steps have each replay label, and their share of the run's labelled steps.
SELECT run, label, count(*) AS steps, count(*) / sum(count(*)) OVER (PARTITION BY run) AS share
FROM steps
WHERE label IS NOT NULL
GROUP BY run, label
ORDER BY run, list_position(['exact', 'approximate', 'diverged', 'not_run'], label)
