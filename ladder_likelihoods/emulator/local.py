"""A surrogate of a theory over one posterior, fitted to the calls that lie there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.emulator.aligned import AlignedSurrogate, tolerances_of
from ladder_likelihoods.emulator.boundary import Boundary
from ladder_likelihoods.emulator.encoding import Transform
from ladder_likelihoods.emulator.products import ABSENT, NotEmulable
from ladder_likelihoods.emulator.surrogate import quadratic_hold_out_errors, supports_processes
from ladder_likelihoods.moments import about_circular_mean, weighted_covariance, weighted_mean, wrapped_difference

FENCE = 12.0  # in sigma of the region. Past it a surrogate would be guessing.
_NEAR = 8.0  # in the same, for the calls that are fitted
_LEAST_RATIO = 1e-3  # of a parameter to its centre, under which its logarithm is not followed
_JITTER = 1e-10  # as a share of each variance. It keeps a thin region's covariance positive definite.


class Call(NamedTuple):
    """The real theory at a point. `row` is what the model gave, and `products` is None if the theory failed."""

    point: Array
    row: Array
    products: Array | None


@dataclass(frozen=True)
class Region:
    """The mean and covariance, in one mode, of the `slow` parameters, which are those that the theory depends on.

    `periods` has one entry for each of those, which is 0 unless it is periodic. Distances go the short way round.
    Those at the places in `logarithmic` are measured by their logarithms.
    """

    slow: Mask
    periods: Array
    centre: Array
    covariance: Array
    logarithmic: tuple[int, ...] = ()

    @classmethod
    def of(cls, slow: Mask, periods: Array, points: Array, weights: Array) -> "Region":
        """The region of weighted samples, each a row of all the sampled parameters."""
        values = about_circular_mean(points[:, slow], weights, periods)
        return cls(slow, periods, weighted_mean(values, weights), weighted_covariance(values, weights))

    def widened(self, other: "Region", share: float) -> "Region":
        """This region, with a `share` of the other's covariance added."""
        return replace(self, covariance=self.covariance + share * other.covariance)

    def moved_to(self, point: Array) -> "Region":
        """A region of the same shape about one point of all the sampled parameters."""
        return replace(self, centre=point[self.slow])

    def coordinates(self, points: Array) -> Array:
        """From rows of all the sampled parameters to rows of the slow ones, centred and whitened."""
        offsets = wrapped_difference(points[:, self.slow] - self.centre, self.periods)
        if places := list(self.logarithmic):
            centre = self.centre[places]
            offsets[:, places] = centre * np.log(np.maximum(1 + offsets[:, places] / centre, _LEAST_RATIO))
        return offsets @ self._whitening.T

    def radius(self, points: Array) -> Array:
        """Each point's Mahalanobis distance from the centre, in sigma."""
        return np.linalg.norm(self.coordinates(points), axis=1)

    def count_near(self, calls: list[Call]) -> int:
        """How many of the calls an emulator of this region would be fitted to."""
        return len(_nearby(calls, self))

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariance + np.diag(_JITTER * self.covariance.diagonal())))


def nearest_region(regions: Sequence[Region], points: Array) -> Indices:
    """For each point, the place of the region from whose centre it is fewest sigma."""
    return np.argmin([region.radius(points) for region in regions], axis=0)


@dataclass(frozen=True)
class PartlyDefined:
    """Some `entries` of the products, which are NaN or infinite at the same calls and finite at the others.

    The `surrogate` is fitted to the calls at which they are finite. The `boundary` parts those from the others, and is
    None if no plane or quadric does. The nearest call of the `design` then decides.
    """

    entries: Indices
    undefined: Array  # their values at a call where they are not finite
    design: Array
    is_defined: Mask
    surrogate: AlignedSurrogate
    boundary: Boundary | None

    @classmethod
    def of(cls, design: Array, products: Array, entries: Indices, rng: np.random.Generator) -> "PartlyDefined":
        values, boundary = products[:, entries], None
        is_defined = np.isfinite(values[:, 0])
        surrogate = AlignedSurrogate.of(design[is_defined], values[is_defined], np.arange(len(entries)))
        with suppress(NotEmulable):
            boundary = Boundary.of(design, is_defined, rng)
        return cls(entries, values[~is_defined][0], design, is_defined, surrogate, boundary)

    def __call__(self, coordinates: Array) -> Array:
        if self.boundary is None:
            is_defined = self.is_defined[np.linalg.norm(self.design - coordinates, axis=1).argmin()]
        else:
            is_defined = self.boundary.votes(coordinates[None])[0] >= 0.5
        return self.surrogate(coordinates) if is_defined else self.undefined


@dataclass(frozen=True)
class LocalEmulator:
    """A theory's vector of products as a function of the sampled parameters, and the edge of where the theory works.

    The `fixed` entries are not fitted, and are given their `fixed_values` bit for bit. They are those that every call
    gave alike, such as a grid that a likelihood searches, and those past the end of the shortest call's array.
    The surrogate takes the coordinates of `inputs`, which is the region or that with logarithms.
    """

    region: Region
    inputs: Region
    surrogate: AlignedSurrogate
    transform: Transform
    fixed: Indices
    fixed_values: Array
    partly_defined: tuple[PartlyDefined, ...]
    boundary: Boundary | None

    @classmethod
    def of(cls, calls: list[Call], region: Region, quantities: Indices, rng: np.random.Generator) -> "LocalEmulator":
        """Fit the calls near the `region`. `quantities` is that of the products' `Layout`."""
        near = _nearby(calls, region)
        points = np.array([call.point for call in near])
        design = region.coordinates(points)
        products = with_common_lengths(np.array([call.products for call in near]))
        is_finite = np.isfinite(products)
        is_fixed = (products == products[0]).all(axis=0) | ~is_finite.any(axis=0)
        is_smooth = is_finite.all(axis=0) & ~is_fixed

        smooth = np.where(is_smooth, products, 0)
        transform = _best_transform(design, smooth, quantities)
        outputs = transform.forward(smooth)
        inputs = _with_best_logarithms(region, points, (outputs - outputs[0]) / tolerances_of(outputs, quantities))
        surrogate = AlignedSurrogate.of(inputs.coordinates(points), outputs, quantities)

        others = np.flatnonzero(~(is_smooth | is_fixed))
        patterns = np.unique(is_finite[:, others], axis=1).T
        groups = (others[(pattern == is_finite[:, others].T).all(axis=1)] for pattern in patterns)
        partly_defined = tuple(PartlyDefined.of(design, products, entries, rng) for entries in groups)
        fixed, boundary = np.flatnonzero(is_fixed), boundary_of(calls, region, rng)
        return cls(region, inputs, surrogate, transform, fixed, products[0, fixed], partly_defined, boundary)

    def __call__(self, point: Array) -> Array:
        """The vector of products at one point of all the sampled parameters."""
        products = self.transform.invert(self.surrogate(self.inputs.coordinates(point[None])[0]))
        products[self.fixed] = self.fixed_values
        for part in self.partly_defined:
            products[part.entries] = part(self.region.coordinates(point[None])[0])
        return products

    def in_lengths(self, points: Array) -> Array:
        """Coordinates for these points in which the products are equally hard to predict in every direction."""
        return self.inputs.coordinates(points) @ self.surrogate.axes / self.surrogate.lengths

    def votes(self, points: Array) -> Array:
        """How sure it is, from 0 to 1, that the theory works at each point."""
        if self.boundary is None:
            return np.ones(len(points))
        return self.boundary.votes(self.region.coordinates(points))


@dataclass(frozen=True)
class Patchwork:
    """A `LocalEmulator` for each mode of the posterior. A point is served by the one whose region is nearest."""

    patches: tuple[LocalEmulator, ...]

    @property
    def regions(self) -> list[Region]:
        return [patch.region for patch in self.patches]

    def __call__(self, point: Array) -> Array:
        """The vector of products at one point of all the sampled parameters."""
        return self.patches[nearest_region(self.regions, point[None])[0] if len(self.patches) > 1 else 0](point)

    def radius(self, points: Array) -> Array:
        """Each point's distance from the centre of its region, in sigma."""
        return np.min([region.radius(points) for region in self.regions], axis=0)

    def votes(self, points: Array) -> Array:
        """How sure it is, from 0 to 1, that the theory works at each point."""
        votes = np.array([patch.votes(points) for patch in self.patches])
        return votes[nearest_region(self.regions, points), np.arange(len(points))]


def with_common_lengths(products: Array) -> Array:
    """Rows of products, with each array ending where the shortest does."""
    return np.where((products == ABSENT).any(axis=0), ABSENT, products)


def boundary_of(calls: list[Call], region: Region, rng: np.random.Generator) -> Boundary | None:
    """The edge between the calls that worked and those that failed. None unless both kinds lie within the FENCE."""
    return _edge_between(calls, [call.products is not None for call in calls], region, rng)


def boundary_of_entry(calls: list[Call], region: Region, rng: np.random.Generator, entry: int) -> Boundary | None:
    """The edge between the calls at which this entry of the products is finite and the others, if there is one."""
    near = _nearby(calls, region)
    with suppress(NotEmulable):
        return _edge_between(near, [np.isfinite(np.asarray(call.products)[entry]) for call in near], region, rng)
    return None


def _edge_between(calls: list[Call], sides: list[bool], region: Region, rng: np.random.Generator) -> Boundary | None:
    points = region.coordinates(np.array([call.point for call in calls]))
    is_near = np.linalg.norm(points, axis=1) < FENCE
    is_inside = np.array(sides)[is_near]
    if is_inside.all() or not is_inside.any():
        return None
    return Boundary.of(points[is_near], is_inside, rng)


def _nearby(calls: list[Call], region: Region) -> list[Call]:
    """The calls that worked near the region; or the nearest that can fix a plane."""
    worked = [call for call in calls if call.products is not None]
    radii = region.radius(np.array([call.point for call in worked]))
    radius_for_a_plane = np.sort(radii)[min(len(region.centre), len(radii) - 1)]
    return [call for call, radius in zip(worked, radii, strict=True) if radius <= max(_NEAR, radius_for_a_plane)]


def _with_best_logarithms(region: Region, points: Array, outputs: Array) -> Region:
    """The region, with the logarithms of its positive parameters if a quadratic in those predicts the outputs better.

    Theories are often near to power laws, which matters if the posterior is wide.
    """
    is_positive = (points[:, region.slow] > 0).all(axis=0) & (region.centre > 0) & (region.periods == 0)
    if not (is_positive.any() and supports_processes(region.coordinates(points))):
        return region
    # The same sums of squares, in a column for each call at most.
    compressed = np.transpose(np.linalg.qr(outputs.T, mode="r"))

    def error(inputs: Region) -> float:
        return float(quadratic_hold_out_errors(inputs.coordinates(points), compressed).sum())

    logged = replace(region, logarithmic=tuple(np.flatnonzero(is_positive).tolist()))
    return min(region, logged, key=error)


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
