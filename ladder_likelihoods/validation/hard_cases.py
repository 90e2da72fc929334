"""Posteriors that defeat simple samplers, each with a way to draw from it exactly."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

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


def correlated(size: int) -> HardCase:
    """A Gaussian with random, strong correlations."""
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


def skewed(size: int, shape: float = 10) -> HardCase:
    """Rotated factors, each the logarithm of a gamma variable. The usual `shape` gives a skewness of -0.32."""
    rotation = np.linalg.qr(np.random.default_rng(size).standard_normal((size, size))).Q
    mixing = rotation * np.geomspace(0.3, 1.5, size) * np.sqrt(shape)
    unmixing, log_norm = np.linalg.inv(mixing), size * special.gammaln(shape) + np.linalg.slogdet(mixing)[1]

    def log_density(p: Array) -> Array:
        logs = p @ unmixing.T + np.log(shape)
        return (shape * logs - np.exp(logs)).sum(axis=1) - log_norm

    def exact(noise: Noise) -> Array:
        normal = np.linspace(-7, 7, 2001)
        return np.interp(noise(size), normal, np.log(stats.gamma.ppf(special.ndtr(normal), shape) / shape)) @ mixing.T

    return HardCase(log_density, [-15] * size, [15] * size, exact)


def second_mode(apart: int, share: float, nuisance: HardCase, width: float = 0.02) -> HardCase:
    """A mode at 0.3 in the first few coordinates, and one of this `share` and `width` at 0.7, beside a `nuisance`."""

    def log_density(p: Array) -> Array:
        first, second = log_normal(p[:, :apart], 0.3, 0.02), log_normal(p[:, :apart], 0.7, width)
        return np.logaddexp(np.log(1 - share) + first, np.log(share) + second) + nuisance.log_density(p[:, apart:])

    def exact(noise: Noise) -> Array:
        modes = np.where(special.ndtr(noise(1)) < share, 0.7 + width * noise(apart), 0.3 + 0.02 * noise(apart))
        return np.hstack([modes, nuisance.exact(noise)])

    return HardCase(log_density, [0] * apart + list(nuisance.low), [1] * apart + list(nuisance.high), exact)


def _foregrounds(size: int, amplitudes: int) -> HardCase:
    """A strongly correlated Gaussian, with a few amplitudes that are 1 to 2.5 sigma above the zero of their priors."""
    mixing = np.random.default_rng(1).standard_normal((size, size + 3))
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    factor = np.linalg.cholesky(mixing @ mixing.T)
    whitening, volume = np.linalg.inv(factor), np.linalg.slogdet(factor)[1]
    return HardCase(
        lambda p: log_normal(p @ whitening.T, 0, 1) - volume,
        [*-np.linspace(1, 2.5, amplitudes)] + [-8] * (size - amplitudes),
        [10] * size,
        lambda noise: noise(size) @ factor.T,
    )


def _shells(size: int) -> HardCase:
    """Two thin spherical shells, each of radius 2, with centres 7 apart."""
    centre, sphere = 3.5 * np.eye(size)[0], 2 * np.pi ** (size / 2) / special.gamma(size / 2)

    def log_density(p: Array) -> Array:
        radii = [np.linalg.norm(p - side * centre, axis=1, keepdims=True) for side in (-1, 1)]
        parts = [log_normal(radius, 2, 0.1) - (size - 1) * np.log(np.maximum(radius[:, 0], 1)) for radius in radii]
        return np.logaddexp(*parts) - np.log(2 * sphere)

    def exact(noise: Noise) -> Array:
        directions = noise(size)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return np.sign(noise(1)) * centre + (2 + 0.1 * noise(1)) * directions

    return HardCase(log_density, [-6] * size, [6] * size, exact)


def _rosenbrock(size: int) -> HardCase:
    """Each coordinate depends only on its neighbours, so sums over a fine grid give the exact answer."""
    step = 0.005
    grid = np.arange(-5 + step / 2, 5, step)

    def log_link(earlier: Array, later: Array) -> Array:
        return -100 * (later - earlier**2) ** 2 - (1 - earlier) ** 2

    @cache
    def links_and_masses() -> tuple[Array, list[Array]]:
        """For each coordinate and value, the integral over all the later coordinates."""
        links, masses = np.exp(log_link(grid[:, None], grid)) * step, [np.ones(len(grid))]
        for _ in range(size - 1):
            masses.insert(0, links @ masses[0])
        return links, masses

    def exact(noise: Noise) -> Array:
        (links, masses), shares = links_and_masses(), special.ndtr(noise(size))
        cells = [np.searchsorted(np.cumsum(masses[0]) / masses[0].sum(), shares[:, 0])]
        for mass, share in zip(masses[1:], shares.T[1:], strict=True):
            below = np.cumsum(links * mass + 1e-300, axis=1)
            # Row i of the cumulative shares is raised by i, so that one search serves every row.
            raised = below / below[:, -1:] + np.arange(len(grid))[:, None]
            cells.append(np.searchsorted(raised.ravel(), cells[-1] + share) % len(grid))
        return grid[np.transpose(cells)] + step * (special.ndtr(noise(size)) - 0.5)

    return HardCase(
        lambda p: log_link(p[:, :-1], p[:, 1:]).sum(axis=1) - np.log(step * links_and_masses()[1][0].sum()),
        [-5] * size,
        [5] * size,
        exact,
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
    "30 correlated dimensions": correlated(30),
    "39 dimensions, with six amplitudes near zero": _foregrounds(39, 6),
    "50 skewed dimensions": skewed(50),
    "100 skewed dimensions": skewed(100),
    "a tenth in a mode apart in 1 of 27 dimensions": second_mode(1, 0.1, correlated(26)),
    "a narrower mode apart in 2 of 30 dimensions": second_mode(2, 0.3, correlated(28), width=0.007),
    "a mode apart in 3 of 30 skewed dimensions": second_mode(3, 0.3, skewed(27)),
    "two rings": _shells(2),
    "two shells in 5 dimensions": _shells(5),
    "Rosenbrock's valley in 10 dimensions": _rosenbrock(10),
}
