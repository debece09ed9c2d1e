-- Calls by variant, phase, scope, role and model, so that `calls` is scanned once.
-- A `…_unknown` column counts the answered calls that lack the figure.
SELECT run, variant, phase, scope, role, model, source, outcome, count(*) AS calls,
    sum(input_tokens) AS input_tokens, count(*) FILTER (billed AND input_tokens IS NULL) AS input_tokens_unknown,
    sum(cache_read_tokens) AS cache_read_tokens, count(*) FILTER (billed AND cache_read_tokens IS NULL) AS cache_read_tokens_unknown,
    sum(cache_write_tokens) AS cache_write_tokens, count(*) FILTER (billed AND cache_write_tokens IS NULL) AS cache_write_tokens_unknown,
    sum(output_tokens) AS output_tokens, count(*) FILTER (billed AND output_tokens IS NULL) AS output_tokens_unknown,
    sum(cost) AS cost, count(*) FILTER (billed AND cost IS NULL) AS cost_unknown,
    sum(spent) AS spent, count(*) FILTER (billed AND spent IS NULL) AS spent_unknown
FROM (SELECT *, occurrence IS NOT NULL AND outcome <> 'rejected' AS billed FROM calls)
GROUP BY run, variant, phase, scope, role, model, source, outcome
