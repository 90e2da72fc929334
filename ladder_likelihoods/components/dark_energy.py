"""The options and parameters of Background's Gaussian-process dark energy."""

from collections.abc import Mapping
from typing import Any

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.components.priors import unit_normal
from ladder_likelihoods.cosmology.dark_energy import EquationOfState
from ladder_likelihoods.errors import InputError, require_choice

_MOST_NODES = 100
HYPERPRIORS: dict[str, Any] = {
    # Half-normal: w may stray by about 0.5 from its mean, and a constant w is allowed.
    "w_kappa": {"prior": {"dist": "halfnorm", "loc": 0, "scale": 0.5}, "ref": 0.2, "proposal": 0.1, "latex": r"\kappa"},
    # Beta(3, 1), which favours a smooth w. Its median is 0.79.
    "w_rho": {"prior": {"dist": "beta", "a": 3, "b": 1}, "ref": 0.8, "proposal": 0.1, "latex": r"\rho"},
}


def process_of(options: Mapping[str, Any]) -> EquationOfState | None:
    require_choice("dark_energy", options["dark_energy"], ("w0wa", "gp"))
    if options["dark_energy"] != "gp":
        return None
    z_max, alpha = (finite_number(options[name], name) for name in ("w_z_max", "w_alpha"))
    size = whole_number(options["w_nodes"], "w_nodes", 3)
    if not (0 < z_max <= 20 and 0 < alpha <= 2 and size <= _MOST_NODES):
        raise InputError(
            f"The process needs 0 < w_z_max <= 20, 0 < w_alpha <= 2 and w_nodes <= {_MOST_NODES}. Correct those options."
        )
    return EquationOfState(z_max, size, alpha)


def mode_names(process: EquationOfState) -> list[str]:
    return [f"w_mode_{index}" for index in range(process.size)]


def process_parameters(process: EquationOfState) -> dict[str, Any]:
    return HYPERPRIORS | {name: unit_normal(rf"\eta_{{{index}}}") for index, name in enumerate(mode_names(process))}
