"""The best fit of a Cobaya model. The curve's modes keep their priors, which are its supernovae."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from cobaya import mpi

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.internals import minimizer_with
from ladder_likelihoods.parameters import MODE
from ladder_likelihoods.sampling.peak import Peak, find_peak

_FIVE_SIGMA = 0.9999995


def best_fit(
    model: Any,
    start: Array,
    covariance: Array | None = None,
    ignore_prior: bool = False,
    free: Sequence[str] | None = None,
    most_evaluations: float = math.inf,
) -> Peak:
    """The peak of the posterior over the `free` parameters, which by default are all the sampled ones.

    With `ignore_prior` it is that of the likelihood, within the priors' bounds or 5 sigma. `covariance` is a guess
    at that of the posterior.
    """
    names = list(model.parameterization.sampled_params())
    varied = np.array([free is None or name in free for name in names], dtype=bool)
    modes = np.array([bool(MODE.fullmatch(name)) for name in names], dtype=bool)

    def whole(values: Array) -> Array:
        point = start.copy()
        point[varied] = values
        return point

    def log_density(values: Array) -> float:
        point = whole(values)
        result = model.logposterior(point, return_derived=False)
        if ignore_prior and result.logpost > -math.inf:
            return result.loglike - 0.5 * point[modes].dot(point[modes])
        return result.logpost

    if not varied.any():
        return Peak(start, log_density(start[varied]), True, varied)
    # The small diagonal keeps the covariance of a short chain from being singular.
    guess = np.diag(_steps(model) ** 2)
    guess = guess if covariance is None else covariance + 1e-6 * guess
    factor = np.linalg.cholesky(guess[np.ix_(varied, varied)])
    # With no prior, a parameter that the likelihood ignores would be free to run off.
    bounds = model.prior.bounds()
    if ignore_prior:
        bounds = np.where(modes[:, None], bounds, model.prior.bounds(confidence_for_unbounded=_FIVE_SIGMA))
    low, high = bounds[varied].T
    peak = find_peak(log_density, start[varied], factor, low, high, most_evaluations)
    loose = varied.copy()
    loose[varied] = peak.loose
    return peak._replace(point=whole(peak.point), loose=loose)


def _steps(model: Any) -> Array:
    proposals = model.parameterization.get_sampled_params_proposals().values()
    return np.array([step or np.ptp(pdf.interval(0.02)) for step, pdf in zip(proposals, model.prior.pdf, strict=True)])


def _best_of(model: Any, starts: list[Array], ignore_prior: bool, most_evaluations: float) -> Peak:
    mine = [best_fit(model, start, None, ignore_prior, None, most_evaluations) for start in starts]
    return max((peak for peaks in mpi.allgather(mine) for peak in peaks), key=lambda peak: peak.value)


def minimizer() -> Any:
    """What `minimize` stands for in our runs. Cobaya's own search stops early, and reports success."""
    return minimizer_with(_best_of)
