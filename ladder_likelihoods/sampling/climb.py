"""Climbing a log-density by finite differences. Points are evaluated in batches, which a caller may share out."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask

LogDensity = Callable[[Array], Array]  # one value for each row, and -inf where a point is rejected
_MOST_STEPS = 150


class Position(NamedTuple):
    """The columns of `axes` are independent steps of 1 sigma. `gain` is what one more step should add to `value`."""

    point: Array
    value: float
    axes: Array
    gain: float = math.inf


def with_scaled_axes(log_density: LogDensity, at: Position, longest: float) -> Position:
    """Lengthen or shorten each axis, by at most `longest` in all, until the density bends by about 1 along it."""
    scales, unsettled = np.ones(len(at.point)), np.arange(len(at.point))
    for _ in range(8):
        up, down = _either_side(log_density, at.point, (at.axes * scales).T[unsettled])
        with np.errstate(divide="ignore"):
            factors = np.where(np.isfinite(up + down), np.abs(up + down - 2 * at.value) ** -0.5, 0.2).clip(0.01, 10)
        factors = np.minimum(factors, longest / scales[unsettled])
        scales[unsettled] *= factors
        if not len(unsettled := unsettled[(factors < 0.3) | (factors > 3)]):
            break
    return at._replace(axes=at.axes * scales)


def quasi_newton_climb(
    log_density: LogDensity,
    start: Position,
    spacing: float,
    tolerance: float,
    most_steps: int,
    central: bool = True,
    arrived: Callable[[Array], bool] = lambda point: False,
) -> Position:
    """BFGS, which needs slopes alone. The gain is infinite if it stops at a wall, or for want of steps.

    `spacing` is that of the differences, in sigma. SciPy's BFGS would spend a whole gradient on each trial of a step.
    """
    point, value, axes, _ = start
    earlier: tuple[Array, Array] | None = None
    for _ in range(most_steps):
        if arrived(point):
            break
        if central:
            up, down = _either_side(log_density, point, spacing * axes.T)
        else:  # the far side is that of a peak of 1 sigma
            up = log_density(point + spacing * axes.T)
            down = 2 * value - up - spacing**2
        if not np.isfinite(up).all() or not np.isfinite(down).all():
            break
        slopes = (up - down) / (2 * spacing)
        if earlier is not None and (bend := earlier[0] @ (change := earlier[1] - slopes)) > 0:
            # The update of the inverse Hessian, as one of its factor (Brodlie, Gourlay & Greenstadt 1973).
            step = earlier[0]
            update = np.eye(len(point)) + np.outer(step, step / math.sqrt(bend * (step @ step)) - change / bend)
            axes, slopes = axes @ update, update.T @ slopes
        gain, last = float(slopes @ slopes / 2), value
        share, value = _line_search(log_density, point, value, axes @ slopes)
        point, earlier = point + share * axes @ slopes, (share * slopes, slopes)
        if value - last < tolerance and (gain < tolerance or value - last < gain / 100):
            return Position(point, value, axes, gain)
    return Position(point, value, axes)


def newton_climb(
    log_density: LogDensity,
    start: Position,
    spacing: float,
    tolerance: float,
    capped: Mask,
    most_steps: int = _MOST_STEPS,
    regrowth: float = 2.0,
) -> Position:
    """Newton's steps, with every second difference. The gain is infinite if it stops at a wall, or for want of steps.

    No axis grows past 1 in the `capped` coordinates, as one would along which the density is flat. The differences are
    taken again after an axis has grown by `regrowth`; 4 is the most in one step.
    """
    (point, value, axes, _), idle = start, 0
    for step in range(most_steps):
        local = _quadratic(log_density, point, value, axes, spacing, whitened=step > 0)
        if local is None:
            break
        sizes = np.maximum(np.abs(local.curvatures), 1e-4)
        gain, last = math.inf if local.walled else float(np.sum(local.slopes**2 / sizes) / 2), value
        axes = local.axes / np.sqrt(np.maximum(sizes, 1 / 16))
        axes /= np.abs(axes[capped]).max(axis=0, initial=1)
        # Along an axis that curves upwards, even a point with no slope is left.
        move = local.axes @ (local.slopes / sizes + (local.curvatures < -0.01) * np.copysign(0.5, local.slopes))
        share, value = _line_search(log_density, point, value, move)
        point = point + share * move
        stalled = value - last < tolerance and (gain < tolerance or value - last < gain / 100)
        idle = idle + 1 if stalled else 0
        # Along axes far shorter than 1 sigma, a slope is lost in rounding or in noise.
        grown = (np.linalg.norm(axes, axis=0) > regrowth * np.linalg.norm(local.axes, axis=0)).any()
        if stalled and (not grown or idle > 8):
            return Position(point, value, axes, gain)
    return Position(point, value, axes)


def is_noisy(log_density: LogDensity, at: Position, spacing: float) -> bool:
    """Seen this closely, a smooth peak is hardly sharper than its axes say."""
    bends = np.abs(sum(_either_side(log_density, at.point, spacing * at.axes.T)) - 2 * at.value)
    return bool((np.isfinite(bends) & (bends > 3 * spacing**2)).any())


class _Quadratic(NamedTuple):
    """A log-density about a point: its slope and its negative curvature along each of the columns of `axes`."""

    axes: Array
    slopes: Array
    curvatures: Array
    walled: bool  # some step met a point where the density is zero


def _either_side(log_density: LogDensity, point: Array, steps: Array) -> Array:
    return log_density(point + np.vstack([steps, -steps])).reshape(2, -1)


def _quadratic(
    log_density: LogDensity, point: Array, value: float, axes: Array, spacing: float, whitened: bool
) -> _Quadratic | None:
    """By central differences. None at a wall, where the density falls to zero within any spacing.

    If the axes were `whitened` by the last step and are still of 1 sigma, they are taken to be still independent.
    """
    axes, sides = axes.copy(), np.empty((2, len(point)))
    blocked: Any = np.ones(len(point), dtype=bool)
    for shrunk in range(7):
        if shrunk == 6:
            return None
        sides[:, blocked] = _either_side(log_density, point, spacing * axes.T[blocked])
        if not (blocked := ~np.isfinite(sides).all(axis=0)).any():
            break
        axes[:, blocked] /= 4
    bends = sides.sum(axis=0) - 2 * value
    hessian, (i, j) = np.diag(bends), np.triu_indices(len(point), 1)
    if len(i) and not (whitened and (np.abs(bends / spacing**2 + 1) < 0.15).all()):
        both = _either_side(log_density, point, spacing * (axes.T[i] + axes.T[j])).sum(axis=0) - 2 * value
        hessian[i, j] = hessian[j, i] = np.where(np.isfinite(both), (both - bends[i] - bends[j]) / 2, 0)
    curvatures, rotation = np.linalg.eigh(-hessian / spacing**2)
    return _Quadratic(axes @ rotation, rotation.T @ (sides[0] - sides[1]) / (2 * spacing), curvatures, shrunk > 0)


def _line_search(log_density: LogDensity, point: Array, value: float, step: Array) -> tuple[float, float]:
    """The best multiple of the step while they gain, or else the first fraction that does; and the value there."""
    best, share = (0.0, value), 1.0
    while share < 100 and (trial := log_density((point + share * step)[None]).item()) > best[1]:
        best, share = (share, trial), 2 * share
    while share > 1e-6 and not best[0]:
        share /= 3
        if (trial := log_density((point + share * step)[None]).item()) > value:
            best = share, trial
    return best
