// Package queries holds the SQL that reports ask of package analysis. Unlike its
// views, these are promised to nobody, and most are for one run at a time.
package queries

import "github.com/forklab/forklab/internal/analysis/sqltext"

// All reads a whole table or view.
func All(name string) string { return "FROM " + sqltext.Name(name) }

// ScoreIsNoPass has a row if some fork's score is not whether it passed.
const ScoreIsNoPass = `SELECT 1 FROM listed_forks WHERE score IS DISTINCT FROM passed::DOUBLE LIMIT 1`

// ModelGraded lists the metrics in which a judge has a part.
const ModelGraded = `SELECT DISTINCT unnest(['score', coalesce(name, 'score')]) AS metric FROM expectations WHERE kind = 'judge' AND phase = 'main' ORDER BY 1`

// PassAllTrials has the rows of `pass_k` whose k is the number of trials.
const PassAllTrials = `WITH last_k AS (SELECT run, trials AS k FROM runs) FROM pass_chances('last_k')`

// Usage is in the order of the phases.
const Usage = `FROM usage ORDER BY phase DESC, variant`

// Divergence takes whether every pair is wanted, and else the baseline.
const Divergence = `FROM divergence WHERE ? OR a = ?`

// FirstSteps takes the same, and keeps each variant against itself.
const FirstSteps = `FROM first_steps WHERE ? OR a IN (?, b)`

// PartingPoints takes what FirstSteps does.
const PartingPoints = `FROM parting_points WHERE ? OR a IN (?, b)`

// DeclaredUses counts each variant's uses of declared tools by the source of their answer.
const DeclaredUses = `
SELECT variant, phase, count(*) FILTER (source = 'live') AS live, count(*) FILTER (source = 'recorded') AS recorded,
	count(*) FILTER (source = 'shared') AS shared, count(*) FILTER (source IS NULL) AS unanswered
FROM tool_uses WHERE declared IS NOT NULL GROUP BY ALL ORDER BY phase DESC, variant`

// Routes lists the roles and models that each variant called. `lost` says that a request
// was sent and then given up, and `aside` that Bystanders may have a row for them.
const Routes = `
SELECT variant, role, model, coalesce(bool_or(source = 'live' AND outcome IN ('timeout', 'stopped')), false) AS lost, bool_or(scope IN ('judge', 'user')) AS aside
FROM call_totals GROUP BY variant, role, model`

// Unprepared counts the expectations that failed before the forks began.
const Unprepared = `
SELECT phase, count(*) AS failed, min(coalesce(nullif(reason, ''), kind)) AS reason
FROM expectations WHERE phase <> 'main' AND NOT passed GROUP BY phase ORDER BY phase DESC`

// Silent counts each variant's steps that gave no reply.
const Silent = `
SELECT variant, count(*) FILTER (outcome = 'empty') AS empty, count(*) FILTER (outcome = 'unsettled') AS unsettled
FROM steps WHERE phase = 'main' AND outcome IN ('empty', 'unsettled') GROUP BY variant ORDER BY variant`

// Bystanders has each variant's calls for the judge and the simulated user.
const Bystanders = `
SELECT variant, scope, sum(calls) FILTER (source IS NOT NULL)::BIGINT AS calls,
	sum(if(outcome = 'truncated', calls, 0))::BIGINT AS truncated,
	sum(if(outcome = 'empty', calls, 0))::BIGINT AS empty,
	sum(if(outcome = 'refused', calls, 0))::BIGINT AS refused,
	CASE WHEN sum(cost_unknown) = 0 THEN coalesce(sum(cost), 0) END AS cost
FROM call_totals WHERE phase = 'main' AND scope IN ('judge', 'user') GROUP BY ALL`

// Failures gives the three commonest messages of each type of failure, and one row for the rest.
const Failures = `
WITH unfinished AS (
	SELECT status, failure, error, 1 AS weight FROM listed_forks WHERE status <> 'done'
	UNION ALL SELECT 'stopped', failure, error, forks FROM forklab_stored('unstarted')
), messages AS (
	SELECT status, failure, error, sum(weight) AS size, least(row_number() OVER (PARTITION BY status, failure ORDER BY size DESC, error), 4) AS place
	FROM unfinished GROUP BY status, failure, error
)
SELECT status, sum(size)::BIGINT AS forks, if(count(*) > 1, count(*) || ' other messages, such as: ', '') || min(error) AS error
FROM messages GROUP BY status, failure, place ORDER BY place = 4, forks DESC, error`

// Mismatches gives the first fork of each of the first three causes.
const Mismatches = `
SELECT *, count(*) OVER cause AS forks FROM mismatches
WINDOW cause AS (PARTITION BY label, reason, path)
QUALIFY row_number() OVER (cause ORDER BY phase DESC, step, case_id, trial, variant) = 1
ORDER BY phase DESC, step, case_id, trial, variant LIMIT 3`

// Rescored has each variant's forks whose steps are exact and whose scores are not the recording's.
const Rescored = `
SELECT variant, count(*) AS forks, avg(recorded_score) AS recorded_score, avg(score) AS score
FROM listed_forks JOIN variants USING (run, variant)
WHERE status = 'done' AND label = 'exact' AND round(score, 9) IS DISTINCT FROM round(recorded_score, 9)
GROUP BY variant, position ORDER BY position`

// Unread counts each variant's replies from which nothing could be extracted, beside its
// other failed ones, and gives the first that has any text. A reply counts once, however many
// expectations it failed. One over the whole fork is taken to be about the last reply.
const Unread = `
WITH replies AS (
	SELECT variant, case_id, trial, step, reply FROM steps WHERE phase = 'main'
), last_replies AS (
	SELECT variant, case_id, trial, coalesce(max(step) FILTER (reply <> ''), max(step)) AS last_step FROM replies GROUP BY ALL
), failed AS (
	SELECT variant, case_id, trial, coalesce(step, last_step) AS step, bool_or(unread) AS is_unread, arg_min(reason, seq) FILTER (unread) AS reason
	FROM expectations LEFT JOIN last_replies USING (variant, case_id, trial)
	SEMI JOIN (FROM listed_forks WHERE status = 'done') USING (variant, case_id, trial)
	WHERE phase = 'main' AND NOT passed
	GROUP BY ALL
)
SELECT variant, count(*) FILTER (is_unread) OVER own AS unread, count(*) FILTER (NOT is_unread) OVER own AS wrong, case_id, trial, step, reason, reply
FROM failed LEFT JOIN replies USING (variant, case_id, trial, step) JOIN variants USING (variant)
WINDOW own AS (PARTITION BY variant)
QUALIFY is_unread AND row_number() OVER (own ORDER BY NOT is_unread, coalesce(reply, '') = '', case_id, trial, step) = 1
ORDER BY position`

// Weightless lists the metrics that have only expectations of weight 0.
const Weightless = `
SELECT metric FROM (SELECT unnest(['score', name]) AS metric, weight FROM expectations WHERE phase = 'main')
WHERE metric IS NOT NULL GROUP BY metric HAVING max(weight) = 0 ORDER BY metric`
