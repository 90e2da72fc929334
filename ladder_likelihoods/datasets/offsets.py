"""Offsets of magnitude for a part of a supernova catalogue: a range of redshift, some surveys, or both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask, finite_number
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError, require_choice, unknown

# SNANA's numbers, which Pantheon+ and DES list as IDSURVEY, under the names that Pantheon+ gives them.
_SURVEYS = {
    **{"1": "SDSS", "4": "SNLS", "5": "CSP", "10": "DES", "15": "PS1MD", "18": "CNIa0.02", "50": "LOWZ"},
    **{"51": "LOSS1", "56": "SOUSA", "57": "LOSS2", "61": "CFA1", "62": "CFA2", "63": "CFA3S", "64": "CFA3K"},
    **{"65": "CFA4p2", "66": "CFA4p3", "100": "HST", "101": "SNAP", "106": "CANDELS", "150": "FOUND"},
}
_EXAMPLE = "offsets: {low_z: {z_max: 0.1}, sdss: {survey: SDSS}}"


@dataclass(frozen=True)
class Offset:
    """The parameter `name` is added to the predicted magnitude of these rows, so it is positive if they are faint."""

    name: str
    z_min: float
    z_max: float
    surveys: tuple[str, ...]  # none stands for all

    def covers(self, z: Array, surveys: Labels) -> Mask:
        """Mark the rows, of these redshifts and surveys, that the offset applies to."""
        inside = (z >= self.z_min) & (z <= self.z_max)
        if not self.surveys:
            return inside
        present = {name.lower(): name for name in np.unique(surveys).tolist()}
        for name in self.surveys:
            if name.lower() not in present:
                raise unknown(f"survey for {self.name}:", name, present.values())
        return inside & np.isin(surveys, [present[name.lower()] for name in self.surveys])


def read_offsets(option: Any) -> tuple[Offset, ...]:
    """From the option `offsets`. Its entry NAME gives the parameter offset_NAME."""
    if not isinstance(option or {}, Mapping) or not all(
        isinstance(rows, Mapping) and any(value is not None for value in rows.values())
        for rows in (option or {}).values()
    ):
        raise InputError(f"offsets must give each one a name and its rows, as in {_EXAMPLE}; not {option!r}.")
    return tuple(_offset(str(name), rows) for name, rows in (option or {}).items())


def _offset(name: str, rows: Mapping[str, Any]) -> Offset:
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise InputError(f"The offset '{name}' names a parameter, so it may hold only letters, digits and _.")
    for key in rows:
        require_choice(f"option of the offset {name}:", key, ("z_min", "z_max", "survey"))
    low, high = (
        end if rows.get(key) is None else finite_number(rows[key], f"{key} of the offset {name}")
        for key, end in (("z_min", -np.inf), ("z_max", np.inf))
    )
    given = rows.get("survey")
    surveys = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return Offset(f"offset_{name}", low, high, tuple(_SURVEYS.get(str(each), str(each)) for each in surveys))


def surveys_of(catalogue: Catalogue, offsets: Sequence[Offset]) -> Labels:
    """The survey of each row, if an offset needs it."""
    if not any(offset.surveys for offset in offsets):
        return np.full(len(catalogue), "")
    found = extra_column(catalogue, ("IDSURVEY", "survey"))
    if found is None:
        raise InputError(
            f"{catalogue.label} has no column IDSURVEY or survey, so it cannot take an offset for a survey. Give the "
            "offset a range of redshift, with z_min and z_max."
        )
    return np.array([_SURVEYS.get(name := text.removesuffix(".0"), name) for text in found.tolist()])


def extra_column(catalogue: Catalogue, spellings: Sequence[str]) -> Labels | None:
    """A column of the catalogue's table that training does not read, as text. None if there is no such column."""
    origin = catalogue.origin
    if origin.lines is None or not origin.source or origin.unit == "node":
        return None
    table = read_table(origin.source, (*spellings, "z", "zHD", "zcmb"))
    heading = table.find(spellings)
    return table.text(heading)[np.searchsorted(table.lines, origin.lines)] if heading else None
