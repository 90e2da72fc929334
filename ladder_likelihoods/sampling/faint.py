"""Faint peaks: those that hold next to none of the probability, but lie so far out that they add to a variance.

The noise peaks in a search for a periodic signal are such. No sample of a usual size would have a point in one.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.climb import Position
from ladder_likelihoods.sampling.laplace import laplace_fit, log_mass
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.target import Target

# These decide what is accepted. They are shares of a variance.
LEAST_ADDED = 0.001  # by one peak, for it to count
_LEAST_TOGETHER = 0.03  # by all of them, for any to be kept

# These only tune the cost.
_MOST_KEPT = 32
_SHARE = 0.2  # of a proposal


class FaintPeaks(NamedTuple):
    """A row of `points` for each, and a `fit` with a component at each, which is None if there are none."""

    points: Array
    fit: TransportedMixture | None = None

    @classmethod
    def among(cls, slight: list[Position], target: Target, peaks: list[Position]) -> "FaintPeaks":
        """Those of the `slight` peaks that add to a variance of the main `peaks`. The fit follows what each adds."""
        added = np.array([added_variances(target, peaks, each.point, log_mass(each)) for each in slight])
        if not slight or added.sum(axis=0).max() < _LEAST_TOGETHER:
            return cls(np.empty((0, target.dimensions)))
        most = added.max(axis=1)
        kept = np.argsort(-most)[: np.clip(np.count_nonzero(most > LEAST_ADDED), 1, _MOST_KEPT)]
        faint = [slight[place] for place in kept]
        return cls(np.array([each.point for each in faint]), laplace_fit(target, faint, np.log(most[kept])))

    def added_to(self, proposal: Proposal) -> Proposal:
        """The proposal with a share for these peaks, which a fit to samples would leave out."""
        return proposal.including(self.fit, _SHARE) if self.fit else proposal


def added_variances(target: Target, peaks: list[Position], point: Array, log_mass_there: float) -> Array:
    """The share by which a small mass at this point would raise each parameter's variance over that of the `peaks`."""
    points, log_masses = np.array([peak.point for peak in peaks]), np.array(list(map(log_mass, peaks)))
    steps = np.array([np.linalg.norm(peak.axes, axis=1) for peak in peaks]) / 2
    centres, widths = target.parameters(points), target.parameters(points + steps) - target.parameters(points - steps)
    shares = special.softmax(log_masses)
    mean = shares @ centres
    variances = shares @ (widths**2 + (centres - mean) ** 2) + 1e-100
    share_there = np.exp(log_mass_there - special.logsumexp(log_masses))
    return share_there * (target.parameters(point[None])[0] - mean) ** 2 / variances
