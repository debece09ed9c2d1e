-- The forks that have a row of their own in a run's file. That is every one that
-- began, so a measure of finished forks takes no longer for a vast plan.
SELECT * EXCLUDE (digest) FROM forklab_stored('forks')
