"""A surrogate of a theory over one posterior, fitted to the calls that lie there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.emulator.boundary import Boundary
from ladder_likelihoods.emulator.surrogate import Surrogate, quadratic_misses

FENCE = 12.0  # in sigma of the region. Past it a surrogate would be guessing.
_NEAR = 8.0  # in the same, for the calls that are fitted


class Call(NamedTuple):
    """The real theory at a point. `row` is what the model gave, and `products` is None if the theory failed."""

    point: Array
    row: Array
    products: Array | None


@dataclass(frozen=True)
class Region:
    """The mean and covariance of the `slow` parameters, which are those that the theory depends on."""

    slow: Mask
    centre: Array
    covariance: Array

    @classmethod
    def of(cls, slow: Mask, points: Array, weights: Array) -> "Region":
        covariance = np.atleast_2d(np.cov(points[:, slow].T, aweights=weights, bias=True))
        return cls(slow, np.average(points[:, slow], axis=0, weights=weights), covariance)

    def widened(self, other: "Region", share: float) -> "Region":
        """With this share of the other's covariance added."""
        return Region(self.slow, self.centre, self.covariance + share * other.covariance)

    def coordinates(self, points: Array) -> Array:
        return (points[:, self.slow] - self.centre) @ self._whitening.T

    def radius(self, points: Array) -> Array:
        return np.linalg.norm(self.coordinates(points), axis=1)

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariance + np.diag(1e-10 * self.covariance.diagonal())))


@dataclass(frozen=True)
class LocalEmulator:
    """`logarithmic` marks the products of which the surrogate gives the logarithm."""

    region: Region
    surrogate: Surrogate
    logarithmic: Mask
    boundary: Boundary | None

    @classmethod
    def of(cls, calls: list[Call], region: Region, quantities: Indices, rng: np.random.Generator) -> "LocalEmulator":
        """Each quantity is taken as it is or by its logarithm, whichever a quadratic predicts better."""
        worked = [call for call in calls if call.products is not None]
        design = region.coordinates(np.array([call.point for call in worked]))
        radii, size = np.linalg.norm(design, axis=1), design.shape[1]
        near = radii <= max(_NEAR, np.sort(radii)[min(size, len(radii) - 1)])
        design, outputs = design[near], np.array([call.products for call in worked])[near]
        outputs = np.where(np.isfinite(outputs).all(axis=0), outputs, 0)  # as at l = 0
        positive, zero = (outputs > 0).all(axis=0), ~outputs.any(axis=0)
        logs = np.log(np.where(positive, outputs, 1))
        logarithmic = np.bincount(quantities, ~(positive | zero)) == 0
        if len(design) > 2 * (size + 1):
            scales = np.where(positive, outputs.mean(axis=0), np.inf)
            plain, logged = (
                np.bincount(quantities, quadratic_misses(design, each)) for each in (outputs / scales, logs)
            )
            logarithmic &= logged < plain
        outputs = np.where(logarithmic := logarithmic[quantities] & positive, logs, outputs)
        # Each quantity counts alike, whatever its units and however many numbers it has.
        tolerances = np.sqrt(np.bincount(quantities, outputs.var(axis=0)))[quantities] + 1e-300
        surrogate = Surrogate.of(design, outputs, tolerances, np.zeros_like(quantities), workers=1, alike=True)
        return cls(region, surrogate, logarithmic, boundary_of(calls, region, rng))

    def __call__(self, point: Array) -> Array:
        outputs = self.surrogate(self.region.coordinates(point[None])[0])
        return np.exp(outputs, where=self.logarithmic, out=outputs)

    def votes(self, points: Array) -> Array:
        """How sure it is, from 0 to 1, that the theory works at each point."""
        return self.boundary.votes(self.region.coordinates(points)) if self.boundary else np.ones(len(points))


def boundary_of(calls: list[Call], region: Region, rng: np.random.Generator) -> Boundary | None:
    """None if the theory has failed nowhere near."""
    points = region.coordinates(np.array([call.point for call in calls]))
    works, near = np.array([call.products is not None for call in calls]), np.linalg.norm(points, axis=1) < FENCE
    return Boundary.of(points[near], works[near], rng) if works[near].any() and not works[near].all() else None
