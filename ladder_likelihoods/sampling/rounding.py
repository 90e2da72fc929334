"""Weights that are whole numbers, as Cobaya's `thin` needs."""

import numpy as np

from ladder_likelihoods.arrays import Array

_TYPICAL_WEIGHT = 8  # at the least
_MOST_ADDED = 0.1  # to the squared Monte Carlo error of any variance, as a share of it


def whole_weights(weights: Array, pulls: Array, effective: float, rng: np.random.Generator) -> Array:
    """Weights that sum to 1, scaled up and rounded at random, so that none is biased. Many may become 0.

    Args:
        pulls: For each sample, the distance of each parameter from its mean, in sigma. Where light samples lie far
            out, a variance rests on them, and the scale must be finer.
        effective: The effective sample size.
    """
    scale, fourth_powers = _TYPICAL_WEIGHT / (weights @ weights), pulls**4
    while True:
        fractions = scale * weights % 1
        added = (fractions * (1 - fractions)) @ fourth_powers / scale**2
        if not added.max() > _MOST_ADDED * 2 / effective:
            return np.floor(scale * weights + rng.uniform(size=len(weights)))
        scale *= 2
