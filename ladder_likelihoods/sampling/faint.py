"""Faint peaks: those that hold next to none of the probability, but lie so far out that they add to a variance.

The noise peaks in a search for a periodic signal are such. No sample of a usual size would have a point in one.
"""

from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.climb import Position
from ladder_likelihoods.sampling.draws import log_farness
from ladder_likelihoods.sampling.laplace import laplace_fit, log_mass
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.target import Target

# This only tunes the cost.
_SHARE = 0.2  # of a proposal


class FaintPeaks(NamedTuple):
    """A row of `points` for each, and a `fit` with a component at each, which is None if there are none."""

    points: Array
    fit: TransportedMixture | None

    @classmethod
    def of(cls, target: Target, peaks: list[Position], log_sways: list[float]) -> "FaintPeaks":
        """The fit gives most to the peaks that sway a variance most."""
        points = np.reshape([peak.point for peak in peaks], (len(peaks), target.dimensions))
        return cls(points, laplace_fit(target, peaks, log_sways) if peaks else None)

    def added_to(self, proposal: Proposal) -> Proposal:
        """The proposal with a share for these peaks, which a fit to samples would leave out."""
        return proposal.including(self.fit, _SHARE) if self.fit else proposal


def log_sway(target: Target, greatest: Position, point: Array, log_mass_there: float) -> float:
    """ln of what a mass at this point adds to any variance, over what the mass of the `greatest` peak does."""
    steps = np.outer([-0.5, 0, 0.5], np.linalg.norm(greatest.axes, axis=1))
    below, centre, above, there = target.parameters(np.vstack([greatest.point + steps, point]))
    pulls = (there - centre) / np.maximum(above - below, np.spacing(np.abs(there) + np.abs(centre) + 1e-100))
    return log_mass_there - log_mass(greatest) + log_farness(pulls[None]).item()
