"""A surrogate of a theory over one posterior, fitted to the calls that lie there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.emulator.boundary import Boundary
from ladder_likelihoods.emulator.encoding import Transform
from ladder_likelihoods.emulator.surrogate import Surrogate, quadratic_hold_out_errors
from ladder_likelihoods.moments import weighted_covariance, weighted_mean

FENCE = 12.0  # in sigma of the region. Past it a surrogate would be guessing.
_NEAR = 8.0  # in the same, for the calls that are fitted
_JITTER = 1e-10  # as a share of each variance. It keeps a thin region's covariance positive definite.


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
        """The region of weighted samples, each a row of all the sampled parameters."""
        values = points[:, slow]
        return cls(slow, weighted_mean(values, weights), weighted_covariance(values, weights))

    def widened(self, other: "Region", share: float) -> "Region":
        """This region, with a `share` of the other's covariance added."""
        return Region(self.slow, self.centre, self.covariance + share * other.covariance)

    def coordinates(self, points: Array) -> Array:
        """From rows of all the sampled parameters to rows of the slow ones, centred and whitened."""
        return (points[:, self.slow] - self.centre) @ self._whitening.T

    def radius(self, points: Array) -> Array:
        """Each point's Mahalanobis distance from the centre, in sigma."""
        return np.linalg.norm(self.coordinates(points), axis=1)

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariance + np.diag(_JITTER * self.covariance.diagonal())))


@dataclass(frozen=True)
class LocalEmulator:
    """A theory's vector of products as a function of the sampled parameters, and the edge of where the theory works."""

    region: Region
    surrogate: Surrogate
    transform: Transform
    boundary: Boundary | None

    @classmethod
    def of(cls, calls: list[Call], region: Region, quantities: Indices, rng: np.random.Generator) -> "LocalEmulator":
        """Fit the calls near the `region`. `quantities` is that of the products' `Layout`."""
        design, products = _nearby(calls, region)
        products = np.where(np.isfinite(products).all(axis=0), products, 0)  # as at l = 0
        transform = _best_transform(design, products, quantities)
        outputs = transform.forward(products)
        # Each quantity counts alike, whatever its units and however many numbers it has.
        tolerances = np.sqrt(np.bincount(quantities, outputs.var(axis=0)))[quantities] + 1e-300
        surrogate = Surrogate.of(design, outputs, tolerances, groups=np.zeros_like(quantities), whitened=True)
        return cls(region, surrogate, transform, boundary_of(calls, region, rng))

    def __call__(self, point: Array) -> Array:
        """The vector of products at one point of all the sampled parameters."""
        return self.transform.invert(self.surrogate(self.region.coordinates(point[None])[0]))

    def votes(self, points: Array) -> Array:
        """How sure it is, from 0 to 1, that the theory works at each point."""
        if self.boundary is None:
            return np.ones(len(points))
        return self.boundary.votes(self.region.coordinates(points))


def boundary_of(calls: list[Call], region: Region, rng: np.random.Generator) -> Boundary | None:
    """The edge between the calls that worked and those that failed. None unless both kinds lie within the FENCE."""
    points = region.coordinates(np.array([call.point for call in calls]))
    is_near = np.linalg.norm(points, axis=1) < FENCE
    works = np.array([call.products is not None for call in calls])[is_near]
    if works.all() or not works.any():
        return None
    return Boundary.of(points[is_near], works, rng)


def _nearby(calls: list[Call], region: Region) -> tuple[Array, Array]:
    """The coordinates and products of the calls that worked near the region; or of the nearest that can fix a plane."""
    worked = [call for call in calls if call.products is not None]
    design = region.coordinates(np.array([call.point for call in worked]))
    radii = np.linalg.norm(design, axis=1)
    radius_for_a_plane = np.sort(radii)[min(design.shape[1], len(radii) - 1)]
    is_near = radii <= max(_NEAR, radius_for_a_plane)
    return design[is_near], np.array([call.products for call in worked])[is_near]


def _best_transform(design: Array, products: Array, quantities: Indices) -> Transform:
    """The logarithm of each positive quantity, unless a quadratic predicts the quantity itself better."""
    is_positive, is_zero = np.all(products > 0, axis=0), ~products.any(axis=0)
    takes_logarithm = np.bincount(quantities, ~(is_positive | is_zero)) == 0
    can_compare = len(design) > 2 * (design.shape[1] + 1)
    if can_compare:
        # As shares of their means, the products have errors that compare with those of their logarithms.
        shares = products / np.where(is_positive, products.mean(axis=0), np.inf)
        logarithms = Transform(is_positive).forward(products)
        plain_errors = np.bincount(quantities, quadratic_hold_out_errors(design, shares))
        logarithmic_errors = np.bincount(quantities, quadratic_hold_out_errors(design, logarithms))
        takes_logarithm &= logarithmic_errors < plain_errors
    return Transform(takes_logarithm[quantities] & is_positive)
