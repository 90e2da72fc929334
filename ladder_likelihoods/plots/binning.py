"""Supernova residuals in bins of log z, with the errors that their covariance gives."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.data.supernovae import Catalogue

_BINS = 16
_WIDEST_ERROR = 0.06  # mag. A bin that is worse takes in its neighbour,
_FEWEST_BINS = 5  # unless that would leave about this many


class Bins(NamedTuple):
    """Means weighted by inverse variance."""

    z: Array
    mean: Array
    error: Array


def binned(catalogue: Catalogue, residuals: Array, free_offset: bool) -> Bins:
    """A `free_offset` has been fitted, so the errors leave out the shift that all the rows share."""
    covariance, log_z = catalogue.covariance, np.log(catalogue.z)
    weights = 1 / covariance.variance
    members = _members(log_z, weights)
    shares = weights / np.bincount(members, weights)[members]
    # A row for each bin, over all the rows of the stored covariance, so that a dense one is not copied.
    averaging = sparse.csr_array((shares, (members, covariance.kept)), (members.max() + 1, len(covariance.values)))
    own = covariance.values
    variance = averaging**2 @ own if own.ndim == 1 else (averaging * (averaging @ own)).sum(axis=1)
    if covariance.shifts is not None:
        variance = variance + ((averaging @ covariance.shifts) ** 2).sum(axis=1)
    if free_offset:
        variance = variance - 1 / (covariance.whiten(np.ones((len(log_z), 1))) ** 2).sum()
    z, mean = np.exp(np.bincount(members, shares * log_z)), np.bincount(members, shares * residuals)
    return Bins(z, mean, np.sqrt(np.maximum(variance, 0)))


def _members(log_z: Array, weights: Array) -> Indices:
    """Each row's bin. They are even in log z, and are joined from the top down until each has enough weight."""
    even = np.digitize(log_z, np.linspace(log_z.min(), log_z.max(), _BINS + 1)[1:-1])
    enough = min(_WIDEST_ERROR**-2, weights.sum() / _FEWEST_BINS)
    joined, count, held = np.zeros(_BINS, dtype=int), 0, 0.0
    for index, weight in reversed(list(enumerate(np.bincount(even, weights, _BINS)))):
        joined[index], held = count, held + weight
        if held >= enough:
            count, held = count + 1, 0.0
    # What is left at the bottom joins the last full bin.
    return count - 1 - np.minimum(joined, count - 1)[even]
