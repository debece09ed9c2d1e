-- The distribution of the step at which two finished forks first differ. Where
-- `a` and `b` are two variants, the forks are of one case and trial. Where they
-- are the same variant, each trial is set against the next: the noise floor.
-- `first_step` is NULL for forks that never differ, and `undecided` marks those
-- of them that had two empty replies, which are not agreement. `case_id` and
-- `trial` give the first example, and `reply_a` and `reply_b` its replies at that step.
SELECT run, a, b, first_step, undecided, pairs, pairs / sum(pairs) OVER (PARTITION BY run, a, b) AS share, case_id, trial, reply_a, reply_b
FROM forklab_computed('first_steps')
ORDER BY run, position, first_step, undecided
