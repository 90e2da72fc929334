"""Cuts by redshift and by row name."""

from collections.abc import Sequence

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask, finite_number
from ladder_likelihoods.errors import InputError, unknown


def in_redshift_range(z: Array, z_min: float | None, z_max: float | None) -> Mask:
    """The rows with z_min <= z <= z_max. At least one must remain."""
    low = -np.inf if z_min is None else finite_number(z_min, "z_min")
    high = np.inf if z_max is None else finite_number(z_max, "z_max")
    keep = (z >= low) & (z <= high)
    if not keep.any():
        raise InputError(
            f"z_min = {z_min} and z_max = {z_max} leave no rows: the data run from z = {z.min():g} to "
            f"{z.max():g}. Widen the range."
        )
    return keep


def not_excluded(names: Labels, exclude: Sequence[object], kind: str = "row") -> Mask:
    """The rows that `exclude` does not name. A name that matches no row is refused."""
    for name in exclude:
        if not isinstance(name, str):
            raise InputError(
                f"exclude holds the number {name}. Put row names in quotes, as in exclude: ['090323'], since "
                "YAML changes a name that looks like a number."
            )
        if name not in names:
            raise unknown(f"{kind} in exclude", name, names.tolist())
    return ~np.isin(names, np.array(exclude, dtype=str))
