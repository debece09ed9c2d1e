-- Calls, tokens and money by variant and phase. `cost` is what the answered
-- calls are worth whatever their source, and `spent` is new money. A total is
-- NULL if any answered call's figure is unknown, since a partial sum would mislead.
-- A variant that made no calls has a `main` row of zeros.
SELECT run, variant, phase, count(outcome) AS calls,
    count(*) FILTER (source = 'live') AS live,
    count(*) FILTER (source = 'recorded') AS recorded,
    count(*) FILTER (source = 'shared') AS shared,
    count(*) FILTER (outcome = 'truncated') AS truncated,
    count(*) FILTER (outcome = 'empty') AS empty,
    count(*) FILTER (outcome = 'refused') AS refused,
    CASE WHEN count(*) FILTER (billed AND input_tokens IS NULL) = 0 THEN coalesce(sum(input_tokens), 0)::BIGINT END AS input_tokens,
    CASE WHEN count(*) FILTER (billed AND cache_read_tokens IS NULL) = 0 THEN coalesce(sum(cache_read_tokens), 0)::BIGINT END AS cache_read_tokens,
    CASE WHEN count(*) FILTER (billed AND cache_write_tokens IS NULL) = 0 THEN coalesce(sum(cache_write_tokens), 0)::BIGINT END AS cache_write_tokens,
    CASE WHEN count(*) FILTER (billed AND output_tokens IS NULL) = 0 THEN coalesce(sum(output_tokens), 0)::BIGINT END AS output_tokens,
    CASE WHEN count(*) FILTER (billed AND cost IS NULL) = 0 THEN coalesce(sum(cost), 0) END AS cost,
    CASE WHEN count(*) FILTER (billed AND spent IS NULL) = 0 THEN coalesce(sum(spent), 0) END AS spent
FROM (
    SELECT *, occurrence IS NOT NULL AND outcome <> 'rejected' AS billed FROM calls
    UNION ALL BY NAME
    SELECT run, variant, 'main' AS phase FROM variants
)
GROUP BY run, variant, phase
