"""From a model to its samples, best fit and evidence: the pool of workers, the store of evaluations, slow theories."""
