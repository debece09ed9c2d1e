-- How far two variants' forks lie apart, against how far each lies from itself.
--
-- The distance between two finished forks of a case lies in [0, 1], by facet:
--   events   Jaccard over the multisets of event digests, averaged over steps
--   text     Jaccard over the replies' words, averaged over steps
--   actions  edit distance over the tools and capabilities asked for
--   state    Jaccard over what changed since the snapshot
--   tools    edit distance over the tool uses, with their arguments and results; only in a run that has any
-- `distance` is its mean over an `a` fork and a `b` fork of different trials,
-- `noise` the mean of the two variants' own means, and `excess` the difference.
-- `p` is from a seeded permutation test that swaps the variants within each case
-- (or cluster) and trial, and `p_holm` corrects it for the other pairs.
-- `trials_needed` is set when there are too few trials for it to reach 0.05.
-- With one trial, `distance` compares that trial's forks and the rest is NULL.
-- `first_step` is the earliest step at which forks of one case and trial differ.
WITH measured AS (SELECT *, facet AS family FROM forklab_computed('divergence'))
SELECT run, a, b, facet, first_step, distance, noise, distance - noise AS excess, p, p_holm, cases, trials_needed
FROM holm('measured')
ORDER BY run, position
