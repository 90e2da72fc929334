"""Mock catalogues as the files that our readers and Cobaya's load."""

from pathlib import Path

import numpy as np
import pandas as pd

from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.probes.shared_errors import CORRELATION, bao_covariance, shift_columns

_NUMBER = "%.8g"
_MOST_DATASET_ROWS = 10_000


def require_format(path: Path, kind: str) -> None:
    if kind == "bao":
        require_choice("format for BAO", path.suffix.lower(), (".txt", ".dat"))
    require_choice("format", path.suffix.lower(), (".csv", ".txt", ".dat", ".dataset"))


def mock_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """The text of each file, in the format that the suffix asks for."""
    if "observable" in frame:
        return _bao_files(path, frame)
    if path.suffix.lower() == ".dataset":
        return _dataset_files(path, frame)
    shifts, partner = shift_columns(frame), systematics_file(path)
    if not shifts and partner.exists():
        raise InputError(f"{partner} would seem to belong to this mock. Remove it, or choose another name with -o.")
    text = _matrix_text(frame[shifts].to_numpy()) if shifts else ""
    # In each format, the file that the user names comes last, so that it is never there without its partners.
    return ({partner: text} if shifts else {}) | _table_files(path, frame.drop(columns=shifts))


def systematics_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}_systematics.txt")


def _matrix_text(matrix: np.ndarray, separator: str = " ") -> str:
    """Most rows recur, as when a bin shares one error, and each is formatted once."""
    lines: dict[bytes, str] = {}

    def line(row: np.ndarray) -> str:
        if (key := row.tobytes()) not in lines:
            lines[key] = separator.join([_NUMBER] * len(row)) % tuple(row.tolist()) + "\n"
        return lines[key]

    return "".join(map(line, matrix))


def _table_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """CSV, or blanks under a '#' header for any other suffix."""
    if path.suffix.lower() == ".csv":
        return {path: frame.to_csv(index=False, float_format=_NUMBER)}
    return {path: "# " + frame.to_csv(index=False, float_format=_NUMBER, sep=" ")}


def _bao_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """The formats of Cobaya's bao.generic, which have no room for another column, so a comment marks the rows.

    NAME_mean.txt has its errors in NAME_cov.txt, as DESI's files do, and our reader finds that by itself.
    """
    partner = path.with_name("_cov".join(path.name.rsplit("_mean", 1)))
    paired = partner != path
    if CORRELATION in frame and not paired:
        raise InputError(
            f"{path} has no room for a correlation. Name it {path.stem}_mean{path.suffix}, and the covariance will be "
            "written beside it."
        )
    columns = ["z", "value", "observable"] if paired else ["z", "value", "error", "observable"]
    lines = frame[columns].to_csv(index=False, header=False, float_format=_NUMBER, sep=" ").splitlines()
    marked = [f"{line}{' # extrapolated' * mark}\n" for line, mark in zip(lines, frame["extrapolated"], strict=True)]
    table = {path: "".join([f"# {' '.join(columns)}\n", *marked])}
    return {partner: _matrix_text(bao_covariance(frame))} | table if paired else table


def _dataset_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """A CosmoMC .dataset with its table and its matrix of systematics, which Cobaya insists on even if it is 0."""
    size = len(frame)
    if size > _MOST_DATASET_ROWS:
        raise InputError(
            f"A .dataset needs a dense matrix, so it holds at most {_MOST_DATASET_ROWS} rows. Write a .csv file."
        )
    table, matrix = (path.with_name(f"{path.stem}_{part}.txt") for part in ("lcparam", "sys"))
    brightness = "mu" if "mu" in frame else "m"
    columns = {"name": [f"mock{row}" for row in range(size)], "zcmb": frame["z"], "zhel": frame["z"], "dz": 0}
    columns |= {
        "mb": frame[brightness],
        "dmb": frame[f"{brightness}_err"],
        **dict.fromkeys(("x1", "dx1", "color", "dcolor"), 0),
    }
    settings = {
        "data_file": table.name,
        "pecz": 0,
        "twoscriptmfit": "F",
        "has_mag_covmat": "T",
        "mag_covmat_file": matrix.name,
    }
    settings |= {
        f"has_{name}_covmat": "F" for name in ("stretch", "colour", "mag_stretch", "mag_colour", "stretch_colour")
    }
    shifts = frame[shift_columns(frame)].to_numpy(dtype=float)
    entries = _matrix_text(shifts @ shifts.T, "\n") if shifts.size else "0\n" * size**2
    return {
        **_table_files(table, pd.DataFrame(columns | {"extrapolated": frame["extrapolated"]})),
        matrix: f"{size}\n{entries}",
        path: "".join(f"{name} = {value}\n" for name, value in settings.items()),
    }
