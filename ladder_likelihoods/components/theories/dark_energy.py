"""The options and parameters of Background's Gaussian-process dark energy."""

from collections.abc import Mapping
from typing import Any

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.components.checks.priors import unit_normal
from ladder_likelihoods.cosmology.dark_energy import EquationOfState
from ladder_likelihoods.errors import InputError, require_choice

_MOST_NODES = 100
# Flat, which Cobaya evaluates far faster than other shapes. They stop short of a constant w (kappa = 0 or rho = 1),
# which would narrow the band where data are few, and make a funnel that a chain crosses slowly.
_HYPERPRIORS: dict[str, Any] = {
    "w_kappa": {"prior": {"min": 0.1, "max": 0.6}, "ref": 0.3, "proposal": 0.05, "latex": r"\kappa"},
    "w_rho": {"prior": {"min": 0.1, "max": 0.9}, "ref": 0.5, "proposal": 0.1, "latex": r"\rho"},
}


def process_of(options: Mapping[str, Any]) -> EquationOfState | None:
    require_choice("dark_energy", options["dark_energy"], ("w0wa", "gp"))
    if options["dark_energy"] != "gp":
        return None
    z_max, alpha = (finite_number(options[name], name) for name in ("w_z_max", "w_alpha"))
    size = whole_number(options["w_nodes"], "w_nodes", 3)
    if not (0 < z_max <= 20 and 0 < alpha <= 2 and size <= _MOST_NODES):
        raise InputError(
            f"The process needs 0 < w_z_max <= 20, 0 < w_alpha <= 2 and w_nodes <= {_MOST_NODES}. Correct them."
        )
    return EquationOfState(z_max, size, alpha)


def mode_names(process: EquationOfState) -> list[str]:
    return [f"w_mode_{index}" for index in range(process.size)]


def process_parameters(process: EquationOfState) -> dict[str, Any]:
    return _HYPERPRIORS | {name: unit_normal(rf"\eta_{{{index}}}") for index, name in enumerate(mode_names(process))}
