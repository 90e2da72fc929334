"""Many cheap draws from a polynomial through a few real ones.

Weights alone waste what a draw knows: its exact density. Near a single peak, a few hundred of those fix the skews and
bends that a proposal would need many thousands of weighted draws to learn. The result only ever trains a proposal.
"""

from itertools import combinations_with_replacement

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.polynomials import products, select_terms, with_ones
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.target import OUTSIDE, Draws, Target

_SIZE = 12_000
_MOST_CURVED = 14  # coordinates
_LIGHTEST = -6.0  # ln of the least weight, over the mean, of a draw that is fitted


def interpolated(draws: Draws, proposal: Proposal, target: Target, rng: np.random.Generator) -> Draws:
    """`draws` are from `proposal`, whose one component is at the peak."""
    chart, mixture = proposal.fits[0]
    covariance = mixture.factors[0] @ mixture.factors[0].T
    whitening, size = np.linalg.inv(np.linalg.cholesky(covariance)), target.dimensions

    def whitened(points: Array) -> tuple[Array, Array]:
        """The table, and ln of the peak's Gaussian up to a constant."""
        straight, log_jacobian = chart.forward(points)
        table = (straight - mixture.means[0]) @ whitening.T
        return with_ones(table), log_jacobian - 0.5 * (table**2).sum(axis=1)

    used = draws.log_weights >= min(draws.log_evidence + _LIGHTEST, draws.log_weights.max())
    table, gaussian = whitened(draws.points[used])
    excess = draws.log_weights[used] + proposal.log_density(draws.points[used]) - gaussian
    # The coordinates that the data constrain most are those in which they can bend.
    curved = np.argsort(np.linalg.inv(np.atleast_2d(np.cov(draws.points[used].T))).diagonal())[-_MOST_CURVED:].tolist()
    quadratics = list(combinations_with_replacement(range(-1, size), 2))
    terms = np.array(
        [(-1, -1, *pair) for pair in quadratics]
        + [(-1, *triple) for triple in combinations_with_replacement(curved, 3)]
        + [(*pair, *pair) for pair in combinations_with_replacement(curved, 2)]
    )
    features = np.column_stack([products(table, terms), excess - excess.mean()])
    allowed = np.arange(len(terms) + 1) < len(terms)
    chosen, coefficients, _ = select_terms(
        features.T @ features, len(terms), allowed, np.arange(len(allowed)) == 0, len(table) / 2
    )
    points = proposal.draw(_SIZE, rng)
    new, gaussian = whitened(points)
    log_weights = products(new, terms[chosen]) @ coefficients + excess.mean() + gaussian - proposal.log_density(points)
    # A polynomial says nothing far past the points that it went through.
    known = (np.abs(new) < np.abs(table).max(axis=0) + 1).all(axis=1) & (np.abs(points).max(axis=1) < OUTSIDE)
    log_weights = np.minimum(log_weights[known], draws.log_weights.max() + 1)
    return Draws(points[known], target.parameters(points[known]), np.empty((len(log_weights), 0)), log_weights)
