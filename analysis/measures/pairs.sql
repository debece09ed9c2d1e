-- Every pair of variants, `a` before `b` in the scenario.
SELECT run, x.variant AS a, y.variant AS b, x.position AS a_position, y.position AS b_position
FROM variants x JOIN variants y USING (run)
WHERE x.position < y.position
