-- How many unfinished forks were not to have a named metric, as the finished forks of their case turned out to lack it.
WITH unfinished AS (
    SELECT run, variant, case_id, 1 AS size FROM listed_forks WHERE status <> 'done'
    UNION ALL FROM forklab_computed('unstarted_in_begun_cases')
), named AS (
    FROM unfinished JOIN metrics USING (run) WHERE metric <> 'score'
)
SELECT run, variant, metric, sum(size)::BIGINT AS spared
FROM named
SEMI JOIN (FROM listed_forks WHERE status = 'done') USING (run, case_id)
ANTI JOIN score_units USING (run, case_id, metric)
GROUP BY ALL
