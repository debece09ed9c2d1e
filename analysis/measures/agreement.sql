-- How stable a variant's model is: the chance that two finished trials of a case
-- give the same replies and actions at every step. With groups of m_j identical
-- outputs among m trials it is sum(m_j (m_j - 1)) / (m (m - 1)), averaged over
-- the `cases` with m >= 2. A fork with an empty reply is left out and counted in `empty`.
WITH alike AS (
    SELECT run, variant, case_id, count(*) FILTER (NOT is_empty) AS m, count(*) FILTER (is_empty) AS empty
    FROM fork_outputs
    GROUP BY run, variant, case_id, output
), per_case AS (
    SELECT run, variant, sum(m * (m - 1)) / nullif(sum(m) * (sum(m) - 1), 0) AS agreement, sum(empty) AS empty
    FROM alike
    GROUP BY run, variant, case_id
)
SELECT run, variant, avg(agreement) AS agreement, count(agreement) AS cases, coalesce(sum(empty), 0)::BIGINT AS empty
FROM variants LEFT JOIN per_case USING (run, variant)
GROUP BY run, variant, position
ORDER BY run, position
