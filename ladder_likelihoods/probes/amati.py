"""The Amati relation of gamma-ray bursts, in the form of Shah et al. 2024 (eq. 15 and after).

x = log10(E_p / 300 keV) and y' = log10[S_bolo / (1+z)] + 0.4 m(z), where m is the magnitude that a
supernova has at the burst's redshift. The relation y' = a' + b x then needs no absolute magnitude.
"""

import math

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import CM_PER_MPC
from ladder_likelihoods.datasets.grb import Bursts
from ladder_likelihoods.probes.relation import Points

PIVOT_ENERGY = 300.0  # keV


def observed_plane(bursts: Bursts) -> Points:
    """x = log10(E_p / 300 keV), and the measured part of y', log10[S_bolo / (1+z)], with S_bolo in erg/cm^2."""
    return Points(
        x=np.log10(bursts.peak_energy / PIVOT_ENERGY),
        y=np.log10(bursts.fluence / (1 + bursts.z)),
        x_variance=(bursts.peak_energy_error / (bursts.peak_energy * math.log(10))) ** 2,
        y_variance=(bursts.fluence_error / (bursts.fluence * math.log(10))) ** 2,
    )


def amati_plane(observed: Points, luminosity_distance: Array, Mb: float) -> Points:
    """x and y', with m = M_B + 25 + 5 log10(D_L / Mpc)."""
    y = observed.y + 2 * np.log10(luminosity_distance) + 0.4 * (Mb + 25)
    return Points(observed.x, y, observed.x_variance, observed.y_variance)


def isotropic_intercept(intercept: float, Mb: float) -> float:
    """The usual a of log10(E_iso / erg) = a + b x, from a'.

    With E_iso = 4 pi D_L^2 S_bolo / (1+z), a = a' - 0.4 (M_B + 25) + log10[4 pi (Mpc / cm)^2].
    """
    return intercept - 0.4 * Mb - 10 + math.log10(4 * math.pi * CM_PER_MPC**2)
