"""The best fit of a Cobaya model, and profiles. The curve's modes keep their priors, which are its supernovae."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from cobaya import mpi

from ladder_likelihoods.adapter.internals import minimizer_with
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.inference.evaluation import rows_at
from ladder_likelihoods.parameters import MODE
from ladder_likelihoods.sampling.peak import Peak, find_peak

_FIVE_SIGMA = 0.9999995


def best_fit(
    model: Any,
    start: Array,
    covariance: Array | None = None,
    *,
    measured: bool = False,
    ignore_prior: bool = False,
    free: Sequence[str] | None = None,
    most_evaluations: float = math.inf,
    evaluate: Callable[[Array], Array] | None = None,
) -> Peak:
    """The peak of the posterior over the `free` parameters, which by default are all the sampled ones.

    With `ignore_prior` it is that of the likelihood, within the priors' bounds or 5 sigma. `covariance` is a guess at
    that of the posterior, unless it was `measured` from enough samples. `evaluate` stands in for `rows_at`.
    """
    names, evaluate = list(model.parameterization.sampled_params()), evaluate or partial(rows_at, model)
    varied = np.array([free is None or name in free for name in names], dtype=bool)
    modes = np.array([bool(MODE.fullmatch(name)) for name in names], dtype=bool)
    terms = slice(len(model.prior) if ignore_prior else 0, len(model.prior) + len(model.likelihood))

    def whole(values: Array) -> Array:
        points = np.tile(start, (len(values), 1))
        points[:, varied] = values
        return points

    def log_density(values: Array) -> Array:
        points = whole(values)
        return evaluate(points)[:, terms].sum(axis=1) - 0.5 * ignore_prior * (points[:, modes] ** 2).sum(axis=1)

    if not varied.any():
        return Peak(start, log_density(start[None, varied]).item(), True, varied)
    # The small diagonal keeps the covariance of a short chain from being singular.
    steps = first_steps(model) ** 2
    guess = np.diag(steps) if covariance is None else covariance + np.diag(1e-9 * covariance.diagonal() + 1e-14 * steps)
    # With the held parameters first, the last block of the factor is that of the others, given those.
    order, held = np.argsort(varied, kind="stable"), int((~varied).sum())
    factor: Any = np.linalg.cholesky(guess[np.ix_(order, order)])[held:, held:]
    # With no prior, a parameter that the likelihood ignores would be free to run off.
    bounds = model.prior.bounds()
    if ignore_prior:
        bounds = np.where(modes[:, None], bounds, model.prior.bounds(confidence_for_unbounded=_FIVE_SIGMA))
    low, high = bounds[varied].T
    peak = find_peak(log_density, start[varied], factor, low, high, most_evaluations, measured)
    loose = varied.copy()
    loose[varied] = peak.loose
    return peak._replace(point=whole(peak.point[None])[0], loose=loose)


def reference_point(model: Any) -> Array:
    """The centre of each parameter's `ref`, or else of its prior."""
    centres = [float(ref) if isinstance(ref, Real) else ref.median() for ref in model.prior.ref_pdf]
    return np.where(np.isnan(centres), [pdf.median() for pdf in model.prior.pdf], centres)


def first_steps(model: Any) -> Array:
    """A guess at each parameter's sigma: its `proposal`, or the width of its `ref`, or a small share of its prior."""
    proposals = model.parameterization.get_sampled_params_proposals().values()
    widths = [0 if isinstance(ref, Real) else ref.std() for ref in model.prior.ref_pdf]
    priors = [np.ptp(pdf.interval(0.002)) for pdf in model.prior.pdf]
    return np.array([next(filter(None, each)) for each in zip(proposals, widths, priors, strict=True)], dtype=float)


def _best_of(model: Any, starts: list[Array], ignore_prior: bool, most_evaluations: float) -> Peak:
    mine = [best_fit(model, start, ignore_prior=ignore_prior, most_evaluations=most_evaluations) for start in starts]
    return max((peak for peaks in mpi.allgather(mine) for peak in peaks), key=lambda peak: peak.value)


def minimizer() -> Any:
    """What `minimize` stands for in our runs. Cobaya's own search stops early, and reports success."""
    return minimizer_with(_best_of)
