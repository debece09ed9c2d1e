-- Each fork that a person has reviewed. `passed` is their verdict, and `sampled`
-- says that the fork is part of the random sample behind the corrected figures.
FROM forklab_computed('reviews')
