"""Recognising the same BAO data in two sets."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.datasets.dataset import Footprint

# Redshift bins of one survey whose centres are closer than this share galaxies.
_BIN_REACH = 0.14
SAME_BIN = 0.006  # papers round a bin's redshift to two decimals


@dataclass(frozen=True)
class BAOBins(Footprint):
    """The redshift bins of a BAO set. Sets of one `family` have bins that were made to be used together."""

    names: Labels
    z: Array
    values: Array
    surveys: Labels
    family: str = ""

    def overlap(self, other: Footprint) -> str | None:
        """Two sets overlap if they hold the same measurement, or the same galaxies of one survey.

        A row of an unknown survey is taken for another analysis of any bin at its redshift.
        """
        if not isinstance(other, BAOBins):
            return None
        separation = np.abs(self.z[:, None] - other.z)
        shared = np.isclose(self.values[:, None], other.values, rtol=1e-3, atol=0) & (separation < SAME_BIN)
        shared |= ((self.surveys == "")[:, None] | (other.surveys == "")) & (separation < SAME_BIN)
        if not self.family or self.family != other.family:
            shared |= (self.surveys[:, None] == other.surveys) & (other.surveys != "") & (separation < _BIN_REACH)
        if not shared.any():
            return None
        i, j = np.argwhere(shared)[0]
        return (
            f"overlap at z = {self.z[i]:g} ({self.names[i]} and {other.names[j]}), so the same BAO data would "
            "count twice"
        )
