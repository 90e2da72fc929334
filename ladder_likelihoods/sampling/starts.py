"""Where to climb from, in search of another mode.

A second mode usually differs from the first in a few parameters. Among many others, a random point of the prior tells
only of their misfit. So these starts keep most of a known peak, and are judged by what the known peaks cannot explain.
"""

from collections.abc import Iterator
from itertools import chain, zip_longest

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.sampling.climb import Position
from ladder_likelihoods.sampling.laplace import mapped, unwarping
from ladder_likelihoods.sampling.mixture import squared_distances
from ladder_likelihoods.sampling.target import Target

_SCAN_POINTS = 16  # across the prior of each parameter
_SCAN_REACH = 3.5  # sigma of a prior that is not flat
# In few dimensions, more redraws find a narrow peak. In many, no affordable number would.
_REDRAWS, _FEWEST_REDRAWS, _MOST_REDRAWS = 3000, 150, 750  # the first is divided by the square of the dimension
_SURPRISE = 1.0  # in ln p: a smaller departure from the known peaks' Gaussians shows nothing


def starts_about(target: Target, base: Position, peaks: list[Position], rng: np.random.Generator) -> Iterator[Array]:
    """Points from which to climb, most promising first. Each is the `base` peak with some coordinates changed.

    Three kinds take turns: other maxima along a scan of one coordinate; the points that lie highest above the
    Gaussians of the `peaks`; and pairs of opposite points of the prior. Peaks that are added meanwhile are heeded.
    """
    free = np.flatnonzero(~np.broadcast_to(target.pinned, target.dimensions))
    if not len(free):
        return
    scans, redraws = _scans(target, base, free, rng), _redraws(base, free, rng)
    points = np.vstack([*scans, redraws])
    heights, scanned = target.log_density(points), len(points) - len(redraws)
    maxima = _other_maxima(scans, heights[:scanned].reshape(len(free), -1), base, free)
    excess, misfit = _excess(target, peaks, points, heights)
    surprising = np.argsort(-excess / (misfit + 1))[: np.count_nonzero(excess > _SURPRISE)]
    in_turn = chain.from_iterable(zip_longest(maxima, surprising, range(scanned, len(points))))
    for index in dict.fromkeys(index for index in in_turn if index is not None and heights[index] > -np.inf):
        start = _without_misfit(target, base, peaks, points[index], float(heights[index]))
        if start is not None:
            yield start


def _scans(target: Target, base: Position, free: Indices, rng: np.random.Generator) -> Array:
    """For each free coordinate, rows that hold the others at the peak and take it evenly across its prior."""
    shares = (np.arange(_SCAN_POINTS) + rng.uniform(0.05, 0.95, (len(free), 1))) / _SCAN_POINTS
    scans = np.tile(base.point, (len(free), _SCAN_POINTS, 1))
    steps = np.where(target.flat[free, None], special.ndtri(shares), _SCAN_REACH * (2 * shares - 1))
    scans[np.arange(len(free)), :, free] = steps
    return scans


def _redraws(base: Position, free: Indices, rng: np.random.Generator) -> Array:
    """The peak with coordinates drawn anew from the prior: all the free ones in the first half, and then a few."""
    count = int(np.clip(_REDRAWS // len(free) ** 2, _FEWEST_REDRAWS, _MOST_REDRAWS)) // 2
    half = rng.standard_normal((count, len(free)))
    opposites = np.stack([half, -half], axis=1).reshape(-1, len(free))
    sizes = np.where(np.arange(2 * count) < count, len(free), np.ceil(len(free) ** rng.uniform(size=2 * count)))
    is_redrawn = rng.uniform(size=opposites.shape).argsort(axis=1) < sizes[:, None]
    points = np.tile(base.point, (2 * count, 1))
    points[:, free] = np.where(is_redrawn, opposites, base.point[free])
    return points


def _other_maxima(scans: Array, heights: Array, base: Position, free: Indices) -> list[int]:
    """The local maxima of the scans, other than the peak itself, highest first. They index all the scans' rows."""
    maxima = []
    for line, (scan, along, column) in enumerate(zip(scans, heights, free, strict=True)):
        place = int(np.searchsorted(scan[:, column], base.point[column]))
        padded = np.concatenate([[-np.inf], along[:place], [np.inf], along[place:], [-np.inf]])
        is_maximum = np.delete((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:]), place)
        maxima += (line * _SCAN_POINTS + np.flatnonzero(is_maximum)).tolist()
    return sorted(maxima, key=lambda index: -heights.flat[index])


def _excess(target: Target, peaks: list[Position], points: Array, heights: Array) -> tuple[Array, Array]:
    """By how much ln p at each point exceeds the highest of the peaks' Gaussians, and how far that one has fallen."""
    transport = unwarping(target, peaks)
    means, tops, axes, _ = map(np.array, zip(*(mapped(transport, peak) for peak in peaks), strict=True))
    positions, log_jacobians = transport.forward(points)
    expected = (tops[:, None] - squared_distances(positions, means, np.linalg.inv(axes)) / 2).max(axis=0)
    return heights - log_jacobians - expected, tops.max() - expected


def _without_misfit(target: Target, base: Position, peaks: list[Position], point: Array, height: float) -> Array | None:
    """The point, with the coordinates in which the posterior is only the peak's Gaussian moved to their best values.

    Their misfit would rule the first steps of a climb, and throw the others out of a narrow basin. None if the known
    peaks explain the point.
    """
    excess = _excess(target, peaks, point[None], np.array([height]))[0].item()
    if abs(excess) < _SURPRISE:
        return None
    changed = np.flatnonzero(point != base.point)
    put_back = np.where(np.eye(len(point), dtype=bool)[changed], base.point, point)
    losses = excess - _excess(target, peaks, put_back, target.log_density(put_back))[0]
    held = np.broadcast_to(target.pinned, len(point)).copy()
    held[changed[np.abs(losses) > _SURPRISE / 2]] = True
    if held.all() or not held[changed].any():
        return point
    transport = unwarping(target, [base])
    centre, _, axes, _ = mapped(transport, base)
    covariance, offsets = axes @ axes.T, transport.forward(point[None])[0][0] - centre
    best = centre + covariance[:, held] @ np.linalg.solve(covariance[np.ix_(held, held)], offsets[held])
    improved = transport.inverse(best[None])
    return improved[0] if target.log_density(improved).item() > height else point
