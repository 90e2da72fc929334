"""Posteriors that defeat simple samplers, each with a way to draw from it exactly."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array

Noise = Callable[[int], Array]  # that many columns of unit normals


class HardCase(NamedTuple):
    """A normalised density, under flat priors from `low` to `high`. `exact` draws from it without those bounds."""

    log_density: Callable[[Array], Array]
    low: Sequence[float]
    high: Sequence[float]
    exact: Callable[[Noise], Array]


def log_normal(x: Array, mean: Any, sigma: Any) -> Array:
    """ln of the density of each row."""
    return np.sum(-0.5 * ((x - mean) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi)), axis=1)


def _ridge(width: float, others: int) -> HardCase:
    return HardCase(
        lambda p: log_normal(np.delete(p, 1, axis=1), 0, 1) + log_normal(p[:, 1:2], p[:, :1] ** 2, width),
        [-6, -3] + [-9] * others,
        [6, 30] + [9] * others,
        lambda noise: np.hstack([x := noise(1), x**2 + width * noise(1), noise(others)]),
    )


def _funnel(sigma: float, others: int) -> HardCase:
    return HardCase(
        lambda p: log_normal(p[:, :1], 0, sigma) + log_normal(p[:, 1:], 0, np.exp(p[:, :1] / 2)),
        [-10] + [-30] * others,
        [10] + [30] * others,
        lambda noise: np.hstack([v := sigma * noise(1), np.exp(v / 2) * noise(others)]),
    )


def _two_modes(size: int, apart: int, first: float, second: float) -> HardCase:
    """Of these widths, with 70% and 30% of the mass, and far apart in the first few coordinates."""
    line = np.arange(size) < apart
    return HardCase(
        lambda p: np.logaddexp(
            np.log(0.7) + log_normal(p, -4.0 * line, first), np.log(0.3) + log_normal(p, 5.0 * line, second)
        ),
        [-10] * size,
        [10] * size,
        lambda noise: np.where(noise(1) < 0.5244, -4 * line + first * noise(size), 5 * line + second * noise(size)),
    )


def _faint_tail() -> HardCase:
    """A round core, and 5% of the mass in a long curved tail that nothing at the peak hints at."""

    def log_density(p: Array) -> Array:
        tail = log_normal(p[:, :1], 6, 3) + log_normal(p[:, 1:2], p[:, :1] ** 2 / 10, 0.3) + log_normal(p[:, 2:], 0, 1)
        return np.logaddexp(np.log(0.95) + log_normal(p, 0, 1), np.log(0.05) + tail)

    def exact(noise: Noise) -> Array:
        tail = np.hstack([x := 6 + 3 * noise(1), x**2 / 10 + 0.3 * noise(1), noise(4)])
        return np.where(noise(1) < 1.6449, noise(6), tail)

    return HardCase(log_density, [-30] * 6, [60] * 6, exact)


def _correlated(size: int) -> HardCase:
    mixing = np.random.default_rng(0).standard_normal((size, size)) / np.sqrt(size)
    unmixing, volume = np.linalg.inv(mixing), np.linalg.slogdet(mixing)[1]
    return HardCase(
        lambda p: log_normal(p @ unmixing.T, 0, 1) - volume,
        [-10] * size,
        [10] * size,
        lambda noise: noise(size) @ mixing.T,
    )


def _walled(size: int) -> HardCase:
    """A long, narrow Gaussian, which is zero past a slanting wall that cuts off its peak, as where a theory fails."""
    sigmas = np.geomspace(1, 0.01, size)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((size, size))).Q

    def allowed(unit: Array) -> Array:
        return unit[:, 0] + 0.3 * unit[:, 1:].sum(axis=1) > 0.5

    return HardCase(
        lambda p: np.where(allowed(p @ rotation / sigmas), log_normal(p @ rotation, 0, sigmas), -np.inf),
        [-10] * size,
        [10] * size,
        lambda noise: np.where(allowed(unit := noise(size))[:, None], (unit * sigmas) @ rotation.T, np.inf),
    )


CASES = {
    "curved ridge": _ridge(0.1, 0),
    "curved ridge, 10 times thinner, in 8 dimensions": _ridge(0.01, 6),
    "funnel": _funnel(3, 1),
    "funnel in 10 dimensions": _funnel(3, 9),
    "peak in a corner of the prior": HardCase(
        lambda p: log_normal(p, -0.5, 1), [0] * 3, [100] * 3, lambda noise: noise(3) - 0.5
    ),
    "peak against a wall, in 8 dimensions": _walled(8),
    "faint curved tail": _faint_tail(),
    "two modes in 8 dimensions": _two_modes(8, 1, 0.3, 0.3),
    "two modes, one 3 times narrower": _two_modes(4, 4, 0.6, 0.2),
    "two modes, one 10 times narrower": _two_modes(2, 2, 1.0, 0.1),
    "30 correlated dimensions": _correlated(30),
}
