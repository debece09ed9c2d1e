-- Calls, tokens and money by variant and phase. `cost` is what the answered
-- calls are worth whatever their source, and `spent` is new money. A total is
-- NULL if any answered call's figure is unknown, since a partial sum would mislead.
-- A variant that made no calls has a `main` row of zeros.
SELECT run, variant, phase, coalesce(sum(c.calls), 0)::BIGINT AS calls,
    sum(if(source = 'live', c.calls, 0))::BIGINT AS live,
    sum(if(source = 'recorded', c.calls, 0))::BIGINT AS recorded,
    sum(if(source = 'shared', c.calls, 0))::BIGINT AS shared,
    sum(if(outcome = 'truncated', c.calls, 0))::BIGINT AS truncated,
    sum(if(outcome = 'empty', c.calls, 0))::BIGINT AS empty,
    sum(if(outcome = 'refused', c.calls, 0))::BIGINT AS refused,
    CASE WHEN coalesce(sum(input_tokens_unknown), 0) = 0 THEN coalesce(sum(input_tokens), 0)::BIGINT END AS input_tokens,
    CASE WHEN coalesce(sum(cache_read_tokens_unknown), 0) = 0 THEN coalesce(sum(cache_read_tokens), 0)::BIGINT END AS cache_read_tokens,
    CASE WHEN coalesce(sum(cache_write_tokens_unknown), 0) = 0 THEN coalesce(sum(cache_write_tokens), 0)::BIGINT END AS cache_write_tokens,
    CASE WHEN coalesce(sum(output_tokens_unknown), 0) = 0 THEN coalesce(sum(output_tokens), 0)::BIGINT END AS output_tokens,
    CASE WHEN coalesce(sum(cost_unknown), 0) = 0 THEN coalesce(sum(cost), 0) END AS cost,
    CASE WHEN coalesce(sum(spent_unknown), 0) = 0 THEN coalesce(sum(spent), 0) END AS spent
FROM (FROM call_totals UNION ALL BY NAME SELECT run, variant, 'main' AS phase FROM variants) c
GROUP BY run, variant, phase
