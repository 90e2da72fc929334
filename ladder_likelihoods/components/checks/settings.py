"""What a run sets, under whichever name it uses: its curvature, and its early universe."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology.neutrinos import STANDARD_NNU
from ladder_likelihoods.errors import InputError

_STANDARD_EARLY = {
    "TCMB": CMB_TEMPERATURE,
    "nnu": STANDARD_NNU,
    "YHe": 0.2457,
    "varying_me": 1.0,
    "varying_alpha": 1.0,
    "N_idr": 0.0,
    "xi_idr": 0.0,
}
# CLASS's other ways to set the radiation, which have no standard value of their own.
_CLASS_NEUTRINOS = ("N_ur", "N_ncdm", "deg_ncdm", "T_ncdm")
_CLASS_DENSITIES = ("Omega_ur", "omega_ur", "Omega_g", "omega_g")
_CLASS_T_NCDM = 0.71611  # its default temperature of a massive species, over that of the photons
_TRIALS, _CLOSE = 6, 0.2  # of each kind, and how far the close ones go towards a point of the prior


def input_settings(model: ModelView) -> dict[str, Any]:
    """The value of each input parameter, or None if it varies. `post` turns derived parameters into inputs of NaN."""
    constants = model.constants
    return {name: constants.get(name) for name in model.inputs if not _is_nan(constants.get(name))}


def trial_inputs(model: ModelView, names: list[str]) -> list[dict[str, Any]]:
    """These inputs at the reference point, at a few points close to it, and at a few across the prior."""
    centre, rng = model.reference_point(), np.random.default_rng(0)
    points = [centre]
    if model.sampled:
        draws = model.draw_from_prior(rng, 2 * _TRIALS)
        points += [*(centre + _CLOSE * (draws[:_TRIALS] - centre)), *draws[_TRIALS:]]
    trials = [{name: inputs[name] for name in names} for inputs in map(model.inputs_at, points)]
    return [trial for trial in trials if not any(map(_is_nan, trial.values()))]


def curvature_of(model: ModelView) -> str | float:
    """The name of the parameter that curves the curve's distances, or the curvature if it is fixed in another way."""
    names, inputs = model.vocabulary.names, input_settings(model)
    others = [theory for theory in model.theories if not theory.declaration.anchor]
    given = names.among(inputs, "omk")
    followed = [name for name in given if any(name in theory.inputs for theory in others)]
    cosmology = next((theory for theory in others if theory.provides("Hubble")), None)
    curvature: str | float
    if fixed := names.among(names.extra_args, "omk"):
        curvature = float(names.extra_args[fixed[0]])
    else:
        curvature = next(iter(followed if cosmology else given), 0.0)
    value = inputs[curvature] if isinstance(curvature, str) else curvature
    for name in given:
        if name != curvature and (value is None or inputs[name] != value):
            raise InputError(
                f"The parameter {name} would curve the ladder's distances, while the curvature of {cosmology} is "
                f"{curvature}. Give the curvature once, in params, under the name that the cosmology uses. CLASS "
                "calls curvature Omega_k."
            )
    return curvature


def require_standard_early_universe(model: ModelView, summary: str) -> None:
    """Refuse a run that changes what a summary of the CMB takes for granted."""
    names = model.vocabulary.names
    settings = {
        names.standard(name): (name, value) for name, value in {**input_settings(model), **names.extra_args}.items()
    }
    checks = [(*settings[quantity], usual) for quantity, usual in _STANDARD_EARLY.items() if quantity in settings]
    checks += [(name, None, math.nan) for name in _CLASS_DENSITIES if name in settings]
    for name, value, usual in checks:
        if value != "BBN" and not _is_near(value, usual):
            standard = "" if math.isnan(usual) else f", where it is {usual:g}"
            raise InputError(
                f"The run changes {name}, but {summary} holds only for the standard early universe{standard}. "
                f"Remove {name}, or use the full Planck likelihood."
            )
    neutrinos = {name: settings[name] for name in _CLASS_NEUTRINOS if name in settings}
    species = _class_species({quantity: value for quantity, (_, value) in neutrinos.items()})
    if "nnu" not in settings and not _is_near(species, STANDARD_NNU):
        through = " and ".join(name for name, _ in neutrinos.values())
        raise InputError(
            f"The run changes N_eff through {through}, but {summary} holds "
            f"only for the standard early universe, where it is {STANDARD_NNU:g}. Fix N_ur at {STANDARD_NNU:g} less "
            "1.0132 for each massive species (2.0308 for one), or use the full Planck likelihood."
        )


def _class_species(settings: dict[str, Any]) -> float | None:
    """N_eff from CLASS's massless and massive species, or None if it varies. Lists are text with commas."""
    if None in settings.values():
        return None
    degeneracy, temperature = (
        np.array(str(settings.get(name, usual)).strip("[]").split(","), dtype=float)
        for name, usual in (("deg_ncdm", 1), ("T_ncdm", _CLASS_T_NCDM))
    )
    each = degeneracy * temperature**4 / (4 / 11) ** (4 / 3)
    return float(settings.get("N_ur", STANDARD_NNU)) + int(settings.get("N_ncdm", 0)) * float(each.mean())


def _is_near(value: Any, usual: float) -> bool:
    return isinstance(value, Real) and math.isclose(value, usual, rel_tol=3e-3)


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
