"""What a run's priors allow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from cobaya.tools import get_scipy_random_pdf

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError

# An unbounded prior is taken to end where this much of it lies beyond, which is 3.9 sigma for a Gaussian.
_TAILS = 1e-4


def prior_ranges(model: Any) -> dict[str, tuple[float, float]]:
    """The range of each parameter that is sampled or fixed. Those computed from others are absent."""
    bounds = model.prior.bounds(confidence_for_unbounded=1 - _TAILS).tolist()
    ranges = dict(zip(model.parameterization.sampled_params(), map(tuple, bounds), strict=True))
    return ranges | {name: (value, value) for name, value in model.parameterization.constant_params().items()}


def require_within(model: Any, limits: Mapping[str, tuple[float, float]], reason: str) -> None:
    """Refuse a prior or a value that passes its limits."""
    for name, (low, high) in prior_ranges(model).items():
        if name in limits and not limits[name][0] <= low <= high <= limits[name][1]:
            given = f"is {low:g}" if low == high else f"has a prior from {low:.6g} to {high:.6g}"
            raise InputError(
                f"{name} {given}, but {reason} only from {limits[name][0]:g} to {limits[name][1]:g}. "
                "Keep it within that range, or use CAMB or CLASS."
            )


def unit_normal(latex: str) -> dict[str, Any]:
    """The entry in `params` of a whitened mode."""
    ref = {"dist": "norm", "loc": 0, "scale": 0.1}
    return {"prior": {"dist": "norm", "loc": 0, "scale": 1}, "ref": ref, "proposal": 0.3, "latex": latex}


def draw_from_prior(prior: Any, size: int, rng: np.random.Generator) -> Array:
    """Draws from one parameter's `prior`, as Cobaya reads it."""
    return get_scipy_random_pdf(prior).rvs(size, random_state=rng)
