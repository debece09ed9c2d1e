package queries

// AttitudeDifferences has the differences in what minds believe and are after.
const AttitudeDifferences = `FROM state_differences WHERE kind IN ('belief', 'goal', 'want', 'intention', 'plan')`

// AttitudeOverlap takes the baseline, and has the overlap in attention too.
const AttitudeOverlap = `
FROM (SELECT a, b, kind, jaccard, score_gap FROM overlap WHERE kind IN ('belief', 'want', 'intention', 'plan')
    UNION ALL SELECT a, b, 'attention', jaccard, NULL FROM attention_overlap)
WHERE a = ? ORDER BY b, kind`

// Conflicts counts forks by how a conflict of wants ended.
const Conflicts = `
SELECT variant, summary AS outcome, count(DISTINCT (case_id, trial)) AS forks
FROM events JOIN variants USING (run, variant) WHERE type = 'want_conflict' AND phase = 'main'
GROUP BY variant, position, summary ORDER BY position, min(step), summary`

// FinishedSteps takes a variant, and has the steps of its finished forks with their events' digests.
const FinishedSteps = `
WITH digests AS (
	SELECT case_id, trial, step, string_agg(digest, ' ' ORDER BY seq) AS event_digests
	FROM events WHERE phase = 'main' AND variant = $1 GROUP BY ALL
)
SELECT case_id, trial, stimulus_id, coalesce(reply, '') AS reply, coalesce(event_digests, '') AS event_digests
FROM steps SEMI JOIN (FROM listed_forks WHERE status = 'done') USING (variant, case_id, trial) LEFT JOIN digests USING (case_id, trial, step)
WHERE phase = 'main' AND variant = $1 AND digest IS NOT NULL
ORDER BY trial, case_id, step`
