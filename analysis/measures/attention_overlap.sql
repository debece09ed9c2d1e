-- How alike two variants' attention is: the Jaccard index of the sets of thoughts
-- that their workspaces admitted, averaged over the cases and trials in which both
-- finished and either admitted any. A thought is its summary, without its score.
-- It says what was processed, and nothing of whether anything was experienced.
WITH thoughts AS (
    SELECT DISTINCT run, variant, case_id, trial, summary FROM events WHERE type = 'thought_selected' AND phase = 'main'
), finished AS (
    SELECT p.run, a, b, x.case_id, x.trial
    FROM pairs p
    JOIN listed_forks x ON x.run = p.run AND x.variant = a AND x.status = 'done'
    JOIN listed_forks y ON y.run = p.run AND y.variant = b AND y.status = 'done' AND y.case_id = x.case_id AND y.trial = x.trial
), items AS (
    SELECT run, a, b, case_id, trial, count(*) = 2 AS in_both
    FROM finished JOIN thoughts USING (run, case_id, trial)
    WHERE variant IN (a, b)
    GROUP BY run, a, b, case_id, trial, summary
), per_fork AS (
    SELECT run, a, b, avg(in_both::INT) AS jaccard FROM items GROUP BY run, a, b, case_id, trial
)
SELECT run, a, b, avg(jaccard) AS jaccard, count(jaccard) AS compared
FROM pairs LEFT JOIN per_fork USING (run, a, b)
GROUP BY run, a, b, a_position, b_position
ORDER BY run, a_position, b_position
