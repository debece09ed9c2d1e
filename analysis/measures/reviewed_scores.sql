-- The share of each variant's finished forks that people would pass, with a 95%
-- interval: the metric's grades of all of them, corrected by the reviews of `n`
-- random cases (PPI++). `scorer_mean` is the share that the scorer passed.
--
-- `sampling` says why the reviews count as random: they are of `all` forks, of
-- the sample as it was `drawn`, of that with `gaps`, or of the user's `own`
-- choice. `reason` says why a figure is NULL. A run without reviews has no rows.
FROM forklab_computed('reviewed_scores')
