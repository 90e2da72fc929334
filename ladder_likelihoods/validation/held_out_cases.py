"""Ten posteriors with exact answers, in 5 to 60 dimensions, on which the sampler is never tuned."""

import numpy as np
from scipy import special, stats

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.validation.hard_cases import HardCase, Noise, log_normal


def _mixing(size: int, seed: int, shortest: float, longest: float) -> Array:
    """A matrix that stretches each axis to a length in this range, and then rotates them all."""
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size))).Q
    return rotation * np.geomspace(shortest, longest, size)


def _mixed(
    size: int, seed: int, lengths: tuple[float, float], factor: stats.rv_continuous, low: float, high: float
) -> HardCase:
    """Independent copies of one distribution, mixed by a matrix."""
    mixing = _mixing(size, seed, *lengths)
    unmixing, volume = np.linalg.inv(mixing), np.linalg.slogdet(mixing)[1]
    return HardCase(
        lambda p: factor.logpdf(p @ unmixing.T).sum(axis=1) - volume,
        [low] * size,
        [high] * size,
        lambda noise: factor.ppf(special.ndtr(noise(size))) @ mixing.T,
    )


def _student(size: int, freedom: int) -> HardCase:
    mixing = _mixing(size, 101, 0.2, 1)
    density = stats.multivariate_t(np.zeros(size), mixing @ mixing.T, df=freedom)
    return HardCase(
        lambda p: np.reshape(density.logpdf(p), -1),
        [-25] * size,
        [25] * size,
        lambda noise: noise(size) @ mixing.T / np.sqrt((noise(freedom) ** 2).mean(axis=1, keepdims=True)),
    )


def _hyperbola(others: int) -> HardCase:
    """The data measure one power law of two positive parameters, as lensing does, and the others lean on it."""

    def log_density(p: Array) -> Array:
        logs = np.log(np.maximum(p[:, :2], 1e-300))
        first, second = logs[:, :1], logs[:, 1:]
        pair = log_normal(first, -1.2, 0.35) + log_normal(second, -0.8 - 0.5 * first, 0.03) - logs.sum(axis=1)
        return pair + log_normal(p[:, 2:], 1.5 * (first + 1.2), 0.8)

    def exact(noise: Noise) -> Array:
        first = -1.2 + 0.35 * noise(1)
        second = -0.8 - 0.5 * first + 0.03 * noise(1)
        return np.hstack([np.exp(first), np.exp(second), 1.5 * (first + 1.2) + 0.8 * noise(others)])

    return HardCase(log_density, [0.05, 0.3] + [-6] * others, [1, 2] + [6] * others, exact)


def _modes(size: int, centres: list[list[float]], shares: list[float], widths: list[float]) -> HardCase:
    """Modes that differ in their first few coordinates. The others are correlated, and shift with those."""
    places, apart = np.array(centres), len(centres[0])
    mixing = _mixing(size - apart, 102, 0.1, 1)
    unmixing, volume = np.linalg.inv(mixing), np.linalg.slogdet(mixing)[1]
    response = 0.1 * np.random.default_rng(103).standard_normal((apart, size - apart))

    def log_density(p: Array) -> Array:
        parts = [log_normal(p[:, :apart], place, width) for place, width in zip(places, widths, strict=True)]
        rest = log_normal((p[:, apart:] - p[:, :apart] @ response) @ unmixing.T, 0, 1) - volume
        return special.logsumexp(np.log(shares)[:, None] + parts, axis=0) + rest

    def exact(noise: Noise) -> Array:
        mode = np.searchsorted(np.cumsum(shares)[:-1], special.ndtr(noise(1))[:, 0])
        first = places[mode] + np.array(widths)[mode, None] * noise(apart)
        return np.hstack([first, first @ response + noise(size - apart) @ mixing.T])

    return HardCase(log_density, [-5] * apart + [-12] * (size - apart), [5] * apart + [12] * (size - apart), exact)


def _amplitudes(size: int, positive: int) -> HardCase:
    """A correlated Gaussian, with some parameters kept above a zero that is 1 sigma from the peak."""
    mixing = _mixing(size, 104, 0.05, 1)
    unmixing, volume = np.linalg.inv(mixing), np.linalg.slogdet(mixing)[1]
    centre = np.linalg.norm(mixing, axis=1)
    return HardCase(
        lambda p: log_normal((p - centre) @ unmixing.T, 0, 1) - volume,
        [0] * positive + [-6] * (size - positive),
        [6] * size,
        lambda noise: centre + noise(size) @ mixing.T,
    )


def _hierarchy(groups: int) -> HardCase:
    """A mean, the logarithm of a scatter, and the value of each group."""

    def log_density(p: Array) -> Array:
        mean, log_scatter = p[:, :1], p[:, 1:2]
        return (
            log_normal(mean, 0, 1)
            + log_normal(log_scatter, -0.5, 0.4)
            + log_normal(p[:, 2:], mean, np.exp(log_scatter))
        )

    def exact(noise: Noise) -> Array:
        mean, log_scatter = noise(1), -0.5 + 0.4 * noise(1)
        return np.hstack([mean, log_scatter, mean + np.exp(log_scatter) * noise(groups)])

    return HardCase(log_density, [-8, -4] + [-15] * groups, [8, 3] + [15] * groups, exact)


def _bananas(pairs: int) -> HardCase:
    def log_density(p: Array) -> Array:
        return log_normal(p[:, :pairs], 0, 1) + log_normal(p[:, pairs:], 0.3 * p[:, :pairs] ** 2, 0.5)

    return HardCase(
        log_density,
        [-8] * (2 * pairs),
        [12] * (2 * pairs),
        lambda noise: np.hstack([x := noise(pairs), 0.3 * x**2 + 0.5 * noise(pairs)]),
    )


HELD_OUT = {
    "three modes in 5 dimensions": _modes(5, [[-3, 1], [0.5, -2.5], [3, 3]], [0.6, 0.3, 0.1], [0.3, 0.2, 0.4]),
    "Student's t in 8 dimensions": _student(8, 6),
    "a power-law degeneracy in 12 dimensions": _hyperbola(10),
    "a hierarchy in 17 dimensions": _hierarchy(15),
    "ten bananas in 20 dimensions": _bananas(10),
    "modes apart in 3 of 30 dimensions": _modes(30, [[-2, 2, -1], [2.5, -1.5, 2]], [0.8, 0.2], [0.25, 0.15]),
    "mixed Laplace tails in 35 dimensions": _mixed(35, 105, (0.2, 1), stats.laplace(), -20, 20),
    "eight amplitudes near zero in 40 dimensions": _amplitudes(40, 8),
    "mixed skew-normals in 45 dimensions": _mixed(45, 106, (0.1, 2), stats.skewnorm(2), -15, 15),
    "mixed logistic tails in 60 dimensions": _mixed(60, 107, (0.02, 1), stats.logistic(), -15, 15),
}
