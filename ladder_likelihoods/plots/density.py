"""The densities of one parameter and of a pair, where they are defined."""

from typing import Any, NamedTuple

import numpy as np
from getdist.densities import getContourLevels
from scipy import ndimage

from ladder_likelihoods.arrays import Array, Mask

_LEVELS = (0.95, 0.68)
_FEWEST_DEFINED = 30  # samples, for a density
_TAIL, _ASTRAY = 0.001, 1.5  # the share in each tail; and how far a stray is, in widths of what lies between them
_REACH, _CELLS = 4.5, 72  # the grid of a nearly Gaussian pair: its half-width in sigma, and its size
# Such a pair has third and fourth moments this near to a Gaussian's, along each of four directions.
_MOST_SKEWNESS, _MOST_KURTOSIS = 0.2, 0.4
_DIRECTIONS = np.array([np.cos(angles := np.pi / 4 * np.arange(4)), np.sin(angles)])


class Contours(NamedTuple):
    """A density on a grid, and its levels that enclose 95% and 68%."""

    x: Array
    y: Array
    density: Array
    levels: Array


def part_to_draw(run: Any, *names: str) -> Any:
    """The run's samples at which none of these parameters is NaN or astray. None if it lacks one, or too few remain."""
    if not all(name in run.index for name in names):
        return None
    is_defined = np.array(np.isfinite([run[name] for name in names]).all(axis=0))
    if is_defined.sum() < min(_FEWEST_DEFINED, len(is_defined)):
        return None
    is_drawn = is_defined.copy()
    for name in names:
        is_drawn[is_defined] &= ~_is_astray(run[name][is_defined], run.weights[is_defined])
    if is_drawn.all():
        return run
    part = run.copy()
    part.filter(is_drawn)
    part.updateBaseStatistics()
    for name in names:  # `contours` uses what GetDist finds on the way
        part.get1DDensity(name)
    return part


def _is_astray(values: Array, weights: Array) -> Mask:
    """The few samples that lie far beyond all the rest. GetDist's bins span every sample, and would be too coarse."""
    order = np.argsort(values)
    low, high = np.interp([_TAIL, 1 - _TAIL], np.cumsum(weights[order]) / weights.sum(), values[order])
    return (np.abs(values - (low + high) / 2) > _ASTRAY * (high - low)) & (high > low)


def marginal(run: Any, name: str) -> Any:
    """GetDist's density of one parameter where it is defined, or None."""
    part = part_to_draw(run, name)
    return None if part is None else part.get1DDensity(name)


def contours(samples: Any, x: str, y: str) -> Contours:
    """From GetDist's `samples`, whose 1D densities have been computed.

    GetDist's search for the best kernel takes most of a triangle's time. For a nearly Gaussian pair, away from any
    prior's edge, that kernel is known.
    """
    values, weights = np.column_stack([samples[x], samples[y]]), samples.weights / samples.weights.sum()
    parameters = [samples.paramNames.parWithName(name) for name in (x, y)]
    mean, sigma = np.array([[each.mean, each.err] for each in parameters]).T
    correlation = weights @ ((values - mean) / sigma).prod(axis=1)
    if abs(correlation) < 1 - 1e-9 and not any(each.has_limits or each.periodic for each in parameters):
        root = sigma[:, None] * np.array([[1, 0], [correlation, np.sqrt(1 - correlation**2)]])
        whitened = np.linalg.solve(root, (values - mean).T).T
        along = whitened @ _DIRECTIONS
        squares = along * along
        skewness, kurtosis = weights @ (squares * along), weights @ (squares * squares) - 3
        if np.abs(skewness).max() < _MOST_SKEWNESS and np.abs(kurtosis).max() < _MOST_KURTOSIS:
            count = min(samples.getEffectiveSamplesGaussianKDE(samples.index[name]) for name in (x, y))
            grid, density = _smoothed(whitened, weights, count)
            across, up = mean[:, None, None] + np.tensordot(root, grid, 1)
            return Contours(across, up, density, getContourLevels(density, _LEVELS))
    found = samples.get2DDensity(x, y)
    return Contours(found.x, found.y, found.P, found.getContourLevels(_LEVELS))


def _smoothed(whitened: Array, weights: Array, count: float) -> tuple[Array, Array]:
    """A kernel estimate from `count` independent samples, which are first drawn in by as much as it spreads them.

    So it keeps their covariance, and has no bias for a Gaussian. The width is the one that GetDist aims at for that.
    """
    width, (edges, step) = min(1.1 * count**-0.1, 0.7), np.linspace(-_REACH, _REACH, _CELLS + 1, retstep=True)
    across, up = np.sqrt(1 - width**2) * whitened.T
    counts, centres = np.histogram2d(across, up, edges, weights=weights)[0], edges[1:] - step / 2
    grid = np.array(np.meshgrid(centres, centres, indexing="ij"))
    return grid, ndimage.gaussian_filter(counts, width / step, mode="constant")
