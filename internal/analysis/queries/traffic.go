package queries

// UnknownFinishes counts each model's calls that ended for a reason which forklab does not know.
const UnknownFinishes = `SELECT model, count(*) AS calls FROM calls WHERE outcome = 'unknown_finish' GROUP BY model ORDER BY model`

// Dropped counts the calls from which each hint was left out.
const Dropped = `
SELECT model, hint, count(*) AS calls
FROM (SELECT model, unnest(list_distinct(from_json(dropped, '["VARCHAR"]'))) AS hint FROM calls WHERE dropped IS NOT NULL)
GROUP BY model, hint ORDER BY calls DESC, model, hint`

// Uncalled lists the variants whose mind took steps and made no call, in any phase of its own.
const Uncalled = `
SELECT variant FROM variants
SEMI JOIN (FROM steps WHERE kind IN ('say', 'observe', 'operator', 'converse') AND outcome NOT IN ('error', 'stopped')) USING (variant)
ANTI JOIN (FROM calls WHERE scope IN ('mind', 'setup')) USING (variant)
ORDER BY position`
