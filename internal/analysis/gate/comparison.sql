-- Tests each metric's mean and share of passes, for each variant and for all pooled.
-- $1 is the run without added expectations, if there is one, and $2 the smallest
-- sample whose collapse is worse untested. Each scenario is corrected on its own.
--
-- Half of the 5% of false alarms goes to the overall score, and Holm's
-- correction shares the other half. A figure in which nothing changed, or which
-- changed exactly as another did, cannot raise one, and so takes no share.
WITH designs AS (
    SELECT run, scenario, run = $1 AS without_added, count(*) = 1 AS is_lone FROM pairs JOIN runs USING (run) GROUP BY run, scenario
), outcomes AS (
    SELECT run, variant, case_id, trial, 'score' AS metric, 'passes' AS slice, passed::DOUBLE AS score, 1 AS weight
    FROM forks WHERE status = 'done' AND passed IS NOT NULL
    UNION ALL
    SELECT run, variant, case_id, trial, name, 'passes', bool_and(passed)::DOUBLE, 1
    FROM expectations SEMI JOIN (FROM forks WHERE status = 'done') USING (run, variant, case_id, trial)
    WHERE phase = 'main' AND name <> 'score'
    GROUP BY run, variant, case_id, trial, name
), figures AS MATERIALIZED (
    SELECT u.*, step FROM score_units u LEFT JOIN metric_steps('expectations') USING (run, metric)
    UNION ALL BY NAME
    SELECT *, 1 AS step FROM units('outcomes')
), by_variant AS MATERIALIZED (
    SELECT x.run, b AS variant, x.metric, x.slice, x.case_id, x.trial, x.cluster, x.score AS before, y.score AS after,
        (x.weight + y.weight) / 2 AS weight, greatest(x.scored, y.scored) AS scored, x.is_binary AND y.is_binary AS is_binary, x.step
    FROM pairs p
    JOIN figures x ON x.run = p.run AND x.variant = a
    JOIN figures y ON y.run = p.run AND y.variant = b AND y.metric = x.metric AND y.slice = x.slice AND y.case_id = x.case_id AND y.trial = x.trial
), changes AS MATERIALIZED (
    SELECT *, after - before AS score, 0 AS total, before IN (0, 1) AND after IN (0, 1) AS is_whole
    FROM (
        FROM by_variant
        UNION ALL BY NAME
        -- Variants meet the same cases, so the pool has one unit for each case too.
        SELECT run, '' AS variant, metric, slice, case_id, trial, cluster, weighted_avg(before, weight) AS before, weighted_avg(after, weight) AS after,
            avg(weight) AS weight, sum(scored) AS scored, bool_and(is_binary) AS is_binary, min(step) AS step
        FROM by_variant JOIN designs USING (run)
        WHERE NOT is_lone
        GROUP BY run, metric, slice, case_id, trial, cluster
    )
), prints AS (
    -- The hash is of one text: that of several values is linear, and their sums would clash.
    SELECT run, variant, metric, slice, coalesce(sum(hash(concat_ws(' ', case_id, trial, round(score, 9)))) FILTER (abs(score) > 1e-12), 0) AS print
    FROM changes GROUP BY ALL
), results AS MATERIALIZED (
    -- Means over variants vary little, and t would make too much of a few cases that changed.
    SELECT * REPLACE (if(variant = '' AND p IS NOT NULL, greatest(p, sign_test(wins + losses, 0)), p) AS p),
        slice = 'passes' AS passes, NOT without_added AND metric = 'score' AND slice = '' AND (variant = '' OR is_lone) AS is_overall
    FROM paired_tests('changes') JOIN prints USING (run, variant, metric, slice) JOIN designs USING (run)
    QUALIFY row_number() OVER (PARTITION BY scenario, variant, metric, print ORDER BY without_added, passes) = 1
), chances AS (
    SELECT scenario AS run, bool_or(is_overall) AS family, print, round(p, 12) AS key, max(p) AS p
    FROM results WHERE print <> 0 GROUP BY scenario, print, key
), corrected AS (
    SELECT r.*, coalesce(h.p_holm, r.p) AS p_holm, coalesce(h.tests, 1) AS tests, n >= $2 AND mean < -1 + 1e-9 AS collapsed
    FROM results r LEFT JOIN holm('chances') h ON h.run = r.scenario AND h.print = r.print AND h.key = round(r.p, 12)
), planned AS (
    SELECT run, b AS variant, metric, '' AS slice FROM pairs JOIN metrics USING (run) WHERE run <> $1
)
SELECT run, coalesce(a[8:], '') AS a, variant[7:] AS b, metric, variant = '' AS pooled, passes, without_added,
    mean AS diff, se, lo, hi, p, p_holm, collapsed, nullif(test, '') AS test, n, wins, losses,
    CASE WHEN collapsed THEN 'worse' WHEN p_holm <= 0.05 THEN if(mean > 0, 'better', 'worse') ELSE 'inconclusive' END AS verdict,
    CASE WHEN p_holm > 0.05 AND NOT collapsed AND variant <> '' THEN try_cast(cases_needed(sums, tests) AS BIGINT) END AS cases_needed
FROM corrected
FULL JOIN planned USING (run, variant, metric, slice)
LEFT JOIN (SELECT run, a, b AS variant, b_position FROM pairs) USING (run, variant)
LEFT JOIN metrics m USING (run, metric)
ORDER BY coalesce(without_added, false), coalesce(passes, false), m.position, metric, b_position NULLS FIRST
