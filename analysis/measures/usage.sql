-- Calls, tokens and money by variant and phase. `cost` is what the answered
-- calls are worth whatever their source, and `spent` is new money. A total is
-- NULL if any answered call's figure is unknown, since a partial sum would mislead.
SELECT run, variant, phase, count(*) AS calls,
    count(*) FILTER (source = 'live') AS live,
    count(*) FILTER (source = 'recorded') AS recorded,
    count(*) FILTER (source = 'shared') AS shared,
    count(*) FILTER (outcome = 'truncated') AS truncated,
    count(*) FILTER (outcome = 'empty') AS empty,
    count(*) FILTER (outcome = 'refused') AS refused,
    CASE WHEN bool_and(input_tokens IS NOT NULL) FILTER (billed) THEN sum(input_tokens)::BIGINT END AS input_tokens,
    CASE WHEN bool_and(cache_read_tokens IS NOT NULL) FILTER (billed) THEN sum(cache_read_tokens)::BIGINT END AS cache_read_tokens,
    CASE WHEN bool_and(cache_write_tokens IS NOT NULL) FILTER (billed) THEN sum(cache_write_tokens)::BIGINT END AS cache_write_tokens,
    CASE WHEN bool_and(output_tokens IS NOT NULL) FILTER (billed) THEN sum(output_tokens)::BIGINT END AS output_tokens,
    CASE WHEN bool_and(cost IS NOT NULL) FILTER (billed) THEN sum(cost) END AS cost,
    CASE WHEN bool_and(spent IS NOT NULL) FILTER (billed) THEN sum(spent) END AS spent
FROM (SELECT *, occurrence IS NOT NULL AND outcome <> 'rejected' AS billed FROM calls)
GROUP BY run, variant, phase
