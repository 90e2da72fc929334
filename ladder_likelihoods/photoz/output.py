"""The table that `predict` gives: the user's own columns, and then the redshifts."""

import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import atomic_write, require_writable
from ladder_likelihoods.photoz.distribution import Redshifts
from ladder_likelihoods.photoz.galaxies import Galaxies
from ladder_likelihoods.text_tables import csv_text

_BLOCK = 50_000
_SIGNED = re.compile(r"[-+]\d+(\.\d+)?([eE][-+]?\d+)?")


def prediction_table(galaxies: Galaxies, redshifts: Redshifts, source: object) -> pd.DataFrame:
    """Every column but the photometry is kept: as it is from a pandas table, and as text from a file.

    A file with no other column gets the number of each galaxy's line or row.
    """
    table, new = galaxies.table, redshifts.columns()
    places = [place for place, heading in enumerate(table.headings) if heading not in galaxies.headings]
    if isinstance(source, pd.DataFrame):
        kept = source.iloc[:, places]
    else:
        columns = [pd.Series(table.column(place), name=table.headings[place]) for place in places]
        kept = pd.concat(columns or [pd.Series(table.lines, name=table.unit)], axis=1)
    return kept.rename(columns={name: f"{name}_input" for name in new}).assign(**new)


def require_csv(path: Path, force: bool) -> None:
    if path.suffix.lower() not in ("", ".csv", ".txt", ".dat", ".out"):
        raise InputError(f"The redshifts are written as plain CSV, and {path} has another suffix. End it in .csv.")
    require_writable(path, force)


def write_predictions(path: Path, frame: pd.DataFrame) -> None:
    """Redshifts get five decimals, and `outside` is 0 or 1."""
    computed = frame.columns[-7:-1]
    with atomic_write(path) as stream:
        for start in range(0, len(frame), _BLOCK):
            block = frame.iloc[start : start + _BLOCK].astype({"outside": np.int8}).round(dict.fromkeys(computed, 5))
            header, _, body = csv_text(block.apply(_numbers_unmarked)).partition("\n")
            stream.write((body if start else f"{header}\n{body}").encode())


def _numbers_unmarked(column: pd.Series) -> pd.Series:
    """A declination read as text must not get the apostrophe that keeps other text from being a formula."""
    if column.dtype.kind != "O":
        return column
    return pd.Series(
        [Decimal(cell) if isinstance(cell, str) and _SIGNED.fullmatch(cell) else cell for cell in column.tolist()],
        column.index,
        object,
    )
