"""Gamma-ray bursts: the A118 sample by name, or a user's table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, finite_number
from ladder_likelihoods.data.table import Table, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, shipped

# The median fluence of every published sample lies well inside this range, in erg/cm^2.
_PLAUSIBLE_FLUENCE = (1e-7, 1e-3)


@dataclass(frozen=True)
class Bursts:
    """Rest-frame peak energies in keV, and bolometric fluences in erg/cm^2, with their 1 sigma errors."""

    names: Labels
    z: Array
    peak_energy: Array
    peak_energy_error: Array
    fluence: Array
    fluence_error: Array
    label: str


def read_bursts(source: Any, fluence_unit: float = 1.0) -> Bursts:
    """`fluence_unit` is the table's unit of fluence, in erg/cm^2."""
    path = locate(source, shipped("data/tables/grb", ".csv"), "GRB data")
    table = read_table(path, ("z", "redshift"))
    z = table.numbers(table.require(("z", "redshift"), "the redshift"), positive=True)
    peak = _measured(table, ("peak_energy", "Ep", "Epeak", "Ep_i"), "the rest-frame peak energy")
    unit = finite_number(fluence_unit, "fluence_unit")
    fluence, fluence_error = unit * _measured(table, ("fluence", "Sbolo", "Sbol"), "the bolometric fluence")
    if not _PLAUSIBLE_FLUENCE[0] < np.median(fluence) < _PLAUSIBLE_FLUENCE[1]:
        raise InputError(
            f"With fluence_unit: {unit:g}, the median fluence of {path.name} is {np.median(fluence):.3g} erg/cm^2, "
            "where bursts have about 1e-5. Set fluence_unit to the table's unit, such as 1e-5."
        )
    heading = table.find(("name", "GRB", "id"))
    names = table.text(heading) if heading else np.array([f"line{line}" for line in table.lines])
    if heading:
        first = np.unique(names, return_index=True)[1]
        table.refuse(heading, ~np.isin(np.arange(len(z)), first), "is listed twice, so it would count twice")
    return Bursts(names, z, peak[0], peak[1], fluence, fluence_error, path.stem)


def _measured(table: Table, spellings: tuple[str, ...], meaning: str) -> Array:
    """A positive quantity and its error, as two rows."""
    values = table.numbers(table.require(spellings, meaning), positive=True)
    error_spellings = [form.format(name) for form in ("{}_err", "e_{}", "sigma_{}") for name in spellings]
    heading = table.require(error_spellings, f"the error of {meaning}")
    errors = table.numbers(heading)
    table.refuse(heading, errors < 0, "is negative")
    return np.array([values, errors])
