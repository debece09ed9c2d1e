-- What each stimulus led to: the number of events within six causal links of it,
-- in its own step or a later one, by component, as a mean over the variant's
-- finished forks. An event that several stimuli led to counts for each.
-- The links are those that the mind reports. They show what it used, not what
-- was necessary: omitting the stimulus shows that.
WITH RECURSIVE fork_events AS MATERIALIZED (
    SELECT run, variant, case_id, trial, step, id, component, causes
    FROM events SEMI JOIN (FROM listed_forks WHERE status = 'done') USING (run, variant, case_id, trial)
    WHERE phase = 'main'
), links AS MATERIALIZED (
    SELECT run, variant, case_id, trial, id, component, unnest(regexp_extract_all(causes, '"([^"]+)"', 1)) AS cause FROM fork_events
), reached AS (
    SELECT run, variant, case_id, trial, step, id, component, 0 AS hops FROM fork_events WHERE causes IS NULL
    UNION
    SELECT r.run, r.variant, r.case_id, r.trial, r.step, l.id, l.component, hops + 1
    FROM reached r JOIN links l ON l.run = r.run AND l.variant = r.variant AND l.case_id = r.case_id AND l.trial = r.trial AND l.cause = r.id
    WHERE hops < 6
), finished AS (
    SELECT run, variant, count(*) AS forks FROM listed_forks WHERE status = 'done' GROUP BY ALL
)
SELECT run, variant, stimulus_id, component, count(DISTINCT (case_id, trial, id)) / forks AS events
FROM reached
JOIN (SELECT run, variant, case_id, trial, step, stimulus_id FROM steps WHERE phase = 'main') USING (run, variant, case_id, trial, step)
JOIN finished USING (run, variant)
JOIN variants USING (run, variant)
WHERE hops > 0
GROUP BY run, variant, position, stimulus_id, component, forks
ORDER BY run, position, min(step), component
