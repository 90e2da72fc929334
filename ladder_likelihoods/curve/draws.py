"""Equally weighted draws of a curve, each with its own scale and assumptions."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.geometry import absolute_magnitude
from ladder_likelihoods.curve.kinematics import expansion_history
from ladder_likelihoods.curve.reconstruction import Reconstruction

DRAWS = 20_000


@dataclass(frozen=True)
class CurveDraws:
    """Each row of `values` is the curve at its knots. `Mb`, the curvature `omk` and the `tilt` go with each row."""

    curve: Reconstruction
    values: Array
    Mb: Array
    omk: Array
    tilt: Array

    @classmethod
    def alone(cls, curve: Reconstruction, scale: dict[str, float]) -> "CurveDraws":
        """Within the supernovae's own errors, in a flat universe, at a fixed scale: {'Mb': ...} or {'H0': ...}."""
        curve.comoving_distance(curve.z_min, **scale)  # refuses a missing or unsuitable anchor
        values = curve.values + np.random.default_rng(0).standard_normal((DRAWS, curve.basis.size)) @ curve.modes.T
        ((name, value),) = scale.items()
        return cls(curve, values, magnitudes(values, name, np.full(DRAWS, value)), np.zeros(DRAWS), np.zeros(DRAWS))

    def history(self, z: Array) -> dict[str, Array]:
        """The quantities of `expansion_history`, with a row for each draw and a column for each redshift."""
        return expansion_history(self.curve.basis, self.values, z, self.Mb, self.omk, self.tilt)


def magnitudes(values: Array, anchor: str, scale: Array) -> Array:
    """The M_B of each draw, from the values `scale` of its `anchor`, which is 'Mb' or 'H0'."""
    return scale if anchor == "Mb" else absolute_magnitude(values[:, 0], scale)
