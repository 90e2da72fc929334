"""A supernova catalogue in the CMB frame, and its checks when it is given as arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum, finite_array
from ladder_likelihoods.datasets.covariance import Covariance, checked_matrix, checked_shifts
from ladder_likelihoods.datasets.dataset import Dataset
from ladder_likelihoods.datasets.redshift_errors import LARGEST_ERROR, LARGEST_SHARE, carry_errors, past_limits
from ladder_likelihoods.datasets.rows import Origin
from ladder_likelihoods.errors import InputError

MAX_REDSHIFT = 10.0


@dataclass(frozen=True)
class Catalogue(Dataset):
    """Redshifts, standardised magnitudes and their total covariance, in mag^2. Rows of one supernova share a name.

    It has no `trend`, since training screens the rows against the curve itself.
    """

    z: Array
    m: Array
    covariance: Covariance
    names: Labels
    z_scatter: Array | None = None  # the listed errors of z, over 1 + z. The other fields already carry them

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

    @property
    def summary(self) -> str:
        if not self.cut_rows:
            return super().summary
        return f"{super().summary} They leave out {self.cut_rows} {'row' if self.cut_rows == 1 else 'rows'}."

    def columns(self) -> dict[str, Any]:
        name = "mu" if self.holds_moduli else "m"
        return {"name": self.names, "z": self.z, name: self.m, f"{name}_err": np.sqrt(self.covariance.variance)}

    def with_redshift_errors(self, errors: ArrayLike) -> "Catalogue":
        """With these 1 sigma errors of z carried into the redshifts, magnitudes and covariance, before any cut."""
        errors = finite_array(errors, "z_errors")
        if errors.shape != self.z.shape or (errors < 0).any():
            raise InputError(f"z_errors must hold one number for each of the {len(self)} rows: 0 if it is exact.")
        if not errors.any():
            return self
        z, m, covariance = carry_errors(self.z, self.m, self.covariance, errors)
        return replace(self, z=z, m=m, covariance=covariance, z_scatter=errors / (1 + self.z))

    def vague_rows(self) -> dict[int, str]:
        """A line for each row whose redshift error is too large to carry into its magnitude."""
        if (scatter := self.z_scatter) is None:
            return {}
        return {
            row: f"{self.origin.place(row)}{f' ({name})' if (name := self.names[row]) else ''}: "
            f"z = {self.z[row]:.3g} has an error of {scatter[row]:.3g} (1 + z)"
            for row in np.flatnonzero(past_limits(self.z, scatter)).tolist()
        }

    def refuse_vague_rows(self, fix: str = "Remove them") -> None:
        """Stop if there are `vague_rows`. The message ends with the `fix`."""
        if lines := list(self.vague_rows().values()):
            raise InputError(
                f"{self.label} has redshift errors past the limit of {LARGEST_ERROR:g} (1 + z) or {LARGEST_SHARE:g} z, "
                f"which could bias the result ({len(lines)} rows; the first is {lines[0]}). "
                f"{fix}, or give them better redshifts."
            )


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
    origin = Origin(lines=np.arange(len(z)))
    return Catalogue(z, m, Covariance(own, shifts=shifts), labels, label="arrays", origin=origin)
