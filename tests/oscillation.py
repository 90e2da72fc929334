"""A 5.5 sigma oscillation on a polynomial background. Its noise peaks hold 10^-4 of the posterior, and two thirds of
the variance of its frequency."""

import numpy as np
from scipy import special

from ladder_likelihoods.sampling.target import Target

TIMES = np.sort(np.random.default_rng(5).uniform(0, 1, 60))
BACKGROUNDS = np.polynomial.legendre.legvander(np.linspace(-1, 1, 60), 4)
DATA = np.sin(47 * TIMES + 3) + np.random.default_rng(2).normal(size=60)
LOW, SPAN = np.array([0, 10, 0]), np.array([3, 140, 2 * np.pi])  # of the amplitude, the frequency and the phase
BACKGROUND_PRIOR = 10


def target(periodic=False):
    def parameters(points):
        return np.hstack([LOW + SPAN * special.ndtr(points[:, :3]), BACKGROUND_PRIOR * points[:, 3:]])

    def log_likelihood(p):
        residuals = DATA - p[:, :1] * np.sin(p[:, 1:2] * TIMES + p[:, 2:3]) - p[:, 3:] @ BACKGROUNDS.T
        return -0.5 * (residuals**2).sum(axis=1, keepdims=True)

    return Target(np.arange(8) < 3, parameters, log_likelihood, periods=periodic * 2 * np.pi * (np.arange(8) == 2))


def exact():
    """The means and the errors of the amplitude and the frequency, on a grid, with the background integrated out."""
    precision = np.linalg.inv(np.eye(60) + BACKGROUND_PRIOR**2 * BACKGROUNDS @ BACKGROUNDS.T)
    grids = [LOW[place] + SPAN[place] * (np.arange(size) + 0.5) / size for place, size in enumerate((60, 1000, 60))]
    amplitudes, frequencies, phases = grids
    waves = np.sin(frequencies[:, None, None] * TIMES + phases[:, None])
    overlaps, norms = waves @ precision @ DATA, (waves @ precision * waves).sum(axis=-1)
    weights = special.softmax(np.multiply.outer(amplitudes, overlaps) - np.multiply.outer(amplitudes**2, norms) / 2)
    marginals = list(zip((weights.sum(axis=(1, 2)), weights.sum(axis=(0, 2))), grids[:2], strict=True))
    means, squares = (np.array([shares @ grid**power for shares, grid in marginals]) for power in (1, 2))
    return means, np.sqrt(squares - means**2)
