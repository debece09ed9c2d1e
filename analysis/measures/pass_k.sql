-- The chance that all of k trials of a case pass (pass^k), and that any does
-- (pass@k). With c passes in m scored trials these are C(c,k)/C(m,k) and
-- 1 - C(m-c,k)/C(m,k), averaged over the `cases` that have m >= k. `errored`
-- counts the variant's forks that did not finish, and so are not in m.
WITH every_k AS (SELECT run, unnest(range(1, trials + 1)) AS k FROM runs)
FROM pass_chances('every_k')
