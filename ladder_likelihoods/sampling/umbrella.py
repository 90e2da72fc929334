"""Umbrella sampling (Torrie & Valleau 1977): chains are drawn into long tails, and their steps there get less weight.

A parameter's error and limits rest on its tail. If that is long and faint, plain chains spend too little time in it.
"""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.target import Evaluated

# Chains that stop sooner have not learnt the far end of a tail, though their own scatter does not show it.
LEAST_GOAL_IN_TAILS = 2000  # effective samples
_FAR_PEAK = 5.0  # sigma, from which a faint peak makes a long tail


@dataclass(frozen=True)
class Umbrella:
    """A factor on the posterior: the squared distance from the `mean`, in `sigma`, of the farthest `covered` parameter.

    That puts the steps where they do most to fix its variance.
    """

    covered: Mask
    mean: Array
    sigma: Array

    @classmethod
    def closed(cls, dimensions: int) -> "Umbrella":
        """One that covers no parameter, and so changes nothing."""
        return cls(np.zeros(dimensions, dtype=bool), np.zeros(dimensions), np.ones(dimensions))

    def widened(self, draws: Draws, faint: Array) -> "Umbrella":
        """One that also covers the long tails of these samples, and those out to each row of `faint` peaks' values."""
        has_far_peak = (np.abs(draws.pulls(faint)) > _FAR_PEAK).any(axis=0)
        return Umbrella(self.covered | draws.long_tailed | has_far_peak, *draws.moments)

    def __call__(self, at: Evaluated) -> Array:
        """ln of the factor at each point."""
        pulls = np.abs(at.values - self.mean)[:, self.covered] / self.sigma[self.covered]
        return 2 * np.log(pulls.max(axis=1, initial=1))
