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
