"""Moments of weighted samples.

Samples are rows, along axis 0. There is one weight for each row, and the weights need not be normalised.
"""

import numpy as np

from ladder_likelihoods.arrays import Array


def weighted_mean(values: Array, weights: Array) -> Array:
    """The mean of each column of `values`, or one number if `values` has one dimension."""
    return weights @ values / weights.sum()


def mean_and_sigma(values: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each column of `values`, or two numbers if `values` has one dimension."""
    mean = weighted_mean(values, weights)
    return mean, np.sqrt(weighted_mean((values - mean) ** 2, weights))


def weighted_covariance(values: Array, weights: Array) -> Array:
    """The covariance matrix of the columns of `values`, without Bessel's correction. For one column it is 1 by 1."""
    centred = (values - weighted_mean(values, weights)).reshape(len(values), -1)
    return (weights * centred.T) @ centred / weights.sum()


def effective_sample_size(weights: Array) -> float:
    """How many equally weighted samples would give a mean as precisely: (sum w)^2 / sum w^2 (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def wrapped_difference(differences: Array, periods: Array) -> Array:
    """Each difference, less the whole turns that bring it nearest to 0. A column with a period of 0 has no turns."""
    if not periods.any():
        return differences
    return differences - periods * np.round(differences / np.where(periods > 0, periods, np.inf))


def about_circular_mean(values: Array, weights: Array, periods: Array) -> Array:
    """The samples, with each periodic column moved by whole turns to within half a turn of its circular mean."""
    turns = np.where(periods > 0, periods, np.inf)
    centre = np.angle(weights @ np.exp(2j * np.pi * values / turns)) / (2 * np.pi) * periods
    return values - periods * np.round((values - centre) / turns)
