"""A Cobaya model's samples, best fit and evidence, from a function that evaluates it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.inference.minimize import best_fit, reference_point
from ladder_likelihoods.inference.unit_prior import UnitPrior
from ladder_likelihoods.sampling.adaptive import sample_posterior
from ladder_likelihoods.sampling.target import Target

# Weights are rounded at random to whole numbers, which Cobaya's `thin` needs. At this size that adds 0.3% of variance.
_TYPICAL_WEIGHT = 8


class Solution(NamedTuple):
    """`rows` are those of `rows_at`. `findings` hold plain numbers and text, for a checkpoint."""

    weights: Array
    points: Array
    rows: Array
    covariance: Array
    findings: dict[str, Any]

    @property
    def failure(self) -> str:
        return str(self.findings["failure"])


def solve(
    model: Any,
    evaluate: Callable[[Array], Array],
    effective_samples: float,
    rng: np.random.Generator,
    most_draws: float = math.inf,
    report: Callable[[int, float], None] = lambda evaluations, effective: None,
    near: tuple[Array, Mask] | None = None,
    rough: bool = False,
) -> Solution:
    """`report` is told the evaluations so far, and what the samples are worth.

    `near` is a point, and the parameters in which peaks are sought only near it. A `rough` solution has only samples.
    """
    prior, terms = UnitPrior(model), len(model.prior) + len(model.likelihood)
    sampling, rounding, normalising = rng.spawn(3)
    count, worth = 0, 0.0

    def counted(points: Array) -> Array:
        nonlocal count
        report(count := count + len(points), worth)
        return evaluate(points)

    def with_likelihood(points: Array) -> Array:
        """The external priors count with the likelihood, since the coordinates hold only the others."""
        rows = counted(points)
        return np.column_stack([rows[:, 1:terms].sum(axis=1), rows])

    def note(effective: float) -> None:
        nonlocal worth
        worth = effective

    target = Target(prior.flat, prior.parameters, with_likelihood, near and near[1])
    start = prior.coordinates(near[0], farthest=7) if near else prior.coordinates(reference_point(model))
    outcome = sample_posterior(target, effective_samples, sampling, start, most_draws, note, rough)
    draws, rows = outcome.draws, outcome.draws.rows[:, 1:]
    covariance = np.atleast_2d(np.cov(draws.values.T, aweights=draws.weights, bias=True))
    log_norm, norm_error = (math.nan, math.nan) if rough else prior.log_normalisation(normalising)
    findings = {
        "failure": outcome.failure,
        "log_evidence": outcome.log_evidence - log_norm,
        "log_evidence_error": math.hypot(outcome.log_evidence_error, norm_error),
    }
    if not (outcome.failure or rough):
        best = draws.values[np.nan_to_num(rows[:, :terms].sum(axis=1), nan=-np.inf).argmax()]
        peak = best_fit(model, best, covariance, evaluate=counted, measured=True)
        if peak.verified:
            findings["best_fit"] = dict(zip(model.parameterization.sampled_params(), peak.point.tolist(), strict=True))
    weights = np.floor(
        _TYPICAL_WEIGHT * draws.weights / (draws.weights @ draws.weights) + rounding.uniform(size=len(draws))
    )
    # In random order, any part of the chain is a fair sample.
    kept = rounding.permutation(np.flatnonzero(weights))
    return Solution(weights[kept], draws.values[kept], rows[kept], covariance, findings | {"evaluations": count})
