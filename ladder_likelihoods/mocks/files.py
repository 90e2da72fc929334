"""Mock catalogues as the files that our readers and Cobaya's load."""

from pathlib import Path

import pandas as pd

from ladder_likelihoods.errors import InputError, require_choice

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
    return _dataset_files(path, frame) if path.suffix.lower() == ".dataset" else _table_files(path, frame)


def _table_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """CSV, or blanks under a '#' header for any other suffix."""
    if path.suffix.lower() == ".csv":
        return {path: frame.to_csv(index=False, float_format=_NUMBER)}
    return {path: "# " + frame.to_csv(index=False, float_format=_NUMBER, sep=" ")}


def _bao_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """The format of Cobaya's bao.generic, which has no room for another column, so a comment marks the rows."""
    lines = [
        f"{row.z:.8g} {row.value:.8g} {row.error:.8g} {row.observable}{' # extrapolated' * row.extrapolated}\n"
        for row in frame.itertuples()
    ]
    return {path: "".join(["# z value error observable\n", *lines])}


def _dataset_files(path: Path, frame: pd.DataFrame) -> dict[Path, str]:
    """A CosmoMC .dataset with its table and the matrix that Cobaya insists on, which here is all zeros."""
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
    # The .dataset comes last, so that it never names a file that is not yet there.
    return {
        **_table_files(table, pd.DataFrame(columns | {"extrapolated": frame["extrapolated"]})),
        matrix: f"{size}\n" + "0\n" * size**2,
        path: "".join(f"{name} = {value}\n" for name, value in settings.items()),
    }
