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

# This only tunes the cost.
_STRONGEST = 12.0  # factor on the posterior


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

    def covers(self, draws: Draws) -> bool:
        """Whether it covers each parameter in which these samples have a long tail."""
        return bool(self.covered[draws.long_tailed].all())

    def widened(self, draws: Draws) -> "Umbrella":
        """One that also covers the long tails of these samples."""
        return Umbrella(self.covered | draws.long_tailed, *draws.moments)

    def __call__(self, at: Evaluated) -> Array:
        """ln of the factor at each point."""
        pulls = np.abs(at.values - self.mean)[:, self.covered] / self.sigma[self.covered]
        return 2 * np.log(pulls.max(axis=1, initial=1).clip(max=np.sqrt(_STRONGEST)))
