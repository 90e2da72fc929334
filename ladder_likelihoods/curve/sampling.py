"""One draw of a curve, as distances at fixed redshifts: the inner loop of a sampler."""

from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve import geometry
from ladder_likelihoods.curve.reconstruction import Reconstruction


class Assumptions(NamedTuple):
    """Departures from a flat universe, distance duality and standard candles.

    m = M_B + Mb_slope ln(1+z) + 5 log10[(1+z)^(1 + ddr_epsilon) D_M / Mpc] + 25.
    """

    omk: float = 0.0
    ddr_epsilon: float = 0.0
    Mb_slope: float = 0.0


class Draw(NamedTuple):
    """Distances are in Mpc. H0 and q0 are NaN for a curve that does not reach z = 0."""

    remainder: Array
    transverse: Array  # D_M
    hubble_distance: Array  # D_H
    Mb: float
    H0: float
    q0: float
    assumptions: Assumptions
    amplitudes: list[float]


class CurveAtRedshifts:
    """A reconstruction's leading modes at fixed redshifts, so that a draw is one matrix product."""

    def __init__(self, curve: Reconstruction, z: Array, modes: int):
        self.x = np.log1p(z)
        rows = [curve.basis.design(np.append(z, 0.0), derivative) for derivative in (0, 1)]
        design = np.vstack(rows)
        self._mean = design @ curve.values
        self._effects = design @ curve.modes[:, :modes]
        if curve.z_min > 0:
            self._mean[[len(z), -1]] = np.nan

    def draw(
        self, amplitudes: list[float], Mb: float | None, H0: float | None, assumptions: Assumptions
    ) -> Draw | None:
        """The draw with these mode amplitudes, at the scale of Mb or H0. None if no universe has it."""
        both = self._mean + self._effects.dot(amplitudes)
        count = len(self.x)
        remainder, slope = both[:count], both[count + 1 : -1]
        intercept, slope_today = both.item(count), both.item(-1)
        if Mb is None:
            if H0 is None or H0 <= 0:
                return None
            Mb = geometry.absolute_magnitude(intercept, H0)
        else:
            H0 = geometry.hubble_constant(intercept, Mb)
        omk, ddr_epsilon, Mb_slope = assumptions
        tilt = geometry.magnitude_tilt(ddr_epsilon, Mb_slope)
        curvature = geometry.spatial_curvature(omk, H0) if omk else None
        transverse, hubble_distance = geometry.curve_distances(self.x, remainder, slope, Mb, curvature, tilt or None)
        if not hubble_distance.min(initial=1) > 0:
            return None
        q0 = geometry.deceleration_today(slope_today - tilt)
        return Draw(remainder, transverse, hubble_distance, Mb, H0, q0, assumptions, amplitudes)
