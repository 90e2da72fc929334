"""The trial of a model's formulas at set-up. While sampling, Cobaya would take any of these faults for a zero."""

from collections.abc import Sequence

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.cosmology.expansion import OFF_TODAY, Cosmology, FormulaGrid
from ladder_likelihoods.cosmology.formulas import BARYON_NUMBERS, NUMBERS, DarkEnergy, Formula
from ladder_likelihoods.errors import InputError, one_line

_SAME = 2e-4  # the most by which a value may depend on the other redshifts, as a share of it or of 1
_MUST_BE_ONE = {
    "density": "Divide it by its value at z = 0.",
    "cdm": "It is the density over its uncoupled value, and omch2 is that of today.",
    "friedmann": "It is (H/H0)^2. Choose one of its constants to make it 1 there; `omega_de` is 1 - `standard` today.",
}


def require_arguments(model: DarkEnergy, inputs: Sequence[str]) -> None:
    """Refuse a formula that takes a name which the run does not have, and a w or wa that no formula takes."""
    known = {*inputs, *NUMBERS, *(BARYON_NUMBERS if "ombh2" in inputs else ())}
    for formula in model.formulas:
        if "ombh2" not in known and (formula is model.cdm or set(formula.required) & set(BARYON_NUMBERS)):
            raise InputError(f"The formula for {formula.role} needs the baryon density. Add ombh2 to params.")
        if unknown := [name for name in formula.required if name not in known]:
            raise InputError(
                f"The formula for {formula.role} takes {', '.join(unknown)}, which the run does not have. Add each to "
                "params, with a prior or a value and without `drop`, or correct its name. The redshift is z."
            )
    taken = {name for formula in model.formulas for name in formula.numbers}
    if unused := [name for name in ("w", "wa") if name in inputs and name not in taken]:
        raise InputError(f"This dark_energy does not use {' or '.join(unused)}. Remove {' and '.join(unused)}.")


def require_sound_formulas(model: DarkEnergy, trials: Sequence[Cosmology], z: Array) -> None:
    """Refuse a fault that most of the `trials` show. One that few show is where the model ends, and is rejected.

    NaN and errors must be at every trial, since a model may well hold in only a small part of a wide prior.
    """
    for formula in model.formulas:
        failures, faults, worked = [], [], 0
        for cosmology in trials:
            try:
                values = _values(formula, cosmology, z)
            except InputError as error:
                failures.append(error)
                continue
            worked += 1
            if fault := _fault(formula, cosmology, z, values):
                faults.append(fault)
        if failures and not worked:
            raise failures[0]
        if len(faults) > worked / 2:
            raise InputError(faults[0])


@np.errstate(all="ignore")
def _values(formula: Formula, cosmology: Cosmology, z: Array) -> Array:
    """InputError if the formula raises or gives NaN."""
    name, numbers = f"The formula for {formula.role}", cosmology.numbers(formula.numbers)
    try:
        (values,) = FormulaGrid(z).values_of(DarkEnergy(formula), cosmology, [numbers])
    except InputError:
        raise
    except Exception as error:  # a user's function may raise anything
        advice = "Correct it."
        if isinstance(error, TypeError | ValueError):
            advice = "It gets z as an array, which it must not change: use np.exp and np.where, not math.exp and `if`."
        raise InputError(f"{name} fails with {one_line(error).rstrip('.')}. {advice}") from None
    if np.isnan(values).any():
        point = "".join(f", {key} = {value:.4g}" for key, value in numbers.items() if isinstance(value, float))
        raise InputError(
            f"{name} gives NaN at z = {z[np.isnan(values)][0]:.4g}{point}, and at every other point tried. It must be "
            f"a number from z = 0 to {z[-1]:.3g}."
        )
    return values


def _fault(formula: Formula, cosmology: Cosmology, z: Array, values: Array) -> str:
    """What is wrong with the formula's `values`, if anything."""
    name = f"The formula for {formula.role}"
    if formula.role in _MUST_BE_ONE and not abs(values[0] - 1) < OFF_TODAY:
        return f"{name} gives {values[0]:.6g} at z = 0, where it must be 1. {_MUST_BE_ONE[formula.role]}"
    fewer = np.unique([*range(0, len(z), 3), len(z) - 1])
    again = _values(formula, cosmology, z[fewer])
    if not np.allclose(again, values[fewer], rtol=_SAME, atol=_SAME):
        return (
            f"{name} changes with the redshifts that it is given, which are few and uneven. If it integrates over "
            "them, use scipy's solve_ivp with rtol=1e-8 and t_eval, or a fine grid of its own."
        )
    return ""
