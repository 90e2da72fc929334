"""Climbing a log-density by finite differences. Points are evaluated in batches, which a caller may share out."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array, Mask

LogDensity = Callable[[Array], Array]  # one value for each row, and -inf where a point is rejected
_MOST_STEPS, _MOST_WALL_STEPS = 150, 20
_LONG_STEPS, _TINY_STEP = 10, 1e-6  # the most steps of a long climb, for each dimension; and its differences
_UNCHANGED = 0.15  # the share by which the curvature along an axis may differ from that of 1 sigma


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


@np.errstate(over="ignore")  # of the gain, on a wild slope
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


def long_climb(log_density: LogDensity, point: Array) -> tuple[Array, float]:
    """SciPy's L-BFGS, with tiny differences: the highest point that it sees, and the value there.

    It is slow on a Gaussian peak, but it needs no scale, so it also crosses tails in which ln p has no curvature.
    """
    best = point, -math.inf

    def cost_and_slopes(at: Array) -> tuple[float, Array]:
        nonlocal best
        values = log_density(np.vstack([at, at + _TINY_STEP * np.eye(len(at))]))
        best = (at.copy(), values[0]) if values[0] > best[1] else best
        if not np.isfinite(values).all():
            return math.inf, np.zeros(len(at))
        return -values[0], (values[0] - values[1:]) / _TINY_STEP

    options = {"maxcor": 2 * len(point), "ftol": 1e-5, "maxfun": _LONG_STEPS * len(point)}
    optimize.minimize(cost_and_slopes, point, jac=True, method="L-BFGS-B", options=options)
    return best


def newton_climb(
    log_density: LogDensity,
    start: Position,
    spacing: float,
    tolerance: float,
    capped: Mask,
    most_steps: int = _MOST_STEPS,
    regrowth: float = 2.0,
    interrupted: Callable[[Position], bool] = lambda position: False,
) -> Position:
    """Newton's steps, with every second difference. The gain is infinite if it stops at a wall, or for want of steps.

    No axis grows past 1 in the `capped` coordinates, as one would along which the density is flat. The differences are
    taken again after an axis has grown by `regrowth`; 4 is the most in one step. It may be `interrupted` after a step.
    """
    (point, value, axes, _), idle = start, 0
    for step in range(most_steps):
        local = _quadratic(log_density, point, value, axes, spacing, whitened=step > 0)
        if local is None:
            break
        gain, last = math.inf if local.walled else local.gain, value
        axes, move = local.sigmas(capped), local.move
        share, value = _line_search(log_density, point, value, move)
        point = point + share * move
        if interrupted(Position(point, value, axes)):
            break
        stalled = value - last < tolerance and (gain < tolerance or value - last < gain / 100)
        idle = idle + 1 if stalled else 0
        # Along axes far shorter than 1 sigma, a slope is lost in rounding or in noise.
        if stalled and (not local.is_outgrown(axes, regrowth) or idle > 8):
            return Position(point, value, axes, gain)
    return Position(point, value, axes)


def wall_climb(log_density: LogDensity, start: Position, spacing: float, capped: Mask) -> Position:
    """Climb to a peak against a wall, where the density falls to zero. Its shape is measured a step back.

    At the wall itself, differences must shrink until they fit, and the axes would be far too short.
    """
    best, (point, value, axes, _), settled = start, start, 0
    for _ in range(_MOST_WALL_STEPS):
        point, value = _backed_off(log_density, point, value, 2 * spacing * axes.T)
        if (local := _quadratic(log_density, point, value, axes, spacing, whitened=False)) is None:
            break
        share, value = _line_search(log_density, point, value, local.move)
        point, axes = point + share * local.move, local.sigmas(capped)
        settled = 0 if local.is_outgrown(axes, 2) or value > best.value + 0.5 else settled + 1
        best = Position(point, value, axes) if value > best.value else best._replace(axes=axes)
        if settled == 2:
            break
    return best


def is_walled(log_density: LogDensity, at: Position) -> bool:
    """Whether the density falls to zero within a few sigma, however much too short the axes are."""
    steps = at.axes.T
    for _ in range(16):
        sides = _either_side(log_density, at.point, steps := 4 * steps)
        if not np.isfinite(sides).all():
            return True
        if not len(steps := steps[np.abs(sides.sum(axis=0) - 2 * at.value) < 1]):
            break
    return False


def is_noisy(log_density: LogDensity, at: Position, spacing: float) -> bool:
    """Whether the density bends far more over `spacing` sigma than a smooth peak with these axes would."""
    bends = np.abs(sum(_either_side(log_density, at.point, spacing * at.axes.T)) - 2 * at.value)
    return bool((np.isfinite(bends) & (bends > 3 * spacing**2)).any())


class _Quadratic(NamedTuple):
    """A log-density about a point: its slope and its negative curvature along each of the columns of `axes`."""

    axes: Array
    slopes: Array
    curvatures: Array
    walled: bool  # some step met a point where the density is zero

    @property
    def gain(self) -> float:
        return float(np.sum(self.slopes**2 / self._sizes) / 2)

    @property
    def move(self) -> Array:
        """Newton's step. Along an axis that curves upwards, even a point with no slope is left."""
        return self.axes @ (self.slopes / self._sizes + (self.curvatures < -0.01) * np.copysign(0.5, self.slopes))

    def sigmas(self, capped: Mask) -> Array:
        """The axes at 1 sigma, but at most 4 times as long as they were, and 1 in the `capped` coordinates."""
        axes = self.axes / np.sqrt(np.maximum(self._sizes, 1 / 16))
        return axes / np.abs(axes[capped]).max(axis=0, initial=1)

    def is_outgrown(self, axes: Array, factor: float) -> bool:
        return bool((np.linalg.norm(axes, axis=0) > factor * np.linalg.norm(self.axes, axis=0)).any())

    @property
    def _sizes(self) -> Array:
        return np.maximum(np.abs(self.curvatures), 1e-4)


def _backed_off(log_density: LogDensity, point: Array, value: float, steps: Array) -> tuple[Array, float]:
    """A point nearby from which none of these steps meets a wall, if there is one; and the value there."""
    for _ in range(6):
        up, down = np.isfinite(_either_side(log_density, point, steps)).astype(float)
        if not (away := up - down).any():
            break
        trial = point + 0.5 * away @ steps / np.linalg.norm(away)
        if (found := log_density(trial[None]).item()) == -math.inf:
            break
        point, value = trial, found
    return point, value


def _either_side(log_density: LogDensity, point: Array, steps: Array) -> Array:
    return log_density(point + np.vstack([steps, -steps])).reshape(2, -1)


def _quadratic(
    log_density: LogDensity, point: Array, value: float, axes: Array, spacing: float, whitened: bool
) -> _Quadratic | None:
    """The slopes and curvatures, by central differences. None if the density falls to zero within any spacing.

    If the axes were `whitened` by the last step, those that are still of 1 sigma are taken to be still independent.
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
    has_changed = ~(whitened & (np.abs(bends / spacing**2 + 1) < _UNCHANGED))
    hessian, (i, j) = np.diag(bends), np.nonzero(np.triu(has_changed[:, None] | has_changed, 1))
    if len(i):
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
