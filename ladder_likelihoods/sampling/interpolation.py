"""Many cheap draws from a polynomial through a few real ones.

Weights alone waste what a draw knows: its exact density. Near a single peak, a few hundred of those fix the skews and
bends that a proposal would need many thousands of weighted draws to learn. The result only ever trains a proposal.
"""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.polynomials import ONE, monomial_factors, multiply_factors, with_ones
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.selection import select_terms
from ladder_likelihoods.sampling.target import Evaluated, Target, is_inside

_SIZE = 12_000
_MOST_CURVED = 14  # coordinates
_LIGHTEST = -6.0  # ln of the least weight, over the mean, of a draw that is fitted


def interpolated(draws: Draws, proposal: Proposal, target: Target, rng: np.random.Generator) -> Draws:
    """New draws from `proposal`, weighted by a polynomial fitted to ln p at the real `draws` from it.

    The proposal has one component, at the peak. The model is not evaluated, so the new draws have no `rows`.
    If the real draws are too few, they are returned themselves.
    """
    transport, mixture = proposal.fits[0]
    covariance = mixture.factors[0] @ mixture.factors[0].T
    whitening, size = np.linalg.inv(np.linalg.cholesky(covariance)), target.dimensions

    def whitened(points: Array) -> tuple[Array, Array]:
        """The whitened points with a column of ones, and ln of the peak's Gaussian at each, up to a constant."""
        mapped, log_jacobian = transport.forward(points)
        table = (mapped - mixture.means[0]) @ whitening.T
        return with_ones(table), log_jacobian - 0.5 * (table**2).sum(axis=1)

    used = draws.log_weights >= min(draws.log_mean_weight + _LIGHTEST, draws.log_weights.max())
    if used.sum() < 2 * (size + 1):
        return draws
    table, gaussian = whitened(draws.at.points[used])
    excess = draws.log_weights[used] + proposal.log_density(draws.at.points[used]) - gaussian
    # The coordinates that the data constrain most are those in which they can bend.
    curved = np.argsort(np.linalg.inv(np.atleast_2d(np.cov(draws.at.points[used].T))).diagonal())[
        -_MOST_CURVED:
    ].tolist()
    terms = np.array(
        [(ONE, ONE, *pair) for pair in monomial_factors(range(size), 2).tolist()]
        + [(ONE, *triple) for triple in monomial_factors(curved, 3).tolist() if ONE not in triple]
        + [(*pair, *pair) for pair in monomial_factors(curved, 2).tolist() if ONE not in pair]
    )
    features = np.column_stack([multiply_factors(table, terms), excess - excess.mean()])
    allowed = np.arange(len(terms) + 1) < len(terms)
    chosen, coefficients, _ = select_terms(
        features.T @ features, len(terms), allowed, np.arange(len(allowed)) == 0, len(table) / 2
    )
    points = proposal.draw(_SIZE, rng)
    new, gaussian = whitened(points)
    log_weights = (
        multiply_factors(new, terms[chosen]) @ coefficients + excess.mean() + gaussian - proposal.log_density(points)
    )
    # A polynomial says nothing far past the points that it went through.
    known = (np.abs(new) < np.abs(table).max(axis=0) + 1).all(axis=1) & is_inside(points)
    log_weights = np.minimum(log_weights[known], draws.log_weights.max() + 1)
    points, unknown = points[known], np.full(len(log_weights), np.nan)
    return Draws(Evaluated(points, unknown, target.parameters(points), unknown[:, None]), log_weights)
