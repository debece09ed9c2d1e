-- The pairs of variants that are compared, `a` before `b` in the scenario: all
-- of them, or in a run of more than 64 variants those with the baseline.
FROM forklab_computed('pairs')
