"""What each member of the ensemble minimises, so that the members' spread is the error of the curve.

Member j fits the data plus its own noise draw, with the full covariance (Shah et al. 2024, eq. 5), and is
penalised for roughness relative to its own random smooth function (Osband et al. 2018). The minima of these
losses are draws from the posterior of the curve.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import Basis
from ladder_likelihoods.curve.compression import Statistics
from ladder_likelihoods.curve.modes import relative_effects
from ladder_likelihoods.learn.prior import Prior


@dataclass(frozen=True)
class Perturbations:
    """Each member's noise on the compressed data, and its random function at the knots."""

    noise: Array
    functions: Array


def draw_perturbations(prior: Prior, members: int, rng: np.random.Generator) -> Perturbations:
    """Draws whose sample mean and covariance are exact, which removes the ensemble's Monte Carlo error."""
    penalised, knots = prior.rough.shape
    normals = rng.standard_normal((members, knots + penalised))
    left, _, right = np.linalg.svd(normals - normals.mean(axis=0), full_matrices=False)
    whitened = left @ right * np.sqrt(members - 1)
    return Perturbations(whitened[:, :knots], whitened[:, knots:] @ np.linalg.pinv(prior.rough).T)


@dataclass(frozen=True)
class Objective:
    """Member j's loss for the network output f is |root @ f - targets[j]|^2, up to a constant.

    The loss is chi-squared plus the penalty, so this distance is in units of the curve's error.
    """

    root: Array
    targets: Array

    @classmethod
    def build(cls, statistics: Statistics, prior: Prior, perturbations: Perturbations, offset: float) -> "Objective":
        """For members whose curve is `offset` + their random function + the network's output."""
        # The curvature term acts as a measurement of zero, so it joins the data and takes noise as they do.
        rotation, measured = linalg.qr(np.vstack([statistics.root, prior.curvature]), mode="economic")
        target = statistics.target @ rotation[: len(measured)]
        data = target + perturbations.noise - (offset + perturbations.functions) @ measured.T
        rotation, root = linalg.qr(np.vstack([measured, prior.rough]), mode="economic")
        return cls(root, data @ rotation[: len(measured)])

    @classmethod
    def unperturbed(cls, statistics: Statistics, prior: Prior) -> "Objective":
        """The loss of one member with no noise and no random function, for the values at the knots."""
        nothing = np.zeros((1, statistics.basis.size))
        return cls.build(statistics, prior, Perturbations(nothing, nothing), 0.0)

    def distance(self, outputs: Array) -> float:
        """The members' r.m.s. distance from their minima."""
        return float(np.sqrt((self._misfit(outputs) ** 2).sum(axis=1).mean()))

    def gap(self, outputs: Array, basis: Basis) -> float:
        """What that distance does to m or its slope at the worst redshift, as a share of the local error."""
        effects = relative_effects(basis, linalg.inv(self.root))
        return float(np.sqrt(((self._misfit(outputs) @ effects.T) ** 2).mean(axis=0).max()))

    def _misfit(self, outputs: Array) -> Array:
        return outputs @ self.root.T - self.targets
