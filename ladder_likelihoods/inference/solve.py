"""A model's samples, best fit and evidence, from a function that evaluates it."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.inference.findings import Ending, Findings
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.inference.unit_prior import UnitPrior
from ladder_likelihoods.moments import weighted_covariance
from ladder_likelihoods.sampling.adaptive import Failure, Outcome, sample_posterior
from ladder_likelihoods.sampling.laplace import log_mass
from ladder_likelihoods.sampling.rounding import whole_weights
from ladder_likelihoods.sampling.search import PeakSearch
from ladder_likelihoods.sampling.target import OutOfEvaluations, Target, log_prior

Evaluate = Callable[[Array], Array]  # from rows of the sampled parameters to the model's rows there

_FARTHEST_START = 7  # sigma of the prior, for a start that is known to be good
_RIVAL_PEAKS = 3  # that are climbed for the best fit
_SEARCH, _SEARCH_PER_PARAMETER = 1000, 100  # the most evaluations of `peaks_in`
_ENDINGS = {
    None: Ending.CONVERGED,
    Failure.STOPPED: Ending.STOPPED,
    Failure.MANY_MODES: Ending.MANY_MODES,
    Failure.NOT_MIXED: Ending.GAVE_UP,
    Failure.DISAGREED: Ending.DISAGREED,
}


class Goal(NamedTuple):
    """The effective sample size to reach, and the most evaluations that may be made on the way."""

    effective_samples: float
    most_evaluations: float = math.inf


class Solution(NamedTuple):
    """Weighted points in random order, with the model's rows there, and the covariance of the sampled parameters.

    The sampler's own `outcome` serves to solve a similar posterior sooner.
    """

    weights: Array
    points: Array
    rows: Array
    covariance: Array
    findings: Findings
    outcome: Outcome

    @property
    def failure(self) -> str:
        return self.findings.failure

    @property
    def effective(self) -> float:
        return self.outcome.draws.effective


def solve(
    model: ModelView,
    evaluate: Evaluate,
    goal: Goal,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda effective_samples: None,
    *,
    near: tuple[Array, Mask] | None = None,
    is_rough: bool = False,
    earlier: Solution | None = None,
) -> Solution:
    """Sample a posterior, and find its peak and its evidence.

    Args:
        report: Is told the effective sample size so far, after each round.
        near: A point for each mode, and the parameters in which peaks are sought only near those.
        is_rough: Find only samples, and with less care.
        earlier: The solution of a similar posterior, to start from.
    """
    prior = UnitPrior(model)
    sampling, rounding, normalising = rng.spawn(3)
    target = Target(prior.flat, prior.parameters, _with_likelihood(model, evaluate), periods=model.periods)
    target.most_evaluations, starts = goal.most_evaluations, prior.coordinates(model.reference_point())[None]
    if near:
        starts, target.pinned = np.array([prior.coordinates(point, _FARTHEST_START) for point in near[0]]), near[1]
    outcome = sample_posterior(
        target, goal.effective_samples, sampling, starts, report, is_rough, earlier.outcome if earlier else None
    )

    # A Markov chain repeats a point until it moves. Each gets one row.
    values, first, copies = np.unique(outcome.draws.at.values, axis=0, return_index=True, return_inverse=True)
    weights, rows = np.bincount(copies.ravel(), outcome.draws.weights).astype(float), outcome.draws.at.rows[first, 1:]
    points, covariance = model.wrapped(values), weighted_covariance(values, weights)

    def counted(points: Array) -> Array:
        target.evaluations += len(points)
        return evaluate(points)

    best, log_norm, norm_error = None, math.nan, math.nan
    if not (outcome.failure or is_rough):
        climb = partial(best_fit, model, evaluate=counted)
        highest = points[np.nan_to_num(rows[:, : model.terms].sum(axis=1), nan=-np.inf).argmax()]
        climbs = [partial(climb, highest, covariance, measured=True)]
        if outcome.adaptation.modes > 1:  # the highest sample need not lie in the mode with the highest peak
            climbs += [partial(climb, start) for start in model.wrapped(_tops(target, outcome))]
        peaks = [each(most_evaluations=left) for each in climbs if (left := target.evaluations_left) > 0]
        if len(peaks) == len(climbs) and (peak := max(peaks, key=lambda each: each.value)).verified:
            best = dict(zip(model.sampled, peak.point.tolist(), strict=True))
        log_norm, norm_error = prior.log_normalisation(normalising)
    findings = Findings(
        _ENDINGS[outcome.failure],
        outcome.failure.value if outcome.failure else "",
        outcome.evidence.log - log_norm,
        math.hypot(outcome.evidence.error, norm_error),
        target.evaluations,
        best,
        effective_samples=None if outcome.draws.walkers is None else outcome.draws.effective,
    )

    counts = whole_weights(weights, outcome.draws.pulls(values), outcome.draws.effective, rounding)
    kept = rounding.permutation(np.flatnonzero(counts))  # so that any part of the chain is a fair sample
    return Solution(counts[kept], points[kept], rows[kept], covariance, findings, outcome)


def _tops(target: Target, outcome: Outcome) -> Array:
    """The parameters at the few peaks of the search that have the highest likelihood."""
    peaks = sorted(outcome.adaptation.peaks, key=lambda peak: log_prior(peak.point) - peak.value)
    return target.values(np.array([peak.point for peak in peaks[:_RIVAL_PEAKS]]))


def peaks_in(model: ModelView, evaluate: Evaluate, start: Array, free: Mask, rng: np.random.Generator) -> list[Array]:
    """The modes of a posterior in the `free` parameters, with the others held at `start`. The greatest comes first."""
    prior = UnitPrior(model)
    origin = prior.coordinates(start, _FARTHEST_START)

    def parameters(points: Array) -> Array:
        whole = np.tile(origin, (len(points), 1))
        whole[:, free] = points
        return prior.parameters(whole)

    target = Target(prior.flat[free], parameters, _with_likelihood(model, evaluate))
    search, target.most_evaluations = PeakSearch(target), _SEARCH + _SEARCH_PER_PARAMETER * free.sum()
    with suppress(OutOfEvaluations):
        search.climb_from(origin[None, free], rng)
        search.look_for_modes([rng])
    return [parameters(mode.point[None])[0] for mode in sorted(search.modes, key=log_mass, reverse=True)]


def _with_likelihood(model: ModelView, evaluate: Evaluate) -> Evaluate:
    """Rows that start with ln L. The external priors count with it, since the coordinates hold only the others."""

    def rows_at(points: Array) -> Array:
        rows = evaluate(model.wrapped(points))
        return np.column_stack([rows[:, 1 : model.terms].sum(axis=1), rows])

    return rows_at
