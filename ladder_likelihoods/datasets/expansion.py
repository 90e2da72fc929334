"""A family of smooth expansion histories, wide enough for any cosmology in use, against which rows are screened.

ln H is that of flat LCDM with H0 = 70 and Omega_m = 0.3, plus a cubic in z / (1+z) and a small multiple of ln(1+z),
with Gaussian coefficients. It only decides whether a table is refused, and never enters a likelihood.
"""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import SPEED_OF_LIGHT

_X = np.linspace(0, 7.1, 1421)  # to z = 1200
_WIDTHS = np.array([0.5, 0.5, 0.4, 0.3, 0.05])  # of the cubic's coefficients, and then of the last term's
ROUGHNESS = 0.01  # how far a real history may stray from the family, as a share of H or of a distance


def log_hubble(z: Array) -> tuple[Array, Array]:
    """ln(H / km/s/Mpc) of the central history, and a column for what 1 sigma of each coefficient adds to it."""
    terms = np.column_stack([(z / (1 + z))[:, None] ** np.arange(4), np.log1p(z)])
    return np.log(70 * np.sqrt(0.3 * (1 + z) ** 3 + 0.7)), _WIDTHS * terms


def log_transverse(z: Array) -> tuple[Array, Array]:
    """ln(D_M / Mpc) of the central history, and a column for what 1 sigma of each coefficient adds, to first order."""
    central, changes = log_hubble(np.expm1(_X))
    integrand = SPEED_OF_LIGHT * np.exp(_X - central)[:, None] * np.column_stack([np.ones(len(_X)), -changes])
    distance, *shifts = (np.interp(np.log1p(z), _X, each) for each in cumulative_trapezoid(integrand.T, _X, initial=0))
    return np.log(distance), np.transpose(shifts / distance)
