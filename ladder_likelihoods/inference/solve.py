"""A model's samples, best fit and evidence, from a function that evaluates it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.inference.findings import Ending, Findings
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.inference.unit_prior import UnitPrior
from ladder_likelihoods.moments import weighted_covariance
from ladder_likelihoods.sampling.adaptive import STOPPED, sample_posterior
from ladder_likelihoods.sampling.target import Target

# Weights are rounded at random to whole numbers, which Cobaya's `thin` needs. At this size that adds 0.3% of variance.
_TYPICAL_WEIGHT = 8


class Goal(NamedTuple):
    """The effective sample size to reach, and the most draws that may be made on the way."""

    effective_samples: float
    most_draws: float = math.inf


class Solution(NamedTuple):
    """Weighted points in random order, with the model's rows there, and the covariance of the sampled parameters."""

    weights: Array
    points: Array
    rows: Array
    covariance: Array
    findings: Findings

    @property
    def failure(self) -> str:
        return self.findings.failure


def solve(
    model: ModelView,
    evaluate: Callable[[Array], Array],
    goal: Goal,
    rng: np.random.Generator,
    report: Callable[[int, float], None] = lambda evaluations, effective_samples: None,
    near: tuple[Array, Mask] | None = None,
    rough: bool = False,
) -> Solution:
    """Sample a posterior, and find its peak and its evidence.

    Args:
        evaluate: Gives the model's rows at some points.
        report: Is told the evaluations and the effective sample size so far.
        near: A point, and the parameters in which peaks are sought only near it.
        rough: Find only samples, and with less care.
    """
    prior = UnitPrior(model)
    sampling, rounding, normalising = rng.spawn(3)
    evaluations, effective_samples = 0, 0.0

    def counted(points: Array) -> Array:
        nonlocal evaluations
        evaluations += len(points)
        report(evaluations, effective_samples)
        return evaluate(points)

    def with_likelihood(points: Array) -> Array:
        """The external priors count with the likelihood, since the coordinates hold only the others."""
        rows = counted(points)
        return np.column_stack([rows[:, 1 : model.terms].sum(axis=1), rows])

    def note(effective: float) -> None:
        nonlocal effective_samples
        effective_samples = effective

    target = Target(prior.flat, prior.parameters, with_likelihood, near[1] if near else None)
    start = prior.coordinates(near[0], farthest=7) if near else prior.coordinates(model.reference_point())
    outcome = sample_posterior(target, goal.effective_samples, sampling, start, goal.most_draws, note, rough)
    points, weights, rows = outcome.draws.values, outcome.draws.weights, outcome.draws.rows[:, 1:]
    covariance = weighted_covariance(points, weights)
    log_norm, norm_error = (math.nan, math.nan) if rough else prior.log_normalisation(normalising)
    best = None
    if not (outcome.failure or rough):
        highest = points[np.nan_to_num(rows[:, : model.terms].sum(axis=1), nan=-np.inf).argmax()]
        peak = best_fit(model, highest, covariance, evaluate=counted, measured=True)
        best = dict(zip(model.sampled, peak.point.tolist(), strict=True)) if peak.verified else None
    ending = {"": Ending.CONVERGED, STOPPED: Ending.STOPPED}.get(outcome.failure, Ending.GAVE_UP)
    evidence = outcome.log_evidence - log_norm, math.hypot(outcome.log_evidence_error, norm_error)
    findings = Findings(ending, outcome.failure, *evidence, evaluations, best)

    counts = np.floor(_TYPICAL_WEIGHT * weights / (weights @ weights) + rounding.uniform(size=len(weights)))
    kept = rounding.permutation(np.flatnonzero(counts))  # so that any part of the chain is a fair sample
    return Solution(counts[kept], points[kept], rows[kept], covariance, findings)
