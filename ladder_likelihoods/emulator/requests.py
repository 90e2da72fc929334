"""Whether an emulator holds what a likelihood asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.errors import InputError

_REBUILD = "Build one that has it, with `ladder emulate`."
# A spline through redshifts this close, in ln(1+z), keeps P(k) within 0.5%.
_WIDEST_GAP = 0.16
_FEWEST_REDSHIFTS = 4  # for a cubic spline


def spectra_needed(config: Config, request: Mapping[str, int]) -> tuple[str, ...]:
    """The leading spectra of the emulator that cover Cobaya's requirement of C_l. Refuses one that it cannot meet."""
    wanted = {name.lower().replace("et", "te"): lmax for name, lmax in request.items()}
    for name, lmax in wanted.items():
        if name not in config.spectra:
            raise InputError(
                f"The emulator has no spectrum {name}. It has: {', '.join(config.spectra) or 'none'}. {_REBUILD}"
            )
        if lmax > config.lmax:
            raise InputError(
                f"{name} is wanted up to l = {lmax}, but the emulator ends at l = {config.lmax}. {_REBUILD}"
            )
    return config.spectra[: 1 + max(map(config.spectra.index, wanted), default=-1)]


def require_power(config: Config, request: Mapping[str, Any], z: Array, kinds: tuple[str, ...]) -> None:
    """Refuse Cobaya's requirement of P(k), at redshifts `z` and of these `kinds`, unless the emulator can meet it."""
    if lacking := set(kinds) - set(config.power_kinds):
        raise InputError(f"The emulator has no {lacking.pop()} P(k). {_REBUILD}")
    is_total_matter = (np.ravel(request.get("vars_pairs") or "delta_tot") == "delta_tot").all()
    if not is_total_matter or request.get("hubble_units") or request.get("k_hunit"):
        raise InputError("The emulator holds P(k) only for total matter, delta_tot, and only in units of Mpc.")
    if request.get("k_max", 0) > config.k_max:
        raise InputError(
            f"P(k) is wanted up to k = {request['k_max']:g}, but it ends at {config.k_max:g} / Mpc. {_REBUILD}"
        )
    require_power_redshifts(config, z)


def require_power_redshifts(config: Config, z: Array) -> None:
    """Refuse redshifts at which the emulator neither holds P(k) nor can interpolate it."""
    known = np.array(config.power_z)
    can_interpolate = len(known) >= _FEWEST_REDSHIFTS and np.diff(np.log1p(known)).max() <= _WIDEST_GAP
    if can_interpolate:
        held = (z >= known[0]) & (z <= known[-1])
        where = f"from z = {known[0]:g} to {known[-1]:g}"
    else:
        held = np.isclose(z[:, None], known).any(axis=1)
        where = f"only at z = {', '.join(f'{at:g}' for at in known)}"
    if not held.all():
        raise InputError(f"P(k) is wanted at z = {z[~held][0]:g}, but the emulator has it {where}. {_REBUILD}")
