# How many independent samples the result must be worth. 2000 fix a mean to 0.02 sigma and an error to 2%.
effective_samples: 2000
# The same seed gives the same samples, on any number of processes.
seed:
# Stop after this many draws, and so with at most this many samples, whether or not they can be trusted.
max_samples: .inf
# Learn slow theories, such as CAMB and CLASS, during the run, and test the result against them: auto (those that solve
# for perturbations, declare a speed under 10, or would cost the whole run over 30 s more), true or false.
emulate: auto
# The most processes to use. The default is one for each core that the job is allowed, up to 16; 1 starts none.
workers:
# Tells GetDist that there is no burn-in and no correlation between rows.
sampler_type: uncorrelated
