-- `metric_steps` of every run. As a table, it has freed its memory before `comparisons` joins the units.
FROM metric_steps('expectations')
