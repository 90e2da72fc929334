"""w(z) as a Gaussian process (Habib 2010): w ~ GP(w_mean, kappa^2 rho^(|z - z'|^alpha)).

The process lives at a few nodes. Between them w is the spline through those values, and past the last it stays
constant. The density needs only the integral of 3 (1 + w) d ln(1+z), which is one fixed matrix times the nodes.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import lapack

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.gp.kernels import Kernel

# A smooth kernel is singular to rounding error without this share of white noise.
_JITTER = 1e-8


@dataclass(frozen=True)
class EquationOfState:
    """`size` nodes, evenly spaced in ln(1+z) from 0 to `z_max`."""

    z_max: float
    size: int
    alpha: float

    @cached_property
    def nodes(self) -> Array:
        """In x = ln(1+z)."""
        return np.linspace(0, math.log1p(self.z_max), self.size)

    def values(self, mean: float, kappa: float, rho: float, whitened: Array | list[float]) -> Array:
        """w at the nodes, from independent unit normals. `rho` is the correlation across one unit of z."""
        factor, _ = lapack.dpotrf(self._unit_correlation ** -math.log(rho) + self._jitter, lower=True)
        return mean + kappa * factor.dot(whitened)

    def design(self, x: Array) -> Array:
        """The matrix that gives w at these ln(1+z) from its values at the nodes."""
        return self._cardinal(np.minimum(x, self.nodes[-1]))

    def exponents(self, x: Array) -> Array:
        """The matrix E with ln[density(x) / density(0)] = (1 + w at the nodes) @ E."""
        inside = np.minimum(x, self.nodes[-1])
        return 3 * (self._cardinal.antiderivative()(inside) + (x - inside)[:, None] * self.design(x)).T

    @cached_property
    def _cardinal(self) -> CubicSpline:
        # The slope is zero at the last node, so that w joins the constant past it smoothly.
        return CubicSpline(self.nodes, np.eye(self.size), bc_type=("natural", "clamped"))

    @cached_property
    def _unit_correlation(self) -> Array:
        z = np.expm1(self.nodes)[:, None]
        return Kernel("gamma_exponential", 1.0, (1.0,), self.alpha)(z, z)

    @cached_property
    def _jitter(self) -> Array:
        return _JITTER * np.eye(self.size)
