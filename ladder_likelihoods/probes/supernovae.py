"""The full-covariance likelihood of a supernova catalogue, from its statistics at the knots."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.curve.compression import Statistics


@dataclass(frozen=True)
class SupernovaProbe:
    """chi2 = floor + |response @ ln D_A(z) + Mb * level + slope * tilt - target|^2."""

    z: Array
    response: Array
    level: Array
    tilt: Array
    target: Array
    floor: float

    @classmethod
    def of(cls, statistics: Statistics, free_offset: bool) -> "SupernovaProbe":
        """With `free_offset`, chi-squared is that of the best Mb, which is Mb marginalised up to a constant."""
        basis = statistics.basis
        # Distances vanish at z = 0, so a knot there is read from a little way off.
        z = np.expm1(np.maximum(basis.knots, (basis.knots[1] - basis.knots[0]) / 4))
        root, target = statistics.root @ np.linalg.inv(basis.design(z)), statistics.target
        if free_offset:
            level = root.sum(axis=1)
            projection = np.eye(len(z)) - np.outer(level, level) / level.dot(level)
            root, target = projection @ root, projection @ target
        # The remainder is r = 5 log10[(1+z) D_A / x] + 25 + Mb + slope x, with x = ln(1+z).
        x = np.log1p(z)
        target = target - root @ (5 * np.log10((1 + z) / x) + 25)
        return cls(z, root / LOG_DISTANCE_PER_MAG, root.sum(axis=1), root @ x, target, statistics.floor)

    def chi2(self, angular_diameter_distance: Array, Mb: float = 0.0, slope: float = 0.0) -> float:
        """From D_A in Mpc at `z`. `slope` is any further dimming, in mag per unit of ln(1+z)."""
        residual = self.response.dot(np.log(angular_diameter_distance)) - self.target
        if Mb or slope:
            residual += Mb * self.level + slope * self.tilt
        return self.floor + residual.dot(residual)
