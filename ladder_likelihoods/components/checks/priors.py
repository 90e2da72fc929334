"""What a run's priors allow."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.errors import InputError, require_choice

# An unbounded prior is taken to end where this much of it lies beyond, which is 3.9 sigma for a Gaussian.
_TAILS = 1e-4


def prior_ranges(model: ModelView, computed: bool) -> dict[str, tuple[Any, Any]]:
    """The range of each input parameter. One that is computed from others is taken at corners of the prior."""
    priors = model.priors.values()
    ends = [np.where(np.isfinite(prior.support()), prior.support(), prior.interval(1 - _TAILS)) for prior in priors]
    low, high = np.reshape(ends, (-1, 2)).T
    if not computed:
        fixed = {name: (value, value) for name, value in model.constants.items() if isinstance(value, Real)}
        return dict(zip(model.sampled, zip(low, high, strict=True), strict=True)) | fixed
    at_low = np.random.default_rng(0).integers(2, size=(64, len(low))) == 1
    corners = [model.inputs_at(corner.astype(float)) for corner in np.where(np.vstack([at_low, ~at_low]), low, high)]
    numeric = [name for name, value in corners[0].items() if isinstance(value, Real)]
    return {name: (min(values := [corner[name] for corner in corners]), max(values)) for name in numeric}


def require_within(
    model: ModelView, limits: Mapping[str, tuple[float, float]], reason: str, computed: bool = True
) -> None:
    """Refuse a prior or a value that passes its limits. With `computed`, so is a function of other parameters."""
    for name, (low, high) in prior_ranges(model, computed).items():
        if np.isnan(low):  # in `post`, a derived parameter
            continue
        margin = 1e-9 * max(abs(low), abs(high))
        if name in limits and not limits[name][0] - margin <= low <= high <= limits[name][1] + margin:
            given = f"is {low:g}" if low == high else f"has a prior from {low:.6g} to {high:.6g}"
            raise InputError(
                f"{name} {given}, but {reason} only from {limits[name][0]:g} to {limits[name][1]:g}. "
                "Keep it within that range, or use CAMB or CLASS."
            )


def unit_normal(latex: str) -> dict[str, Any]:
    """The entry in `params` of a whitened mode. Cobaya resumes a chain only if all of this is as it was."""
    ref = {"dist": "norm", "loc": 0, "scale": 0.1}
    return {"prior": {"dist": "norm", "loc": 0, "scale": 1}, "ref": ref, "proposal": 0.3, "latex": latex}


def uniform(low: float, high: float, start: float, step: float, latex: str) -> dict[str, Any]:
    """The entry in `params` of a parameter with a flat prior."""
    ref = {"dist": "norm", "loc": start, "scale": step / 2}
    return {"prior": {"min": low, "max": high}, "ref": ref, "proposal": step, "latex": latex}


def mode_count(option: str, value: int | str, available: int, needed: int) -> int:
    """How many modes an option asks for: auto, all or a number."""
    if isinstance(value, str):
        require_choice(f"value of {option}", value, ("auto", "all"))
        return available if value == "all" else needed
    if whole_number(value, option, 0) > available:
        raise InputError(f"{option}: {value} is more than the {available} that this model has. Use `{option}: all`.")
    return value
