"""Systematic errors of mock supernovae, as columns of shifts: what 1 sigma of each does to each row, in mag."""

from pathlib import Path

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array, finite_number
from ladder_likelihoods.datasets.covariance import MOST_SHIFTS
from ladder_likelihoods.datasets.io.table_files import REDSHIFT, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike

_BINS_PER_UNIT_Z = 10
_LARGEST = 1.0  # mag


def systematic_shifts(systematics: float | PathLike, z: Array) -> Array:
    """A number is an error shared within each bin of 0.1 in z. A table has z and the shifts, to be interpolated."""
    if isinstance(systematics, str | Path):
        return _tabulated(systematics, z)
    if not 0 < finite_number(systematics, "--systematics") <= _LARGEST:
        raise InputError(f"--systematics is in mag, such as 0.01, from above 0 to {_LARGEST:g}; not {systematics}.")
    bins = np.floor((z * _BINS_PER_UNIT_Z).round(9))
    filled = np.unique(bins)
    _require_size(len(z), len(filled))
    return finite_number(systematics, "--systematics") * (bins[:, None] == filled)


def _tabulated(path: PathLike, z: Array) -> Array:
    table = read_table(path)
    redshift = table.require(REDSHIFT, "the redshift")
    nodes, columns = table.numbers(redshift), [heading for heading in table.headings if heading != redshift]
    if not columns:
        raise InputError(f"{path} has only redshifts. Add a column for each systematic, with its 1 sigma shift in mag.")
    table.refuse(redshift, pd.Series(nodes).duplicated().to_numpy(), "is listed twice")
    if z.min() < nodes.min() or z.max() > nodes.max():
        raise InputError(
            f"{path} gives systematics from z = {nodes.min():g} to {nodes.max():g}, but the supernovae reach from "
            f"{z.min():g} to {z.max():g}. Extend the table, or set --z-min and --z-max."
        )
    _require_size(len(z), len(columns))
    order, shifts = np.argsort(nodes), []
    for heading in columns:
        values = table.numbers(heading)
        table.refuse(heading, np.abs(values) > _LARGEST, f"is over {_LARGEST:g} mag, too large for a systematic")
        shifts.append(np.interp(z, nodes[order], values[order]))
    return np.transpose(shifts)


def _require_size(rows: int, count: int) -> None:
    if count >= rows:
        raise InputError(f"{count} systematics need more than {rows} supernovae. Raise --size.")
    if rows * count > MOST_SHIFTS:
        raise InputError(f"{rows} rows of {count} systematics are past the limit of {MOST_SHIFTS}. Lower --size.")
