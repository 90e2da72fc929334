"""A supernova catalogue in the CMB frame, from arrays or from a user's table."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask, checksum, finite_array
from ladder_likelihoods.data.covariance import Covariance, checked_matrix, checked_shifts
from ladder_likelihoods.data.matrix_files import table_covariance
from ladder_likelihoods.data.selection import in_redshift_range
from ladder_likelihoods.data.table import read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike

MAX_REDSHIFT = 10.0
_FARTHEST_OUTLIER = 8  # mag
_REDSHIFT = ("z", "redshift", "zHD", "zcmb")
_MAGNITUDE = ("m", "mb", "mag", "magnitude")
_MODULUS = ("mu", "distance_modulus", "distmod")
_MAGNITUDE_ERROR = ("m_err", "dm", "dmb", "mb_err", "mag_err", "sigma_m", "m_b_corr_err", "m_error")
_MODULUS_ERROR = ("mu_err", "dmu", "sigma_mu", "mu_error")
_PLAIN_ERROR = ("err", "error", "sigma")
_NAME = ("name", "CID", "SNID", "id")


@dataclass(frozen=True)
class Catalogue:
    """Redshifts, standardised magnitudes and their total covariance. Rows of one supernova share a name."""

    z: Array
    m: Array
    covariance: Covariance
    names: Labels
    label: str
    cuts: dict[str, float] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.z)

    @property
    def holds_moduli(self) -> bool:
        """Whether `m` are distance moduli, whose offset is arbitrary, and not apparent magnitudes.

        The two differ by 19 mag, so the values decide, whatever the column was called: m - 5 log10(z) is
        about 24 for magnitudes and 43 for moduli.
        """
        return bool(np.median(self.m - 5 * np.log10(self.z)) > 34)

    @property
    def typical(self) -> Mask:
        """The rows whose errors describe a supernova. DES marks likely impostors with errors of up to 470 mag."""
        return self.covariance.variance < 4**2 * np.median(self.covariance.variance)

    @property
    def checksum(self) -> str:
        return checksum(self.z, self.m, np.array(self.covariance.checksum.encode()))

    def take(self, rows: Indices) -> "Catalogue":
        covariance = self.covariance.take(rows)
        return replace(self, z=self.z[rows], m=self.m[rows], covariance=covariance, names=self.names[rows])

    def cut(self, z_min: float | None, z_max: float | None) -> "Catalogue":
        """The rows with z_min <= z <= z_max."""
        cuts = {key: value for key, value in (("z_min", z_min), ("z_max", z_max)) if value is not None}
        if not cuts:
            return self
        kept = self.take(np.flatnonzero(in_redshift_range(self.z, z_min, z_max)))
        return replace(kept, cuts=self.cuts | {key: float(value) for key, value in cuts.items()})


def from_arrays(
    z: ArrayLike,
    m: ArrayLike,
    covariance: ArrayLike | None = None,
    names: ArrayLike | None = None,
    errors: ArrayLike | None = None,
    systematics: ArrayLike | None = None,
) -> Catalogue:
    """A checked catalogue from CMB-frame redshifts and magnitudes, with a matrix or errors, and any shifts."""
    z, m = finite_array(z, "z"), finite_array(m, "m")
    if z.ndim != 1 or z.shape != m.shape or not z.size:
        raise InputError(f"z and m must be lists of one length, but have shapes {z.shape} and {m.shape}.")
    outside = (z <= 0) | (z > MAX_REDSHIFT)
    if outside.any():
        row = int(np.argmax(outside))
        raise InputError(f"z = {z[row]:g} at index {row} is not in (0, {MAX_REDSHIFT:g}]. Remove that row.")
    labels = np.full(len(z), "") if names is None else np.asarray(names, dtype=str)
    if labels.shape != z.shape:
        raise InputError(f"There are {labels.size} names for {len(z)} supernovae. Give one for each row.")
    if (covariance is None) == (errors is None):
        raise InputError("Give either `covariance`, a matrix in mag^2, or `errors`, one for each row in mag.")
    if covariance is not None:
        own = checked_matrix(covariance, len(z), "The covariance")
    elif (own := finite_array(errors, "errors")).shape == z.shape and (own > 0).all():  # type: ignore[arg-type]
        own = own**2
    else:
        raise InputError(f"errors must hold one positive number for each of the {len(z)} rows.")
    shifts = None if systematics is None else checked_shifts(systematics, len(z), "systematics")
    return Catalogue(z, m, Covariance(own, shifts=shifts), labels, "arrays")


def read_table_catalogue(path: PathLike, covariance: PathLike | None = None, add_errors: bool = False) -> Catalogue:
    """A user's table, with its column of errors or a covariance file.

    The file is the total covariance, unless `add_errors` says that the table's errors are to be added.
    """
    table = read_table(path, _REDSHIFT)
    # Where a release lists several redshifts and magnitudes, zHD and m_b_corr are the ones for cosmology.
    redshift = table.require(("zHD", "z") if table.find(["zHD"]) else _REDSHIFT, "the redshift")
    z = table.numbers(redshift, positive=True)
    table.refuse(redshift, z > MAX_REDSHIFT, f"is above the limit of {MAX_REDSHIFT:g}")
    brightness = table.find(["m_b_corr"]) or table.find(_MODULUS) or table.require(_MAGNITUDE, "the magnitude")
    is_modulus = brightness == table.find(_MODULUS)
    if is_modulus and table.find(["m"]):
        raise InputError(f"{path} has both 'm' and '{brightness}'. Remove the one that is not to be used.")
    m = table.numbers(brightness, positive=True)
    intercept = m - 5 * np.log10(z)
    far_off = (np.abs(intercept - np.median(intercept)) > _FARTHEST_OUTLIER) & (z > 0.001)
    table.refuse(brightness, far_off, f"is over {_FARTHEST_OUTLIER} mag from the trend of the other rows")
    if heliocentric := table.find(["zhel", "z_helio"]):
        # Shah et al. 2024, eq. 2.
        m = m - 5 * np.log10((1 + table.numbers(heliocentric)) / (1 + z))
    name = next(filter(None, (table.find([spelling]) for spelling in _NAME)), None)
    names = table.text(name) if name else np.full(len(z), "")
    errors = (*(_MODULUS_ERROR if is_modulus else _MAGNITUDE_ERROR), *_PLAIN_ERROR)
    return Catalogue(z, m, table_covariance(table, errors, covariance, add_errors), names, Path(path).name)
