"""Supernova catalogues from files: a table with its errors or matrix, or a CosmoMC .dataset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.data.covariance import Covariance
from ladder_likelihoods.data.io.matrix_files import read_matrix, read_shifts, table_covariance
from ladder_likelihoods.data.io.table import Table, fold
from ladder_likelihoods.data.io.table_files import read_table
from ladder_likelihoods.data.supernovae import MAX_REDSHIFT, Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, read_text

_FARTHEST_OUTLIER = 8  # mag
_ROLES = ("z", "m", "m_err", "zhel", "name")
_REDSHIFT = ("z", "redshift", "zHD", "zcmb")
_MAGNITUDE = ("m", "mb", "mag", "magnitude")
_MODULUS = ("mu", "distance_modulus", "distmod")
_MAGNITUDE_ERROR = (
    "m_err",
    "dm",
    "dmb",
    "mb_err",
    "mag_err",
    "e_m",
    "e_mb",
    "e_mag",
    "sigma_m",
    "m_b_corr_err",
    "e_m_b_corr",
    "m_error",
)
_MODULUS_ERROR = ("mu_err", "dmu", "e_mu", "sigma_mu", "mu_error")
_PLAIN_ERROR = ("err", "error", "sigma")
_NAME = ("name", "CID", "SNID", "SN", "id")


def read_table_catalogue(
    path: PathLike,
    covariance: PathLike | None = None,
    add_errors: bool = False,
    systematics: PathLike | None = None,
    columns: Any = None,
) -> Catalogue:
    """A user's table, with its column of errors or a covariance file, and any file of systematic shifts.

    The covariance is the total one, unless `add_errors` says that the table's errors are to be added.
    """
    table = read_table(path, _REDSHIFT, columns, _ROLES)
    z, m, errors = _hubble_diagram(table)
    total, names = table_covariance(table, errors, covariance, add_errors), _names(table)
    if covariance is None:
        table.refuse_repeats(table.headings[0], z, m, total.values, names)
    if systematics:
        total = replace(total, shifts=read_shifts(systematics, len(z)))
    return Catalogue(z, m, total, names, Path(path).name)


def read_dataset(path: Path) -> Catalogue:
    """As CosmoMC and Cobaya read it: the matrix, plus dmb and peculiar velocities if the table has dmb."""
    settings = dataset_settings(path)
    for name, value in settings.items():
        light_curve = name.startswith("has_") and name != "has_mag_covmat"
        if (light_curve or name == "twoscriptmfit") and value.upper().startswith("T"):
            raise InputError(
                f"{path} sets {name}, so its magnitudes are not yet standardised. Use a release of moduli."
            )
    table = read_table(_dataset_file(path, settings, "data_file"), _REDSHIFT)
    z, m, _ = _hubble_diagram(table)
    variance = np.zeros(len(z))
    if heading := table.find(["dmb"]):
        try:
            pecz, intrinsic = float(settings.get("pecz", 0.001)), float(settings.get("intrinsicdisp", 0))
        except ValueError as error:
            raise InputError(f"pecz and intrinsicdisp of {path} must be numbers ({error}).") from None
        variance = (
            table.numbers(heading) ** 2
            + intrinsic**2
            + (pecz * (1 + z) / (z * (1 + z / 2)) / LOG_DISTANCE_PER_MAG) ** 2
        )
    if "mag_covmat_file" in settings and not settings.get("has_mag_covmat", "T").upper().startswith("F"):
        values = read_matrix(_dataset_file(path, settings, "mag_covmat_file"), len(z))
        values[np.diag_indices(len(z))] += variance
    elif (variance > 0).all():
        values = variance
    else:
        raise InputError(f"{path} gives no errors. Set mag_covmat_file, or give its table a positive dmb in each row.")
    return Catalogue(z, m, Covariance(values, f"The covariance of {path}"), _names(table), path.name)


def dataset_settings(path: Path) -> dict[str, str]:
    pairs = (line.partition("#")[0].partition("=") for line in read_text(path).splitlines())
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}


def _dataset_file(path: Path, settings: dict[str, str], key: str) -> Path:
    """Cobaya's own .dataset files count their paths from the folder above."""
    if key not in settings:
        raise InputError(f"{path} has no line `{key} = ...`. Add one.")
    for folder in (path.parent, path.absolute().parent.parent):
        if (folder / settings[key]).is_file():
            return folder / settings[key]
    raise InputError(f"The {key} of {path}, {settings[key]}, is not beside it. Correct that path.")


def _names(table: Table) -> Any:
    return table.names(_NAME, [""] * len(table))


def _hubble_diagram(table: Table) -> tuple[Array, Array, tuple[str, ...]]:
    """Redshifts and magnitudes in the CMB frame, and the spellings of the magnitudes' errors."""
    # Where a release lists several redshifts and magnitudes, zHD and m_b_corr are the ones for cosmology.
    redshift = table.require(("z", "zHD") if table.find(["zHD"]) else _REDSHIFT, "the redshift")
    z = table.numbers(redshift, positive=True)
    table.refuse(redshift, z > MAX_REDSHIFT, f"is above the limit of {MAX_REDSHIFT:g}")
    brightness = table.chosen.get("m") or _brightness(table)
    m = table.numbers(brightness, positive=True)
    intercept = m - 5 * np.log10(z)
    far_off = (np.abs(intercept - np.median(intercept)) > _FARTHEST_OUTLIER) & (z > 0.001)
    table.refuse(brightness, far_off, f"is over {_FARTHEST_OUTLIER} mag from the trend of the other rows")
    if heliocentric := table.find(["zhel", "z_helio"]):
        z_helio = table.numbers(heliocentric)
        table.refuse(
            heliocentric, np.abs(z_helio - z) > 0.02 * (1 + z), f"is too far from {redshift} to be the same object's"
        )
        m = m - 5 * np.log10((1 + z_helio) / (1 + z))  # Shah et al. 2024, eq. 2
    is_modulus = fold(brightness) in map(fold, _MODULUS)
    return z, m, (*(("m_err", *_MODULUS_ERROR) if is_modulus else _MAGNITUDE_ERROR), *_PLAIN_ERROR)


def _brightness(table: Table) -> str:
    if corrected := table.find(["m_b_corr"]):
        return corrected
    if modulus := table.find(_MODULUS):
        if table.find(["m"]):
            raise InputError(
                f"{table.source} has both 'm' and '{modulus}'. Choose with the option columns: m={modulus}."
            )
        return modulus
    heading = table.require(_MAGNITUDE, "the magnitude")
    if fold(heading) == "mb" and (stretch := table.find(["x1"])) and table.numbers(stretch).any():
        raise InputError(
            f"{table.source} lists {heading} beside {stretch}, so it seems not yet corrected for stretch and colour. "
            f"Give standardised magnitudes. If these are, say so with the option columns: m={heading}."
        )
    return heading
