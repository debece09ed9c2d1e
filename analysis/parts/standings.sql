-- Each variant of a run that stops once it is decided, against the baseline.
-- Figures that assume a sample of a fixed size do not hold in these runs.
FROM forklab_computed('standings')
