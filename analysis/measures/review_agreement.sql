-- How often the scorer and people agree on whether a fork passed, over the `n`
-- forks that have a grade and a review, however they were chosen. `kappa` is
-- Cohen's. `false_pass` counts the forks that only the scorer passed, and
-- `false_fail` those that only people did. By a named metric, the scorer has
-- passed a fork that met all the expectations of that name.
FROM forklab_computed('review_agreement')
