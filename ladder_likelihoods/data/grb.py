"""Gamma-ray bursts: the A118 sample by name, or a user's table."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, finite_number
from ladder_likelihoods.data.dataset import Measurements
from ladder_likelihoods.data.io.table_files import REDSHIFT, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, shipped

# The median fluence of every published sample lies well inside this range, in erg/cm^2.
_PLAUSIBLE_FLUENCE = (1e-7, 1e-3)
_PLAUSIBLE_ENERGY = (20, 10_000)  # keV
_ROLES = ("z", "Ep", "Ep_err", "Sbolo", "Sbolo_err", "name")


@dataclass(frozen=True)
class Bursts(Measurements):
    """Rest-frame peak energies in keV, and bolometric fluences in erg/cm^2, with their 1 sigma errors."""

    names: Labels
    z: Array
    peak_energy: Array
    peak_energy_error: Array
    fluence: Array
    fluence_error: Array
    label: str

    def columns(self) -> dict[str, Any]:
        values = (self.z, self.peak_energy, self.peak_energy_error, self.fluence, self.fluence_error)
        return {"name": self.names, **dict(zip(_ROLES, values, strict=False))}


def read_bursts(source: Any, fluence_unit: float = 1.0, columns: Any = None) -> Bursts:
    """`fluence_unit` is the table's unit of fluence, in erg/cm^2."""
    path = locate(source, shipped("data/tables/grb", ".csv"), "GRB data")
    table = read_table(path, REDSHIFT, columns, _ROLES)
    z = table.numbers(table.require(REDSHIFT, "the redshift"), positive=True)
    peak = table.measured(("Ep", "peak_energy", "Epeak", "Ep_i"), "the rest-frame peak energy", positive=True)
    if not _PLAUSIBLE_ENERGY[0] < np.median(peak[0]) < _PLAUSIBLE_ENERGY[1]:
        raise InputError(f"The median peak energy of {path.name} is {np.median(peak[0]):.3g}. Give it in keV.")
    unit = finite_number(fluence_unit, "fluence_unit")
    fluence, fluence_error = unit * table.measured(
        ("Sbolo", "fluence", "Sbol"), "the bolometric fluence", positive=True
    )
    if not _PLAUSIBLE_FLUENCE[0] < np.median(fluence) < _PLAUSIBLE_FLUENCE[1]:
        raise InputError(
            f"With fluence_unit: {unit:g}, the median fluence of {path.name} is {np.median(fluence):.3g} erg/cm^2, "
            "where bursts have about 1e-5. Set fluence_unit to the table's unit, such as 1e-5."
        )
    names = table.names(("name", "GRB", "id"), [f"{table.unit}{line}" for line in table.lines])
    # A spreadsheet turns the date 090323 into 90323.
    if np.median(np.char.str_len(names)) >= 5:
        names = np.array([re.sub(r"^(\d{3,6})([.,]0)?$", lambda date: date[1].zfill(6), name) for name in names])
    table.refuse_repeats(table.find(["name"]) or table.headings[0], names)
    return Bursts(names, z, peak[0], peak[1], fluence, fluence_error, path.stem)
