"""Finding every peak that matters, by climbs from points spread over the prior."""

import math
from functools import partial

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.sampling.climb import (
    Position,
    is_walled,
    newton_climb,
    quasi_newton_climb,
    wall_climb,
    with_scaled_axes,
)
from ladder_likelihoods.sampling.mixture import Mixture
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.target import Target, log_prior
from ladder_likelihoods.sampling.transport import TransportMap

MOST_PEAKS = 12
# Evaluations spent on climbs after the last new peak. The last pair of climbs is finished.
_PATIENCE = 850
_MOST_TRIES = 20_000
_EDGE = 3.0  # in the unit normal of a flat prior
_NEGLIGIBLE = 8.0  # in ln(mass)


def find_peaks(target: Target, start: Array | None, rng: np.random.Generator) -> list[Position]:
    """Up to MOST_PEAKS separate peaks. The first climb is from `start`, unless a survey of the prior does better."""
    points, values = _survey(target, start, rng)
    value = -np.inf if start is None else target.log_density(start[None]).item()
    if start is None or value < values.max():
        start, value = points[values.argmax()], values.max()
    peaks = [_summit(target, _approach(target, Position(start, value, 0.1 * np.eye(target.dimensions))))]
    since = target.evaluations
    for climbs, index in enumerate(_promising(points, values, peaks[0])):
        if len(peaks) == MOST_PEAKS or (climbs % 2 == 0 and target.evaluations > since + _PATIENCE):
            break
        # Peaks of one posterior tend to have one shape, so the known axes take a climb most of the way at once.
        end = quasi_newton_climb(
            target.log_density,
            Position(points[index], values[index], max(peaks, key=log_mass).axes),
            spacing=0.1,
            tolerance=0.05,
            most_steps=20,
            central=False,
            arrived=partial(_is_near, peaks=peaks),
        )
        # A peak holds at most its likelihood times the whole prior.
        least = max(map(log_mass, peaks)) - _NEGLIGIBLE
        if end.value - log_prior(end.point) < least or not _is_apart(target, end, peaks):
            continue
        near = _approach(target, end)
        if log_mass(near) > least and _is_apart(target, near, peaks):
            peak = _summit(target, near)
            if _is_apart(target, peak, peaks):
                peaks, since = [*peaks, peak], target.evaluations
    return peaks


def first_proposal(target: Target, peaks: list[Position]) -> Proposal:
    """A proposal with a component at each peak. Their masses are rough, so even a slight one gets some draws."""
    shares, transport = special.softmax([log_mass(peak) for peak in peaks]) + 0.03, _unwarping(target, peaks)
    means, _, factors, _ = map(np.array, zip(*(_into(transport, peak) for peak in peaks), strict=True))
    return Proposal((TransportedMixture(transport, Mixture(shares / shares.sum(), means, factors)),))


def log_mass(peak: Position) -> float:
    """ln of the posterior's integral about a peak, by Laplace's approximation."""
    return float(peak.value + np.linalg.slogdet(peak.axes)[1] + len(peak.point) / 2 * np.log(2 * np.pi))


def _approach(target: Target, start: Position) -> Position:
    """Climb most of the way to a peak, by slopes alone."""
    scaled = with_scaled_axes(target.log_density, start, 1 / np.abs(start.axes).max())
    return quasi_newton_climb(target.log_density, scaled, spacing=0.2, tolerance=0.1, most_steps=60)


def _summit(target: Target, near: Position) -> Position:
    """Finish a climb by Newton's steps. The differences span most of a sigma, so the axes describe the bulk."""
    transport = _unwarping(target, [near])

    def log_density(mapped: Array) -> Array:
        points = transport.inverse(mapped)
        return target.log_density(points) - transport.forward(points)[1]

    everywhere = np.ones(target.dimensions, dtype=bool)
    top = newton_climb(
        log_density, _into(transport, near), spacing=0.8, tolerance=0.3, capped=everywhere, most_steps=12, regrowth=3.9
    )
    if math.isinf(top.gain) and is_walled(log_density, top):
        # Only the unwarping makes a wall of a prior's edge.
        if (np.abs(transport.inverse(top.point[None]))[0, transport.unwarped] > _EDGE).any():
            return wall_climb(target.log_density, near, spacing=0.4, capped=everywhere)
        top = wall_climb(log_density, top, spacing=0.4, capped=everywhere)
    point = transport.inverse(top.point[None])
    return Position(
        point[0], top.value + transport.forward(point)[1].item(), top.axes / _stretches(transport, point[0])
    )


def _unwarping(target: Target, peaks: list[Position]) -> TransportMap:
    """The transport map that only undoes the warp of each flat prior whose edges are far from every peak."""
    clear = [
        special.ndtr(-np.abs(peak.point)) > 2.5 * _density(peak.point) * np.linalg.norm(peak.axes, axis=1)
        for peak in peaks
    ]
    return TransportMap(target.flat & np.all(clear, axis=0), np.zeros(target.dimensions), np.ones(target.dimensions))


def _into(transport: TransportMap, at: Position) -> Position:
    """The same position, in the coordinates of a map from `_unwarping`."""
    mapped, log_jacobian = transport.forward(at.point[None])
    return Position(mapped[0], at.value - log_jacobian.item(), at.axes * _stretches(transport, at.point))


def _stretches(transport: TransportMap, point: Array) -> Array:
    return np.where(transport.unwarped, _density(point), 1)[:, None]


def _density(point: Array) -> Array:
    return np.exp(log_prior(point[:, None]))


def _is_near(point: Array, peaks: list[Position]) -> bool:
    """Whether the point is within 3 sigma of a peak, whose own draws will find whatever else is there."""
    return any(np.linalg.norm(np.linalg.solve(peak.axes, point - peak.point)) < 3 for peak in peaks)


def _is_apart(target: Target, at: Position, peaks: list[Position]) -> bool:
    """Whether a valley lies on the straight line to each known peak."""
    shares = np.linspace(0, 1, 9)[1:-1, None]
    return not _is_near(at.point, peaks) and all(
        target.log_density(at.point + shares * (peak.point - at.point)).min() < min(at.value, peak.value) - 0.5
        for peak in peaks
    )


def _survey(target: Target, start: Array | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points of the prior and their ln p. The second half of them are the opposites of the first."""
    for size in (_survey_size(target.dimensions), _MOST_TRIES):
        half = rng.standard_normal((size // 2, target.dimensions))
        points = np.vstack([half, -half])
        if target.pinned is not None and start is not None:
            points = np.where(target.pinned, start, points[: 1 if target.pinned.all() else None])
        values = target.log_density(points)
        if target.pinned is not None or (values > -np.inf).sum() > (10 if size < _MOST_TRIES else 0):
            return points, values
    raise InputError(
        f"The posterior is zero at all of {_MOST_TRIES} points of the prior. Narrow the priors to where the theory "
        "works, or use --sampler mcmc with a `ref` there."
    )


def _survey_size(dimensions: int) -> int:
    """In few dimensions, more points find a narrow peak. In many, no affordable number would."""
    return int(np.clip(6000 // dimensions**2, 300, 1500))


def _promising(points: Array, values: Array, peak: Position) -> list[int]:
    """The rows to climb from: first those farthest from any better one (Preuss 2010), each then its opposite."""
    allowed = np.flatnonzero(values > -np.inf)[: _survey_size(points.shape[1])]
    places, heights = special.ndtr(np.vstack([points[allowed], peak.point])), np.append(values[allowed], np.inf)
    gaps = np.linalg.norm(places[:-1, None] - places, axis=-1)
    order = allowed[np.argsort(-np.where(heights > heights[:-1, None], gaps, np.inf).min(axis=1))]
    pairs = np.column_stack([order, (order + len(points) // 2) % len(points)]).ravel().tolist()
    return [index for index in dict.fromkeys(pairs) if values[index] > -np.inf]
