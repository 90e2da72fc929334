"""Moving a matter power spectrum from one grid to another."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array


def regrid_power(k: Array, z: ArrayLike, power: Array, new_k: Array, new_z: ArrayLike) -> Array:
    """P(z, k) on a new grid, by splines of ln P in ln k and ln(1+z); or of P itself, if it changes sign."""
    is_positive = (power > 0).all()
    table = CubicSpline(np.log(k), np.log(power) if is_positive else power, axis=1)(np.log(new_k))
    if not np.array_equal(z, new_z):
        table = at_redshifts(z, table, new_z)
    return np.exp(table) if is_positive else table


def at_redshifts(z: ArrayLike, rows: Array, wanted: ArrayLike) -> Array:
    """From one row for each of `z` to one for each of `wanted`, by a spline in ln(1+z). A lone row stays as it is."""
    order = np.argsort(z)
    if len(order) == 1:
        return rows
    return CubicSpline(np.log1p(z)[order], rows[order])(np.log1p(wanted))
