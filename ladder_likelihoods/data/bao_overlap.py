"""Recognising the same BAO data in two sets."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.data.bao import BAOData
from ladder_likelihoods.errors import InputError

# Redshift bins of one survey whose centres are closer than this share galaxies.
_BIN_REACH = 0.14


class Footprint(NamedTuple):
    """Where a set's rows come from. Sets of one `family` have bins that were made to be used together."""

    label: str
    names: Labels
    z: Array
    values: Array
    surveys: Labels
    family: str = ""

    @classmethod
    def of(cls, data: BAOData, label: str) -> "Footprint":
        family = "thin shells" if (data.observables == "theta_deg").all() else ""
        return cls(label, data.names, data.z, data.values, data.surveys, family)


def require_independent(sets: Sequence[Footprint]) -> None:
    """Refuse two sets that hold the same measurement, or the same galaxies of one survey."""
    for first, second in combinations(sets, 2):
        separation = np.abs(first.z[:, None] - second.z)
        shared = np.isclose(first.values[:, None], second.values, rtol=1e-3, atol=0) & (separation < 2e-3)
        if not first.family or first.family != second.family:
            shared |= (first.surveys[:, None] == second.surveys) & (second.surveys != "") & (separation < _BIN_REACH)
        if shared.any():
            i, j = np.argwhere(shared)[0]
            raise InputError(
                f"The same BAO data would count twice: {first.names[i]} of {first.label} and {second.names[j]} "
                f"of {second.label}, at z = {first.z[i]:g}. Remove one of the two sets, or part them with "
                "z_min, z_max or exclude."
            )
