"""Stationary covariance functions, and their derivatives."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
from scipy.spatial.distance import cdist

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError, require_choice

_R = Polynomial([0, 1])
_S3, _S5, _S7 = (math.sqrt(n) * _R for n in (3, 5, 7))
# Each correlation is P(r) exp(-Q(r)) at r = |x - x'| / length. These are P, Q, and how many derivatives the
# process has. The compact kernel is Wendland's (Rasmussen & Williams 2006, eq. 4.21), and is 0 past r = 1.
_FORMS = {
    "squared_exponential": (_R**0, _R**2 / 2, math.inf),
    "matern32": (1 + _S3, _S3, 1),
    "matern52": (1 + _S5 + _S5**2 / 3, _S5, 2),
    "matern72": (1 + _S7 + 2 * _S7**2 / 5 + _S7**3 / 15, _S7, 3),
    "compact": ((1 - _R) ** 7 * (21 * _R**3 + 19 * _R**2 + 7 * _R + 1), 0 * _R, 3),
}
KERNELS = (*_FORMS, "gamma_exponential")


@dataclass(frozen=True)
class Kernel:
    """amplitude^2 times a product of correlations, one for each input, with its own length.

    The gamma-exponential correlation is exp(-r^gamma), with 0 < gamma <= 2.
    """

    name: str
    amplitude: float
    lengths: tuple[float, ...]
    gamma: float = 1.9

    def __post_init__(self) -> None:
        require_choice("kernel", self.name, KERNELS)

    def __call__(self, first: Array, second: Array, orders: tuple[int, int] = (0, 0)) -> Array:
        """The covariance between rows of points. In one dimension, `orders` picks a derivative at each."""
        if self.name == "squared_exponential" and not any(orders):  # one exponential serves all the inputs
            return self.amplitude**2 * np.exp(-0.5 * cdist(first / self.lengths, second / self.lengths, "sqeuclidean"))
        separations = [
            np.subtract.outer(a, b) for a, b in zip((first / self.lengths).T, (second / self.lengths).T, strict=True)
        ]
        if any(orders):
            self._require_derivative(max(orders))
            signs = (-1) ** orders[1] * np.where(separations[0] < 0, -1, 1) ** sum(orders)
            return (
                self.amplitude**2
                * signs
                * self._correlation(np.abs(separations[0]), sum(orders))
                / self.lengths[0] ** sum(orders)
            )
        return self.amplitude**2 * np.prod([self._correlation(np.abs(r), 0) for r in separations], axis=0)

    @property
    def half_width(self) -> float:
        """The r at which the correlation falls to a half."""
        r = np.linspace(3, 0, 3001)
        return float(np.interp(0.5, self._correlation(r, 0), r))

    def _correlation(self, r: Array, order: int) -> Array:
        if self.name == "gamma_exponential":
            return np.exp(-(r**self.gamma))
        r = np.minimum(r, 1) if self.name == "compact" else r
        return _derivative(self.name, order)(r) * np.exp(-_FORMS[self.name][1](r))

    def _require_derivative(self, order: int) -> None:
        most = _FORMS[self.name][2] if self.name in _FORMS and len(self.lengths) == 1 else 0
        if order > most:
            raise InputError(
                f"A {self.name} process in {len(self.lengths)} dimensions gives {most} derivatives, not {order}."
            )


@cache
def _derivative(name: str, order: int) -> Polynomial:
    """The factor of exp(-Q) in a derivative of P exp(-Q)."""
    factor, exponent, _ = _FORMS[name]
    for _ in range(order):
        factor = factor.deriv() - factor * exponent.deriv()
    return factor
