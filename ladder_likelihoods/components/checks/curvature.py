"""How a run sets its spatial curvature, under CAMB's name or CLASS's."""

from typing import Any

from cobaya.theories.classy import classy

from ladder_likelihoods.constants import CURVATURE_NAMES
from ladder_likelihoods.errors import InputError


def curvature_of(model: Any) -> str | float:
    """The name of the run's curvature parameter, or its value if a theory's `extra_args` fix it."""
    for theory in model.theory.values():
        names = CURVATURE_NAMES[1:] if isinstance(theory, classy) else CURVATURE_NAMES
        for name in names:
            if name in (getattr(theory, "extra_args", None) or {}):
                return _agreed(model, float(theory.extra_args[name]), f"extra_args of {theory}")
        if isinstance(theory, classy):
            followed = next((name for name in names if name in model.input_params), None)
            return followed or _agreed(model, 0.0, f"{theory}, which calls curvature Omega_k")
    return next((name for name in CURVATURE_NAMES if name in model.input_params), 0.0)


def _agreed(model: Any, value: float, origin: str) -> float:
    if "omk" in model.input_params and model.parameterization.constant_params().get("omk") != value:
        raise InputError(
            f"The parameter omk would curve the ladder's distances, while the curvature stays {value:g} in "
            f"{origin}. Give the curvature once, in params, under the name that the cosmology uses."
        )
    return value
