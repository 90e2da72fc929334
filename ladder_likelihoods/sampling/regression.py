"""Proposals by least squares on ln p: a Gaussian for each mode, or one Gaussian that a transport map bends.

The moments of Markov chains fix a shape slowly: in d dimensions a covariance matrix alone takes d^2 independent
samples. But every evaluation, even of a rejected trial, is a datum for ln p. And a Gaussian that a prior cuts off is
found whole.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.moments import weighted_covariance
from ladder_likelihoods.polynomials import multiply_factors, with_ones
from ladder_likelihoods.sampling.mixture import Mixture
from ladder_likelihoods.sampling.proposal import TransportedMixture
from ladder_likelihoods.sampling.target import Evaluated
from ladder_likelihoods.sampling.transport import Rule, TransportMap, by_curvature, clear_of_edges, quadratic_terms

_FEWEST_POINTS, _MOST_POINTS = 1.5, 12  # for each term of the quadratic
_MOST_POINTS_BENT, _ENOUGH_POINTS_BENT = 6, 3000  # for each term, unless that is fewer than this in all
_LOWEST = 0.002  # the share of the samples that lie below every point that is fitted
_AT_AN_EDGE = 0.12  # with a greater share there, a parameter is mostly its prior, and is Gaussian only when warped
_WIDEST = 2.0  # times the spread of the points
_BLOCK = 2000  # rows of a design matrix at a time
_LEADERS, _FEW_LEADERS = 6, 4  # coordinates that bend each other, and those of them that bend all the rest
_STEPS, _DAMPING = 3, 0.1  # of Gauss and Newton's method. The latter is in units of the sum of squared residuals
_MOST_DIMENSIONS_BENT = 64  # since the cost grows as their sixth power


def fit_gaussians(
    evaluated: Evaluated, samples: Evaluated, modes: TransportedMixture, flat: Mask
) -> TransportedMixture | None:
    """Fit the `evaluated` points that are as high as the posterior's `samples`. None if they are too few.

    Each component of `modes` claims the points where it is the densest, and gets its share of the samples.
    """
    transport, terms = _unwarping(samples, flat), math.comb(len(flat) + 2, 2)
    owners, owners_of_samples = (
        modes.mixture.densest(modes.transport.forward(at.points)[0]) for at in (evaluated, samples)
    )
    gaussians = []
    for mode in np.unique(owners_of_samples):
        is_own = owners_of_samples == mode
        data = _latest_as_high(evaluated.take(owners == mode), samples.take(is_own), _MOST_POINTS * terms)
        if len(data.points) > _FEWEST_POINTS * terms:
            gaussians.append((is_own.mean(), *_gaussian(*_heights(transport, data))))
    if not gaussians:
        return None
    shares, means, factors = map(np.array, zip(*gaussians, strict=True))
    return TransportedMixture(transport, Mixture(shares / shares.sum(), means, factors))


def fit_bent_gaussian(evaluated: Evaluated, samples: Evaluated, flat: Mask) -> TransportedMixture | None:
    """The same for one Gaussian, whose centre and width follow the few coordinates that a plain one fits worst.

    Many posteriors are so: given a few parameters, the model is nearly linear in all the others.
    """
    terms = math.comb(len(flat) + 2, 2)
    data = _latest_as_high(evaluated, samples, max(_MOST_POINTS_BENT * terms, _ENOUGH_POINTS_BENT))
    if len(data.points) < 2 * _FEWEST_POINTS * terms or not 1 < len(flat) <= _MOST_DIMENSIONS_BENT:
        return None
    transport = _unwarping(samples, flat)
    positions = transport.forward(data.points)[0]
    transport = replace(transport, centre=positions.mean(axis=0), scale=positions.std(axis=0) + 1e-300)
    positions, heights = _heights(transport, data)
    mean, factor = _gaussian(positions, heights)
    order = by_curvature(positions, np.ones(len(heights)), _misfit(positions, heights, mean, factor)[1])
    transport = replace(transport, rules=_straight_rules(order))
    for _ in range(_STEPS):
        transport = _bent_further(transport, data, order, mean, factor)
        mean, factor = _gaussian(*_heights(transport, data))
    return TransportedMixture(transport, Mixture(np.ones(1), mean[None], factor[None]))


def _unwarping(samples: Evaluated, flat: Mask) -> TransportMap:
    return TransportMap.unwarping(flat & clear_of_edges(samples.points, np.ones(len(samples.points)), _AT_AN_EDGE))


def _latest_as_high(evaluated: Evaluated, samples: Evaluated, count: int) -> Evaluated:
    is_high = evaluated.log_densities > np.quantile(samples.log_densities, _LOWEST)
    return evaluated.take(np.flatnonzero(is_high)[-count:])


def _heights(transport: TransportMap, at: Evaluated) -> tuple[Array, Array]:
    """The points in the coordinates of the map, and ln p in those coordinates."""
    positions, log_jacobians = transport.forward(at.points)
    return positions, at.log_densities - log_jacobians


def _misfit(positions: Array, heights: Array, mean: Array, factor: Array) -> tuple[Array, Array]:
    """The positions, whitened by a Gaussian, and the heights less its logarithm, about their mean."""
    whitened: Array = np.linalg.solve(factor, (positions - mean).T).T.astype(float)
    residuals = heights + 0.5 * (whitened**2).sum(axis=1)
    return whitened, residuals - residuals.mean()


def _gaussian(points: Array, heights: Array) -> tuple[Array, Array]:
    """The mean and a factor of the covariance of the Gaussian whose logarithm best fits the `heights`."""
    centre, size = points.mean(axis=0), points.shape[1]
    covariance = weighted_covariance(points, np.ones(len(points)))
    factor = np.linalg.cholesky(covariance + np.diag(1e-9 * covariance.diagonal() + 1e-30)).astype(float)
    # What is fitted is the departure from a unit Gaussian, which a slight penalty holds to zero where no point says.
    whitened, departures = _misfit(points, heights, centre, factor)
    form = np.zeros((size + 1, size + 1))
    form[np.triu_indices(size + 1)] = _least_squares(lambda rows: _products(whitened[rows]), departures, 1.0)
    form += form.T
    curvatures, axes = np.linalg.eigh(np.eye(size) - form[:-1, :-1])
    root = axes / np.sqrt(np.maximum(curvatures, _WIDEST**-2))
    return centre + factor @ root @ root.T @ form[-1, :-1], factor @ root


def _leaders(order: Indices, column: int) -> list[int]:
    """The coordinates on which the centre of one `column` depends."""
    place = order.tolist().index(column)
    return order[: place if place < _LEADERS else _FEW_LEADERS].tolist()


def _straight_rules(order: Indices) -> tuple[Rule, ...]:
    """Rules that do nothing yet, with a quadratic in its leaders for each coordinate but the first."""
    terms = {column: quadratic_terms(_leaders(order, column)) for column in order[1:].tolist()}
    return tuple(Rule(column, own, np.zeros(len(own)), np.zeros(len(order) + 1)) for column, own in terms.items())


def _bent_further(transport: TransportMap, data: Evaluated, order: Indices, mean: Array, factor: Array) -> TransportMap:
    """The map after one step of Gauss and Newton's method. `mean` and `factor` are the Gaussian that it bends."""
    table = with_ones(replace(transport, rules=()).forward(data.points)[0])
    positions, heights = _heights(transport, data)
    whitened, residuals = _misfit(positions, heights, mean, factor)
    pulls = np.linalg.solve(factor.T, whitened.T).T  # the slopes of -ln q along the mapped coordinates
    slopes = []  # of ln q, with the coefficients of each rule's shift, and then with those of its width
    for rule in transport.rules:
        pull, log_width = pulls[:, rule.column], rule.shift_and_log_width(table)[1]
        slopes.append((pull * np.exp(-log_width))[:, None] * multiply_factors(table, rule.terms))
        slopes.append((pull * positions[:, rule.column] - 1)[:, None] * table[:, _leaders(order, rule.column)])

    def design(rows: slice) -> Array:
        """The Gaussian is free to change too, or the bends would take up what it should."""
        return np.hstack([*(each[rows] for each in slopes), _products(whitened[rows])])

    step = _least_squares(design, residuals, _DAMPING * float(residuals @ residuals) + 1e-6)
    steps, rules = np.split(step, np.cumsum([each.shape[1] for each in slopes])), []
    for rule, of_shift, of_width in zip(transport.rules, steps[:-1:2], steps[1::2], strict=True):
        widening = rule.widening.copy()
        widening[_leaders(order, rule.column)] += of_width
        rules.append(rule._replace(coefficients=rule.coefficients + of_shift, widening=widening))
    return replace(transport, rules=tuple(rules))


def _products(points: Array) -> Array:
    """The terms of a quadratic, in the order of the upper triangle of its matrix."""
    table = with_ones(points)
    first, second = np.triu_indices(table.shape[1])
    return table[:, first] * table[:, second]


def _least_squares(design: Callable[[slice], Array], values: Array, penalty: float) -> Array:
    """The coefficients of a ridge regression. `design` gives some rows of its matrix, which may be too large whole."""
    gram = penalty * np.eye(design(slice(1)).shape[1])
    projections = np.zeros(len(gram))
    for start in range(0, len(values), _BLOCK):
        block = design(slice(start, start + _BLOCK))
        gram += block.T @ block
        projections += block.T @ values[start : start + _BLOCK]
    return linalg.solve(gram, projections, assume_a="pos", overwrite_a=True, check_finite=False)
