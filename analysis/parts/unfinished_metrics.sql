-- Each fork that did not finish, with the metrics that it was to have: all of
-- them, but for names that the finished forks of its case turned out to lack.
SELECT run, variant, case_id, trial, metric
FROM forks f JOIN metrics m USING (run)
WHERE status <> 'done' AND (
    metric = 'score'
    OR EXISTS (FROM score_units u WHERE u.run = f.run AND u.case_id = f.case_id AND u.metric = m.metric)
    OR NOT EXISTS (FROM listed_forks other WHERE other.run = f.run AND other.case_id = f.case_id AND other.status = 'done')
)
