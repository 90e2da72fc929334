"""The peak of a log-density inside a box, by Newton steps, with a test that it is a peak."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array, Mask

LogDensity = Callable[[Array], float]
# The spacing of the finite differences, in sigma, and the gain in ln p below which each has arrived. The first sees
# past a Boltzmann code's numerical noise, and the second follows a curved ridge.
_PASSES = ((0.3, 5e-3), (0.02, 1e-3))
_NOISE = 0.05  # a predicted gain this small, which no step realises, is taken for numerical noise
_MOST_STEPS = 150


class Peak(NamedTuple):
    """`verified` says that the slope and curvature there leave under 0.1 to gain in chi-squared.

    `loose` marks the parameters whose error there is about as large as their whole range.
    """

    point: Array
    value: float
    verified: bool
    loose: Mask


class Quadratic(NamedTuple):
    """A log-density about a point: its slope and its negative curvature along each of the columns of `axes`."""

    axes: Array
    slopes: Array
    curvatures: Array
    walled: bool  # some step met a point where the density is zero

    @property
    def gain(self) -> float:
        """What a Newton step should gain. Beside a wall, there is no telling."""
        return (
            math.inf if self.walled else float(np.sum(self.slopes**2 / np.maximum(np.abs(self.curvatures), 1e-4)) / 2)
        )


class _OutOfEvaluationsError(Exception):
    pass


class _Search:
    """The density in coordinates without bounds, in which a peak on an edge is a smooth one. It keeps its best point.

    As in MINUIT (James & Roos 1975), a parameter with two bounds is the sine of its coordinate.
    """

    def __init__(self, log_density: LogDensity, low: Array, high: Array, most_evaluations: float):
        self._log_density, self._low, self._high, self._left = log_density, low, high, most_evaluations
        self.boxed = np.isfinite(low) & np.isfinite(high)
        self._half = np.isfinite(low) != np.isfinite(high)
        self._origin = np.where(np.isfinite(low), low, np.where(self._half, high, 0))
        self._span = np.where(self.boxed, high - low, np.where(np.isfinite(high), -1, 1))
        self.best, self.value = np.zeros(len(low)), -math.inf

    def point(self, u: Array) -> Array:
        return (self._origin + self._span * np.where(self.boxed, np.sin(u) ** 2, np.where(self._half, u**2, u))).clip(
            self._low, self._high
        )

    def coordinates(self, point: Array) -> Array:
        share = (point.clip(self._low, self._high) - self._origin) / self._span
        root = np.sqrt(np.abs(share))
        return np.where(self.boxed, np.arcsin(root.clip(0, 1)), np.where(self._half, root, share))

    def __call__(self, u: Array) -> float:
        if self._left < 1:
            raise _OutOfEvaluationsError
        self._left -= 1
        value = self._log_density(self.point(u))
        if value > self.value:
            self.best, self.value = u, value
        return value if value > -math.inf else -math.inf


def find_peak(
    log_density: LogDensity, start: Array, factor: Array, low: Array, high: Array, most_evaluations: float = math.inf
) -> Peak:
    """Climb from `start`, where the density must be finite. factor @ factor.T is a guess at the covariance."""
    search = _Search(log_density, low, high, most_evaluations)
    sigma = np.linalg.norm(factor, axis=1)
    widths = (search.coordinates(start + sigma) - search.coordinates(start - sigma)) / 2
    axes, verified = factor * (widths / sigma)[:, None], False
    with suppress(_OutOfEvaluationsError):
        search(search.coordinates(start))
        for spacing, tolerance in _PASSES:
            if verified and _is_noisy(search, axes, spacing):
                break
            before = search.value
            axes, gain = newton_climb(search, search.best, search.value, axes, spacing, tolerance, search.boxed)[2:]
            verified = gain < _NOISE or (verified and search.value - before < _NOISE)
        verified = verified or _settles(search, axes)
    loose = search.boxed & (np.linalg.norm(axes, axis=1) > 0.6) & verified
    return Peak(search.point(search.best), search.value, verified, loose)


def _is_noisy(search: _Search, axes: Array, spacing: float) -> bool:
    """Seen closely, a smooth peak is no sharper than it was from afar."""
    centre, value = search.best, search.value
    bends = (search(centre + step) + search(centre - step) - 2 * value for step in spacing * axes.T)
    return any(2 * spacing**2 < abs(bend) < math.inf for bend in bends)


def newton_climb(
    log_density: LogDensity,
    point: Array,
    value: float,
    axes: Array,
    spacing: float,
    tolerance: float,
    capped: Mask,
) -> tuple[Array, float, Array, float]:
    """The point and value that Newton's steps reach, axes of 1 sigma there, and the gain that was left.

    No axis grows past 1 in the `capped` coordinates, as one would along which the density is flat.
    """
    gain, idle = math.inf, 0
    for step in range(_MOST_STEPS):
        local = _quadratic(log_density, point, value, axes, spacing, whitened=step > 0)
        if local is None:
            return point, value, axes, math.inf
        gain, sizes = local.gain, np.maximum(np.abs(local.curvatures), 1e-4)
        axes = local.axes / np.sqrt(np.maximum(sizes, 1 / 16))
        axes /= np.abs(axes[capped]).max(axis=0, initial=1)
        # Along an axis that curves upwards, even a point with no slope is left.
        rising = local.curvatures < -0.01
        steps = local.slopes / sizes + rising * np.copysign(0.5, local.slopes)
        last = value
        point, value = _line_search(log_density, point, value, local.axes @ steps)
        stalled = value - last < tolerance and (gain < tolerance or value - last < gain / 100)
        idle = idle + 1 if stalled else 0
        # Along axes far shorter than 1 sigma, a slope is lost in rounding or in noise.
        grown = (np.linalg.norm(axes, axis=0) > 2 * np.linalg.norm(local.axes, axis=0)).any()
        if stalled and (not grown or idle > 8):
            return point, value, axes, gain
    return point, value, axes, max(gain, 2 * _NOISE)


def _quadratic(
    log_density: LogDensity, point: Array, value: float, axes: Array, spacing: float, whitened: bool
) -> Quadratic | None:
    """By central differences. None at a wall, where the density falls to zero within any spacing.

    If the axes were `whitened` by the last step and are still of 1 sigma, they are taken to be still independent.
    """
    size, axes, walled = len(point), axes.copy(), False
    up, down = np.empty(size), np.empty(size)
    for i in range(size):
        for _ in range(6):
            up[i], down[i] = (log_density(point + sign * spacing * axes[:, i]) for sign in (1, -1))
            if math.isfinite(up[i] + down[i]):
                break
            axes[:, i], walled = axes[:, i] / 4, True
        else:
            return None
    bends = up + down - 2 * value
    hessian = np.diag(bends)
    unchanged = whitened and (np.abs(bends / spacing**2 + 1) < 0.15).all()
    for i, j in () if unchanged else combinations(range(size), 2):
        step = spacing * (axes[:, i] + axes[:, j])
        both = log_density(point + step) + log_density(point - step) - 2 * value
        hessian[i, j] = hessian[j, i] = (both - bends[i] - bends[j]) / 2 if math.isfinite(both) else 0
    curvatures, rotation = np.linalg.eigh(-hessian / spacing**2)
    return Quadratic(axes @ rotation, rotation.T @ (up - down) / (2 * spacing), curvatures, walled)


def _line_search(log_density: LogDensity, point: Array, value: float, step: Array) -> tuple[Array, float]:
    """The best of the step, its multiples while they gain, or its fractions until one does."""
    best, share = (point, value), 1.0
    while share < 100 and (trial := log_density(point + share * step)) > best[1]:
        best, share = (point + share * step, trial), 2 * share
    while share > 1e-6 and best[1] == value:
        share /= 3
        if (trial := log_density(point + share * step)) > value:
            best = point + share * step, trial
    return best


def _settles(search: _Search, axes: Array) -> bool:
    """Where slopes mean nothing, as against a wall: restart a simplex until it finds no more."""
    size = len(axes)
    simplex = np.vstack([np.zeros(size), np.eye(size)])
    for attempt in range(12):
        centre, before = search.best, search.value
        options = {"initial_simplex": simplex * (-0.7) ** attempt, "adaptive": True, "fatol": 1e-4, "xatol": 1e-2}
        with np.errstate(invalid="ignore"):
            optimize.minimize(
                lambda y, u=centre: -search(u + axes @ y), simplex[0], method="Nelder-Mead", options=options
            )
        if attempt and search.value - before < 1e-3:
            return True
    return False
