-- The distribution of the call or tool use at which two finished forks first
-- differ. The pairs of forks are those of `first_steps`, but here tool uses count
-- even where a mind does not report them, so forks with equal digests may part.
-- `differs` is `tool` (another tool, or a use that only one made), `arguments`,
-- `result`, `text` (what a model wrote in a call) or `step` (its reply, events or
-- state, with no call to single out). It and `step` are NULL for forks that never differ.
-- `call` and `tool_use` are a `seq` in the `a` fork, or in the one that has the use.
-- `case_id` and `trial` give the first example, `reply_a` and `reply_b` its replies
-- at that step, and `use_a` and `use_b` its tool use there or the text beside it.
SELECT run, a, b, step, call, tool_use, differs, undecided, pairs, pairs / sum(pairs) OVER (PARTITION BY run, a, b) AS share,
    case_id, trial, reply_a, reply_b, use_a, use_b
FROM forklab_computed('parting_points')
ORDER BY run, position, step, call, differs = 'result', tool_use, differs, undecided
