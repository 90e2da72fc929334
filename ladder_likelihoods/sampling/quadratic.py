"""A Gaussian for each mode, by least squares on ln p.

The moments of Markov chains fix a covariance matrix slowly: in d dimensions that takes d^2 independent samples. Every
evaluation, even of a rejected trial, is a datum for a quadratic. And a Gaussian that a prior cuts off is found whole.
"""

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.moments import weighted_covariance
from ladder_likelihoods.sampling.mixture import Mixture
from ladder_likelihoods.sampling.proposal import TransportedMixture
from ladder_likelihoods.sampling.target import Evaluated
from ladder_likelihoods.sampling.transport import TransportMap, clear_of_edges

_POINTS_PER_TERM = 1.5, 12  # the fewest, and the most that are worth their time
_AT_AN_EDGE = 0.12  # with a greater share there, a parameter is mostly its prior, and is Gaussian only when warped
_WIDEST = 3.0  # times the spread of the points
_BLOCK = 2000  # rows of the design matrix at a time


def fit_quadratics(
    evaluated: Evaluated, samples: Evaluated, modes: TransportedMixture, flat: Mask
) -> TransportedMixture | None:
    """Fit the `evaluated` points that are as high as the posterior's `samples`. None if they are too few.

    Each component of `modes` claims the points where it is the densest, and gets its share of the samples.
    """
    transport = TransportMap.unwarping(flat & clear_of_edges(samples.points, np.ones(len(samples.points)), _AT_AN_EDGE))
    positions, log_jacobians = transport.forward(evaluated.points)
    owners, owners_of_samples = (
        modes.mixture.densest(modes.transport.forward(at.points)[0]) for at in (evaluated, samples)
    )
    terms = (len(flat) + 1) * (len(flat) + 2) // 2
    gaussians = []
    for mode in np.unique(owners_of_samples):
        floor = np.quantile(samples.log_densities[owners_of_samples == mode], 0.002)
        rows = np.flatnonzero((owners == mode) & (evaluated.log_densities > floor))[-_POINTS_PER_TERM[1] * terms :]
        if len(rows) > _POINTS_PER_TERM[0] * terms:
            heights = evaluated.log_densities[rows] - log_jacobians[rows]
            gaussians.append((np.mean(owners_of_samples == mode), *_gaussian(positions[rows], heights)))
    if not gaussians:
        return None
    shares, means, factors = map(np.array, zip(*gaussians, strict=True))
    return TransportedMixture(transport, Mixture(shares / shares.sum(), means, factors))


def _gaussian(points: Array, heights: Array) -> tuple[Array, Array]:
    """The mean and a factor of the covariance of the Gaussian whose logarithm best fits the `heights`."""
    centre, size = points.mean(axis=0), points.shape[1]
    covariance = weighted_covariance(points, np.ones(len(points)))
    factor = np.linalg.cholesky(covariance + np.diag(1e-9 * covariance.diagonal() + 1e-30))
    table = np.column_stack([linalg.solve_triangular(factor, (points - centre).T, lower=True).T, np.ones(len(points))])
    first, second = np.triu_indices(size + 1)
    # What is fitted is the departure from a unit Gaussian, which a slight penalty holds to zero where no point says.
    departures = heights + 0.5 * (table**2).sum(axis=1)
    departures -= departures.mean()
    gram, projections = np.eye(len(first)), np.zeros(len(first))
    for start in range(0, len(points), _BLOCK):
        design = table[start : start + _BLOCK, first] * table[start : start + _BLOCK, second]
        gram += design.T @ design
        projections += design.T @ departures[start : start + _BLOCK]
    form = np.zeros((size + 1, size + 1))
    form[first, second] = linalg.solve(gram, projections, assume_a="pos", overwrite_a=True)
    form += form.T
    curvatures, axes = np.linalg.eigh(np.eye(size) - form[:-1, :-1])
    root = axes / np.sqrt(np.maximum(curvatures, _WIDEST**-2))
    return centre + factor @ root @ root.T @ form[-1, :-1], factor @ root
