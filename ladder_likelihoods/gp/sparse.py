"""A process for many points: a covariance of compact support, and kriging from each point's nearest neighbours.

The covariance has unit amplitude, and is zero between points that are a range or more apart. A prediction solves
the system of its neighbours alone, so the matrix that turns values into predictions has a fixed number in each row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.spatial import KDTree

from ladder_likelihoods.arrays import Array, Indices

NEIGHBOURS = 48
_BATCH = 32  # systems solved at once, whose matrices then stay in the processor's cache
# A neighbour may be, at worst, this share further than the true one of its rank. It is faster, and as accurate.
_SEARCH_SLACK = 1.0


def wendland(r: Array, dimensions: int) -> tuple[Array, Array]:
    """The correlation at r ranges, and its derivative in r^2 / 2 (Rasmussen & Williams 2006, eq. 4.21, q = 1).

    It is (1 - r)^n (1 + n r) below r = 1, with the least n that is positive definite in these dimensions.
    """
    power = dimensions // 2 + 3
    gap = np.maximum(1 - r, 0)
    slope = gap * gap
    for _ in range(power - 3):
        slope *= gap
    gap *= slope
    gap *= power * r + 1
    slope *= -power * (power + 1)
    return gap, slope


def _solve(matrices: Array, sides: Array) -> Array:
    """By Cholesky in single precision, twice as fast as NumPy's stacked solver.

    Rounding can spoil a matrix only for a point that is ranges away from all others. Its side, and result, are zero.
    """
    return np.array([lapack.sposv(matrix.T, side, lower=True)[1] for matrix, side in zip(matrices, sides, strict=True)])


@dataclass(frozen=True)
class SparseProcess:
    """Values at rows of points `x`, with a range for each input. `nuggets` are the noise variances over amplitude^2."""

    x: Array
    values: Array
    nuggets: Array
    ranges: Array

    def neighbours(self, x: Array) -> tuple[Array, Indices]:
        """For each new point, the distances in ranges of its neighbours, and their rows. The nearest is first."""
        return self._tree.query(x / self.ranges, NEIGHBOURS, eps=_SEARCH_SLACK)

    def other_neighbours(self, rows: Indices) -> tuple[Array, Indices]:
        """The same for the process's own points, each without itself."""
        distances, found = self._tree.query(self._scaled[rows], NEIGHBOURS + 1, eps=_SEARCH_SLACK)
        # Where points coincide, a point need not be the first of its own neighbours.
        others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(distances, others, 1), np.take_along_axis(found, others, 1)

    def predict(self, x: Array, neighbours: Indices) -> tuple[Array, Array]:
        """The mean at each point given its neighbours, and the share of the prior variance that is left."""
        mean, variance = np.empty((2, len(x)))
        for start in range(0, len(x), _BATCH):
            batch = slice(start, start + _BATCH)
            _, (matrices, _), (cross, _) = self._systems(x[batch], neighbours[batch])
            weights = _solve(matrices, cross)
            mean[batch] = (weights * self.values[neighbours[batch]]).sum(axis=1)
            variance[batch] = 1 - (weights * cross).sum(axis=1)
        return mean, np.maximum(variance, 1e-6)

    def gradient(self, x: Array, neighbours: Indices) -> tuple[Array, Array]:
        """The mean, and its derivatives in the logarithm of each range and, last, of a factor on all the nuggets.

        With weights w = K^-1 k and a = K^-1 y, the mean changes by a . dk - w . dK a.
        """
        offsets, (matrices, slopes), (cross, cross_slopes) = self._systems(x, neighbours)
        values = self.values[neighbours]
        solved = _solve(matrices, np.stack([cross, values], axis=2))
        weights, dual = solved[..., 0], solved[..., 1]
        pairs = slopes * weights[:, :, None] * dual[:, None]
        # Each pair's squared separation is expanded, so that no array holds every pair in every dimension.
        own = pairs.sum(axis=1) + pairs.sum(axis=2) - cross_slopes * dual
        by_range = ((own[..., None] * offsets - 2 * pairs @ offsets) * offsets).sum(axis=1)
        by_nugget = -(weights * dual * self.nuggets[neighbours]).sum(axis=1)
        return (weights * values).sum(axis=1), np.column_stack([by_range, by_nugget])

    def _systems(self, x: Array, neighbours: Indices) -> tuple[Array, tuple[Array, Array], tuple[Array, Array]]:
        """The neighbours' offsets from each point; and `wendland` among them, with the noise, and to the point."""
        # Offsets are small, so single precision holds them well, at twice the speed.
        offsets: Any = (self._scaled[neighbours] - (x / self.ranges)[:, None]).astype(np.float32)
        squares = np.einsum("ijk,ijk->ij", offsets, offsets)
        between = offsets @ np.ascontiguousarray(-2 * offsets.transpose(0, 2, 1))
        between += squares[:, None]
        between += squares[:, :, None]
        matrices, slopes = wendland(np.sqrt(np.abs(between, out=between), out=between), x.shape[1])
        diagonal = np.arange(neighbours.shape[1])
        matrices[:, diagonal, diagonal] = 1 + self.nuggets[neighbours]
        return offsets, (matrices, slopes), wendland(np.sqrt(squares), x.shape[1])

    @cached_property
    def _scaled(self) -> Array:
        return self.x / self.ranges

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._scaled, leafsize=32, balanced_tree=False)
