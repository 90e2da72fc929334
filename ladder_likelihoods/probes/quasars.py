"""The relation log10 L_X = beta + gamma (log10 L_UV - pivot) of quasars, with L in erg/s/Hz (Lusso et al. 2020)."""

import math

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import CM_PER_MPC, SPEED_OF_LIGHT
from ladder_likelihoods.datasets.quasars import QuasarFluxes
from ladder_likelihoods.probes.relation import Candles, Points

_LOG_AREA = math.log10(4 * math.pi * CM_PER_MPC**2)


def flux_plane(quasars: QuasarFluxes) -> Points:
    """x = log10 F_UV and y = log10 F_X, with the flux densities in erg/s/cm^2/Hz."""
    return Points(quasars.ultraviolet[0], quasars.x_ray[0], quasars.ultraviolet[1] ** 2, quasars.x_ray[1] ** 2)


def luminosity_plane(fluxes: Points, luminosity_distance: Array, pivot: float) -> Points:
    """Both axes move by log10(4 pi D_L^2), so the likelihood is still that of the X-ray flux at a given UV flux."""
    area = _LOG_AREA + 2 * np.log10(luminosity_distance)
    return Points(fluxes.x + (area - pivot), fluxes.y + area, fluxes.x_variance, fluxes.y_variance)


def centre(quasars: Candles) -> tuple[float, float]:
    """The mean log10 L_UV and L_X, at rough distances. About that pivot, beta and gamma are nearly uncorrelated."""
    z = quasars.z
    plane = luminosity_plane(quasars.observed, SPEED_OF_LIGHT / 68 * (1 + z) * np.log1p(z), 0.0)
    return round(float(plane.x.mean()), 2), round(float(plane.y.mean()), 2)
