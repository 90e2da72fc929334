"""Known expansion histories, integrated here with no code in common with the cosmology or the curve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import SPEED_OF_LIGHT

H0, MB, RDRAG = 70.0, -19.35, 144.0
_X = np.linspace(0, 2.5, 5001)  # ln(1+z)


@dataclass(frozen=True)
class TrueHistory:
    """Matter, curvature and dark energy with the equation of state w(z)."""

    omegam: float
    w: Callable[[Array], Array | float] = lambda z: -1.0
    smooth: bool = True
    omk: float = 0.0

    def hubble(self, z: Array) -> Array:
        exponent = cumulative_simpson(3 * (1 + self.w(np.expm1(_X))) * np.ones_like(_X), x=_X, initial=0)
        dark_energy = (1 - self.omegam - self.omk) * np.exp(CubicSpline(_X, exponent)(np.log1p(z)))
        return H0 * np.sqrt(self.omegam * (1 + z) ** 3 + self.omk * (1 + z) ** 2 + dark_energy)

    def transverse(self, z: Array) -> Array:
        integral = cumulative_simpson(np.exp(_X) * H0 / self.hubble(np.expm1(_X)), x=_X, initial=0)
        radial = CubicSpline(_X, integral)(np.log1p(z))
        # sinc(i y / pi) = sinh(y) / y covers all three geometries.
        return SPEED_OF_LIGHT / H0 * radial * np.sinc(np.sqrt(complex(-self.omk)) * radial / np.pi).real

    def magnitude(self, z: Array) -> Array:
        return MB + 25 + 5 * np.log10((1 + z) * self.transverse(z))


HISTORIES = {
    "LCDM": TrueHistory(0.3),
    "matter only": TrueHistory(1.0),
    "w = -0.7": TrueHistory(0.25, lambda z: -0.7),
    "w = -1.3": TrueHistory(0.35, lambda z: -1.3),
    "w0 = -0.75, wa = -0.86": TrueHistory(0.32, lambda z: -0.75 - 0.86 * z / (1 + z)),
    "w0 = -1.1, wa = 0.8": TrueHistory(0.28, lambda z: -1.1 + 0.8 * z / (1 + z)),
    "step in w at z = 0.5": TrueHistory(0.3, lambda z: -0.7 + 0.3 * np.tanh((z - 0.5) / 0.05), smooth=False),
    "oscillating w": TrueHistory(0.3, lambda z: -1 + 0.5 * np.sin(15 * np.log1p(z)), smooth=False),
}
