"""Recognising the same BAO data in two sets."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ladder_likelihoods.data.bao import BAOData
from ladder_likelihoods.errors import InputError

# Redshift bins of one survey whose centres are closer than this share galaxies.
_BIN_REACH = 0.1


def require_independent(sets: Sequence[BAOData]) -> None:
    """Refuse two sets that hold the same measurement, or the same galaxies of one survey."""
    for first, second in combinations(sets, 2):
        separation = np.abs(first.z[:, None] - second.z)
        same_survey = (first.surveys[:, None] == second.surveys) & (second.surveys != "")
        same_value = np.isclose(first.values[:, None], second.values, rtol=1e-3, atol=0)
        shared = (same_survey & (separation < _BIN_REACH)) | (same_value & (separation < 2e-3))
        if shared.any():
            i, j = np.argwhere(shared)[0]
            raise InputError(
                f"The same BAO data would count twice: {first.names[i]} of {first.label} and {second.names[j]} "
                f"of {second.label}, at z = {first.z[i]:g}. Remove one of the two sets, or part them with "
                "z_min, z_max or exclude."
            )
