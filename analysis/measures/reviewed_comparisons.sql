-- The paired difference b - a in the share of forks that people would pass,
-- corrected as in `reviewed_scores` on the `n` cases that were reviewed in both.
-- `scorer_diff` is the scorer's own, and `reason` says why a figure is NULL.
--
-- `bias_gap` is how much more the scorer overrates b than a, and `agreement_gap`
-- how much more often it agrees with people on b. Like `p_holm`, the p-values of
-- these two have Holm's correction for the other pairs.
WITH compared AS (
    SELECT *, metric AS family FROM forklab_computed('reviewed_comparisons')
), biases AS (
    SELECT run, position, family, bias_p AS p FROM compared
), agreements AS (
    SELECT run, position, family, agreement_p AS p FROM compared
)
SELECT c.run, a, b, metric, diff, se, lo, hi, c.p, c.p_holm,
    CASE WHEN c.p_holm <= 0.05 THEN if(diff > 0, 'better', 'worse') ELSE 'inconclusive' END AS verdict, n, df, scorer_diff,
    bias_gap, bias.p_holm AS bias_p, agreement_gap, agreed.p_holm AS agreement_p, reason
FROM holm('compared') c
JOIN holm('biases') bias USING (position)
JOIN holm('agreements') agreed USING (position)
ORDER BY position
