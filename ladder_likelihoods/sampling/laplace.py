"""One peak of a target: the climb to it, and Laplace's approximation there."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.climb import (
    LogDensity,
    Position,
    is_walled,
    long_climb,
    newton_climb,
    quasi_newton_climb,
    wall_climb,
    with_scaled_axes,
)
from ladder_likelihoods.sampling.mixture import Mixture
from ladder_likelihoods.sampling.proposal import TransportedMixture
from ladder_likelihoods.sampling.target import Target, log_prior
from ladder_likelihoods.sampling.transport import TransportMap

_EDGE = 3.0  # in the unit normal of a flat prior
_CLEAR = 2.5  # sigma from a peak to the edge of a flat prior, beyond which that edge is ignored
# Steps by slopes alone are this divided by the dimension, within these bounds. In many, Newton's are the better.
_APPROACH, _FEWEST_STEPS, _MOST_STEPS = 500, 15, 60
_MOST_CHANGES = 4  # of the coordinates, in one climb
_SHORT_OF_PEAK = 1.0  # in ln p
_LEAST_SHARE = 0.03  # of a peak in the fit. Its mass is rough, so even a slight one gets some draws


def approach(target: Target, start: Position, arrived: Callable[[Array], bool] = lambda point: False) -> Position:
    """Climb most of the way to a peak by slopes alone, or until it has `arrived` at a point.

    It begins in the parameters themselves, where a linear degeneracy is straight. If the edge of a prior stops that,
    it goes on in the target's own coordinates, which have no edges.
    """
    start = with_scaled_axes(target.log_density, start, 1 / np.abs(start.axes).max())
    steps = int(np.clip(_APPROACH // target.dimensions, _FEWEST_STEPS, _MOST_STEPS))
    climb = partial(quasi_newton_climb, spacing=0.2, tolerance=0.1, most_steps=steps)
    straight = TransportMap.unwarping(target.flat & (np.abs(start.point) < _EDGE))
    # With the target's own heights, which fall towards the edges.
    end = climb(
        lambda positions: target.log_density(straight.inverse(positions)),
        mapped(straight, start)._replace(value=start.value),
        arrived=lambda position: arrived(straight.inverse(position[None])[0]),
    )
    end = unmapped(straight, end)._replace(value=end.value)
    if math.isfinite(end.gain) or arrived(end.point) or unwarping(target, [end]).unwarped[target.flat].all():
        return end
    return climb(target.log_density, end, arrived=arrived)


def summit(target: Target, near: Position) -> Position:
    """Finish a climb by Newton's steps. The differences span most of a sigma, so the axes describe the bulk.

    The steps show which edges of the priors are near, so the coordinates may change on the way.
    """
    for changes_left in reversed(range(_MOST_CHANGES + 1)):
        transport = unwarping(target, [near])
        is_unfit = partial(_is_unfit, target, transport) if changes_left else lambda at: False
        log_density, everywhere = mapped_density(target, transport), np.ones(target.dimensions, dtype=bool)
        top = newton_climb(
            log_density,
            mapped(transport, near),
            0.8,
            0.3,
            everywhere,
            most_steps=12,
            regrowth=3.9,
            interrupted=is_unfit,
        )
        # Within a posterior, ln p varies by less than its dimension, and Newton's steps soon arrive.
        is_far_out = top.gain > _SHORT_OF_PEAK and unmapped(transport, top).value > near.value + target.dimensions
        if is_far_out and 0 < changes_left < _MOST_CHANGES:
            point, value = long_climb(target.log_density, (stalled := unmapped(transport, top)).point)
            if value > stalled.value + _SHORT_OF_PEAK:
                near = approach(target, Position(point, value, 0.1 * np.eye(len(point))))
                continue
        if is_unfit(top):
            near = unmapped(transport, top)
            continue
        if top.gain < _SHORT_OF_PEAK or not changes_left:
            break
        # Newton's steps stall on a thin ridge that a warped coordinate bends.
        stalled = unmapped(transport, top)
        if (further := approach(target, stalled)).value < stalled.value + _SHORT_OF_PEAK:
            break
        near = further
    if math.isinf(top.gain) and is_walled(log_density, top):
        # Only the unwarping makes a wall of a prior's edge.
        if (np.abs(transport.inverse(top.point[None]))[0, transport.unwarped] > _EDGE).any():
            return wall_climb(target.log_density, near, spacing=0.4, capped=everywhere)
        top = wall_climb(log_density, top, spacing=0.4, capped=everywhere)
    return unmapped(transport, top)


def _is_unfit(target: Target, transport: TransportMap, at: Position) -> bool:
    """Whether this position, in the map's coordinates, is near the edge of a prior that the map has unwarped."""
    return bool((transport.unwarped & ~unwarping(target, [unmapped(transport, at)]).unwarped).any())


def log_mass(peak: Position) -> float:
    """ln of the posterior's integral about a peak, by Laplace's approximation."""
    return float(peak.value + np.linalg.slogdet(peak.axes)[1] + len(peak.point) / 2 * np.log(2 * np.pi))


def laplace_fit(target: Target, peaks: list[Position], log_shares: Array | None = None) -> TransportedMixture:
    """A mixture with a component at each peak. Their shares follow their masses, unless they are given."""
    shares = special.softmax(list(map(log_mass, peaks)) if log_shares is None else log_shares) + _LEAST_SHARE
    transport = unwarping(target, peaks)
    means, _, factors, _ = map(np.array, zip(*(mapped(transport, peak) for peak in peaks), strict=True))
    return TransportedMixture(transport, Mixture(shares / shares.sum(), means, factors))


def unwarping(target: Target, peaks: list[Position]) -> TransportMap:
    """The transport map that only undoes the warp of each flat prior whose edges are far from every peak."""
    clear = [
        special.ndtr(-np.abs(peak.point)) > _CLEAR * _density(peak.point) * np.linalg.norm(peak.axes, axis=1)
        for peak in peaks
    ]
    return TransportMap.unwarping(target.flat & np.all(clear, axis=0))


def mapped_density(target: Target, transport: TransportMap) -> LogDensity:
    """The target's ln p in the coordinates of a map."""

    def log_density(positions: Array) -> Array:
        points = transport.inverse(positions)
        return target.log_density(points) - transport.forward(points)[1]

    return log_density


def mapped(transport: TransportMap, at: Position) -> Position:
    """The same position, in the coordinates of a map from `unwarping`."""
    positions, log_jacobian = transport.forward(at.point[None])
    return Position(positions[0], at.value - log_jacobian.item(), at.axes * _stretches(transport, at.point), at.gain)


def unmapped(transport: TransportMap, at: Position) -> Position:
    """The inverse of `mapped`."""
    points = transport.inverse(at.point[None])
    value = at.value + transport.forward(points)[1].item()
    return Position(points[0], value, at.axes / _stretches(transport, points[0]), at.gain)


def _stretches(transport: TransportMap, point: Array) -> Array:
    return np.where(transport.unwarped, _density(point), 1)[:, None]


def _density(point: Array) -> Array:
    return np.exp(log_prior(point[:, None]))
