"""Supernova residuals in bins of log z, with the errors that their covariance gives."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.moments import weighted_mean

_BINS = 16
_WIDEST_ERROR = 0.06  # mag. A bin that is worse takes in its neighbour,
_FEWEST_BINS = 5  # unless that would leave about this many


class Bins(NamedTuple):
    """Means weighted by inverse variance."""

    z: Array
    mean: Array
    error: Array


def binned(catalogue: Catalogue, residuals: Array, free_offset: bool) -> Bins:
    """With a `free_offset`, the means and their errors are those of each bin less the mean of all the rows."""
    covariance, log_z = catalogue.covariance, np.log(catalogue.z)
    weights = 1 / covariance.variance
    members = _members(log_z, weights)
    shares = weights / np.bincount(members, weights)[members]
    # A row for each bin, over all the rows of the stored covariance, so that a dense one is not copied.
    averaging = sparse.csr_array((shares, (members, covariance.kept)), (members.max() + 1, len(covariance.values)))
    own = covariance.values
    between = (averaging.multiply(own) @ averaging.T).toarray() if own.ndim == 1 else averaging @ (averaging @ own).T
    if covariance.shifts is not None:
        between = between + (shifts := averaging @ covariance.shifts) @ shifts.T
    z, mean = np.exp(np.bincount(members, shares * log_z)), np.bincount(members, shares * residuals)
    relative = np.eye(len(z)) - free_offset * np.bincount(members, weights) / weights.sum()
    return Bins(z, relative @ mean, np.sqrt(np.abs((relative @ between @ relative.T).diagonal())))


def inverse_variance_mean(catalogue: Catalogue, values: Array) -> Array:
    """The mean of `values`, which have a row for each of the catalogue's, weighted by its inverse variances."""
    return weighted_mean(values, 1 / catalogue.covariance.variance)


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
