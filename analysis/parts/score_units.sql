-- The units of every metric, which `scores` and `comparisons` share.
WITH whole AS (SELECT *, '' AS slice FROM fork_scores)
FROM units('whole')
