"""The peak of a log-density inside a box, by Newton steps, with a test that it is a peak."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.sampling.climb import LogDensity, Position, is_noisy, newton_climb, quasi_newton_climb

# The spacing of the finite differences, in sigma, and the gain in ln p below which each has arrived. The first sees
# past a Boltzmann code's numerical noise, and the second follows a curved ridge.
_PASSES = ((0.3, 5e-3), (0.02, 1e-3))
_NOISE = 0.05  # a predicted gain this small, which no step realises, is taken for numerical noise


class Peak(NamedTuple):
    """`verified` says that the slope and curvature there leave under 0.1 to gain in chi-squared.

    `loose` marks the parameters whose error there is about as large as their whole range.
    """

    point: Array
    value: float
    verified: bool
    loose: Mask


class _OutOfEvaluationsError(Exception):
    pass


class _UnboundedDensity:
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

    def __call__(self, u: Array) -> Array:
        if self._left < len(u):
            raise _OutOfEvaluationsError
        self._left -= len(u)
        values = np.nan_to_num(self._log_density(self.point(u)), nan=-np.inf, neginf=-np.inf)
        if values.max() > self.value:
            self.best, self.value = u[values.argmax()], float(values.max())
        return values


def find_peak(
    log_density: LogDensity,
    start: Array,
    factor: Array,
    low: Array,
    high: Array,
    most_evaluations: float = math.inf,
    measured: bool = False,
) -> Peak:
    """Climb from `start`, where the density must be finite. factor @ factor.T is a guess at the covariance.

    If that is `measured` from the posterior's samples, slopes alone can show that little is left to gain.
    """
    density = _UnboundedDensity(log_density, low, high, most_evaluations)
    sigma = np.linalg.norm(factor, axis=1)
    widths = (density.coordinates(start + sigma) - density.coordinates(start - sigma)) / 2
    axes, verified = factor * (widths / sigma)[:, None], False
    with suppress(_OutOfEvaluationsError):
        density(density.coordinates(start)[None])
        for spacing, tolerance in _PASSES:
            at = Position(density.best, density.value, axes)
            if verified and is_noisy(density, at, spacing):
                break
            end = quasi_newton_climb(density, at, spacing, tolerance, most_steps=20) if measured else at
            if end.gain > _NOISE:
                end = newton_climb(
                    density, Position(density.best, density.value, axes), spacing, tolerance, density.boxed
                )
            axes, verified = end.axes, end.gain < _NOISE or (verified and density.value - at.value < _NOISE)
        verified = verified or _settles(density, axes)
    loose = density.boxed & (np.linalg.norm(axes, axis=1) > 0.6) & verified
    return Peak(density.point(density.best), density.value, verified, loose)


def _settles(density: _UnboundedDensity, axes: Array) -> bool:
    """Whether restarts of a simplex come to find nothing higher. It serves where slopes fail, as against a wall."""
    simplex = np.vstack([np.zeros(len(axes)), np.eye(len(axes))])

    def cost(steps: Array, centre: Array) -> float:
        return -density((centre + axes @ steps)[None]).item()

    for attempt in range(12):
        before = density.value
        options = {"initial_simplex": simplex * (-0.7) ** attempt, "adaptive": True, "fatol": 1e-4, "xatol": 1e-2}
        with np.errstate(invalid="ignore"):
            optimize.minimize(cost, simplex[0], (density.best,), method="Nelder-Mead", options=options)
        if attempt and density.value - before < 1e-3:
            return True
    return False
