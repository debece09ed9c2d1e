package queries

// Disagreements has the forks on which the scorer and a person differ, with each one's last reply.
// It takes from each variant and kind of error in turn, so that the first few show them all.
const Disagreements = `
WITH differing AS (
	SELECT variant, case_id, trial, f.passed AS scorer_passed, r.passed
	FROM reviews r JOIN forks f USING (variant, case_id, trial) WHERE f.passed <> r.passed
), replies AS (
	SELECT variant, case_id, trial, arg_max(reply, step) AS reply
	FROM steps SEMI JOIN differing USING (variant, case_id, trial)
	WHERE phase = 'main' AND reply <> '' GROUP BY ALL
)
SELECT differing.*, reply FROM differing LEFT JOIN replies USING (variant, case_id, trial) JOIN variants USING (variant)
ORDER BY row_number() OVER (PARTITION BY variant, passed ORDER BY case_id, trial), position, passed`
