"""The one reader of users' tables: text in any usual layout, and astropy's self-describing formats."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Labels
from ladder_likelihoods.data.io.table import Table
from ladder_likelihoods.data.io.text_layout import Layouts, parse_text
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import PathLike, as_input, read_text

REDSHIFT = ("z", "redshift")
MOST_ROWS = 2_000_000
_LARGEST_FILE = 1e9  # bytes
_BINARY_FORMATS = {".fits": "fits", ".fit": "fits", ".fts": "fits", ".vot": "votable", ".xml": "votable"}


def read_table(
    path: PathLike,
    key: Sequence[str] = REDSHIFT,
    columns: Any = None,
    roles: Sequence[str] = (),
    default_headings: Layouts = (),
) -> Table:
    """A table with a column in `key`. `columns` is the user's choice of heading for any of the `roles`."""
    chosen = _choices(columns, roles)
    file = as_input(path)
    if file.is_file() and file.stat().st_size > _LARGEST_FILE:
        raise InputError(
            f"{path} is past the limit of {_LARGEST_FILE / 1e9:g} GB for a table. Remove the unused columns."
        )
    if kind := _BINARY_FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix):
        table = _through_astropy(path, file, kind)
    else:
        text = read_text(path)
        _require_row_count(path, text.count("\n") - 1000)
        if text.startswith("# %ECSV"):
            table = _through_astropy(path, text, "ascii.ecsv")
        elif "Byte-by-byte Description" in text[:20_000]:
            table = _through_astropy(path, text, "ascii.mrt")
        else:
            table = parse_text(str(path), text, [*key, *chosen.values()], default_headings)
    _require_row_count(path, len(table))
    for heading in chosen.values():
        if heading not in table.headings:
            raise unknown(f"column of {path}", heading, table.headings)
    return replace(table, chosen=chosen)


def _choices(columns: Any, roles: Sequence[str]) -> dict[str, str]:
    if not isinstance(columns or {}, Mapping):
        raise InputError(f"columns must map quantities to headings, as in columns: {{z: zHD}}, not {columns!r}.")
    for role in columns or {}:
        require_choice("quantity in columns", role, roles)
    return {role: str(heading) for role, heading in (columns or {}).items()}


def _require_row_count(path: PathLike, count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"{path} is past the limit of {MOST_ROWS} rows. Bin it in redshift.")


def _through_astropy(path: PathLike, content: Path | str, kind: str) -> Table:
    from astropy.table import Table as AstropyTable
    from astropy.units import UnitsWarning

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnitsWarning)
            found = AstropyTable.read(content, format=kind, **({"memmap": False} if kind == "fits" else {}))
        if not len(found):
            raise ValueError("it has no rows")
    except Exception as error:  # each format has its own exceptions
        raise InputError(f"Cannot read {path} as a {kind} table ({error}). Copy it again, or save it as CSV.") from None
    headings = tuple(name for name in found.colnames if found[name].ndim == 1)

    def column(index: int) -> Labels:
        values = found[headings[index]]
        return np.where(np.ma.getmaskarray(values), "", np.char.strip(np.asarray(values).astype(str)))

    return Table(str(path), headings, column, 1 + np.arange(len(found)), unit="row")
