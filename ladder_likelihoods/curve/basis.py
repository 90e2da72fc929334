"""The spline that carries a magnitude curve.

With x = ln(1+z), m(z) = 5 log10[(1+z) x] + r(x). The first term only removes the divergence at z = 0. The
remainder r is a cubic spline through its values at evenly spaced knots, and carries all the cosmology.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline, PPoly

from ladder_likelihoods.arrays import Array

# How far the valid range reaches past the data, as a factor in 1+z.
_MARGIN = 1.06
# Closer knots resolve nothing that the smoothness prior allows, and make the fit ill-conditioned.
_MIN_SPACING = 0.03
_MIN_KNOTS = 6


def leading_term(z: Array) -> Array:
    """5 log10[(1+z) ln(1+z)], in magnitudes."""
    return 5 * np.log10((1 + z) * np.log1p(z))


@dataclass(frozen=True)
class Basis:
    """`size` knots, evenly spaced in ln(1+z) from `z_min` to `z_max`."""

    z_min: float
    z_max: float
    size: int

    @classmethod
    def covering(cls, z: Array, most_knots: int, from_zero: bool = False) -> "Basis":
        """The basis for a catalogue's redshifts, with the margin past each end, or reaching down to z = 0."""
        z_min = 0.0 if from_zero else max(0.0, math.ceil(100 * ((1 + z.min()) / _MARGIN - 1)) / 100)
        z_max = math.floor(100 * ((1 + z.max()) * _MARGIN - 1)) / 100
        resolved = 1 + int(math.log((1 + z_max) / (1 + z_min)) / _MIN_SPACING)
        return cls(z_min, z_max, max(_MIN_KNOTS, min(most_knots, resolved)))

    @property
    def refined(self) -> "Basis":
        """The basis with a knot added in each gap. It holds every spline of this one exactly."""
        return Basis(self.z_min, self.z_max, 2 * self.size - 1)

    @cached_property
    def knots(self) -> Array:
        """The knots, in x = ln(1+z)."""
        return np.linspace(np.log1p(self.z_min), np.log1p(self.z_max), self.size)

    def spline(self, values: Array) -> CubicSpline:
        """The function of x with these values at the knots, which run along the first axis."""
        return CubicSpline(self.knots, values)

    def design(self, z: Array, derivative: int = 0) -> Array:
        """The matrix B with r(z) = B @ values, or the same for a derivative of r in x."""
        return self._cardinal(np.log1p(z), derivative)

    def variance(self, modes: Array, derivative: int = 0) -> PPoly:
        """The variance of r or of a derivative, as a function of x, for the covariance modes @ modes.T.

        It is a piecewise polynomial, so its cost at each redshift does not grow with the number of modes.
        """
        pieces = self.spline(modes).derivative(derivative).c
        squared = np.zeros((2 * len(pieces) - 1, self.size - 1))
        for power, piece in enumerate(pieces):
            squared[power : power + len(pieces)] += (piece * pieces).sum(axis=-1)
        return PPoly(squared, self.knots)

    @cached_property
    def _cardinal(self) -> CubicSpline:
        return self.spline(np.eye(self.size))
