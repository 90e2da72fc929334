"""Distances from the remainder r(x) of a magnitude curve, with x = ln(1+z). No dynamics enter."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG, SPEED_OF_LIGHT

Values = TypeVar("Values", float, Array)


class CurveDistances(NamedTuple):
    """In Mpc. D_H is not above 0 where the distance does not rise, or passes the equator of a closed universe."""

    transverse: Array  # D_M
    hubble_distance: Array  # D_H = c / H

    @property
    def hubble(self) -> Array:
        """H in km/s/Mpc. It is infinite where D_H is not above 0, which ranks such curves as their limit does."""
        with np.errstate(divide="ignore"):
            return SPEED_OF_LIGHT / np.maximum(self.hubble_distance, 0)


def curve_distances(
    x: Array,
    remainder: Array,
    slope: Array,
    Mb: Array | float,
    curvature: Array | float | None = None,
    tilt: Array | float | None = None,
) -> CurveDistances:
    """The distances of one curve, or of many along the first axis, from r and its `slope` dr/dx at these x.

    D_M = 10^((m - tilt x - M_B - 25) / 5) / (1+z), and D_H = (dD_M/dz) / sqrt(1 + curvature D_M^2).
    `curvature` is that of `spatial_curvature`, and `tilt` that of `magnitude_tilt`. None stands for 0.
    """
    if tilt is not None:
        remainder, slope = remainder - tilt * x, slope - tilt
    per_x = np.exp(LOG_DISTANCE_PER_MAG * (remainder - (Mb + 25)))
    transverse, gradient = x * per_x, per_x * (1 + LOG_DISTANCE_PER_MAG * x * slope) * np.exp(-x)
    if curvature is None:
        return CurveDistances(transverse, gradient)
    stretch = 1 + curvature * transverse**2
    return CurveDistances(transverse, gradient / np.sqrt(np.where(stretch > 0, stretch, np.inf)))


def spatial_curvature(omk: Values, H0: Values) -> Values:
    """Omega_k (H0 / c)^2, in 1/Mpc^2."""
    return omk * (H0 / SPEED_OF_LIGHT) ** 2


def magnitude_tilt(ddr_epsilon: Values, Mb_slope: Values) -> Values:
    """What a breach of distance duality and an evolving M_B add to m, in mag per unit of ln(1+z)."""
    return Mb_slope + ddr_epsilon / LOG_DISTANCE_PER_MAG


def log_hubble_gradient(x: Array, slope: Array) -> Array:
    """The weight w in d ln(D_H) = (ln 10 / 5) (dr + w dr'), about a curve of that slope r'."""
    return x / (1 + LOG_DISTANCE_PER_MAG * x * slope)


def hubble_constant(remainder_today: Values, Mb: Values) -> Values:
    """H0 in km/s/Mpc, from the curve's intercept r(0) and the absolute magnitude."""
    return SPEED_OF_LIGHT * 10 ** ((Mb + 25 - remainder_today) / 5)


def absolute_magnitude(remainder_today: Values, H0: Values) -> Values:
    """The M_B at which the curve has this H0."""
    return remainder_today - 25 + 5 * np.log10(H0 / SPEED_OF_LIGHT)


def deceleration_today(slope_today: float) -> float:
    """q0, from D_M = (c/H0) [z - (1 + q0) z^2 / 2 + ...], which holds at any curvature."""
    return -2 * LOG_DISTANCE_PER_MAG * slope_today


def line_of_sight_distance(transverse: Array, omk: float, H0: float) -> Array:
    """The comoving radial distance chi at which the transverse distance is D_M."""
    if not omk:
        return transverse
    radius = SPEED_OF_LIGHT / H0 / math.sqrt(abs(omk))
    return radius * (np.arcsinh if omk > 0 else np.arcsin)(transverse / radius)


def distance_between(near: Array, far: Array, curvature: float) -> Array:
    """The transverse comoving distance from one D_M to another (Hogg 1999, eq. 19), for any sign of the `curvature`."""
    if not curvature:
        return far - near
    return far * np.sqrt(1 + curvature * near**2) - near * np.sqrt(1 + curvature * far**2)
