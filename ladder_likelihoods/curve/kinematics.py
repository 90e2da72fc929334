"""H(z), D_M(z), the deceleration q(z), the jerk j(z) and the diagnostic Om(z) of many draws of a curve at once."""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG, SPEED_OF_LIGHT
from ladder_likelihoods.curve import geometry
from ladder_likelihoods.curve.basis import Basis


def expansion_history(basis: Basis, values: Array, z: Array, Mb: Array, omk: Array, tilt: Array) -> dict[str, Array]:
    """Each row of `values` is a draw, with its own Mb, curvature and tilt. Each result is (draws, redshifts).

    Om is constant in flat LCDM (Sahni et al. 2008). It and the `rate` H/H0 need a curve that reaches z = 0. Where a
    draw's distance falls, H is infinite, which ranks it as its limit does; and so are q and Om.
    """
    x, spline = np.log1p(z), basis.spline(values.T - np.outer(basis.knots, tilt))
    remainder, slope, bend = (spline(x, order).T for order in range(3))
    H0 = geometry.hubble_constant(spline(basis.knots[0]), Mb)[:, None]
    curvature = geometry.spatial_curvature(omk[:, None], H0)
    distances = geometry.curve_distances(x, remainder, slope, Mb[:, None], curvature)
    hubble, k = distances.hubble, LOG_DISTANCE_PER_MAG
    # q = d ln H / dx - 1, with H = c (1+z) sqrt(1 + curvature D_M^2) / (dD_M/dx).
    with np.errstate(divide="ignore", invalid="ignore"):
        flat_q = -k * (2 * slope + x * (k * slope**2 + bend)) / (1 + k * x * slope)
        stretch = np.sqrt(1 + curvature * distances.transverse**2)
        curved_q = curvature * distances.transverse * distances.hubble_distance * (1 + z) / stretch
    q = np.where(np.isfinite(hubble), flat_q + curved_q, np.inf)
    history = {"H": hubble, "q": q, "DM": distances.transverse}
    return history | ({"rate": hubble / H0, "Om": om_diagnostic(z, hubble / H0, q)} if basis.z_min == 0 else {})


def volume_distance(z: Array, transverse: Array, hubble: Array) -> Array:
    """D_V in Mpc, from D_M in Mpc and H in km/s/Mpc."""
    return np.cbrt(z * transverse**2 * SPEED_OF_LIGHT / hubble)


def jerk(q: Array, slope: Array) -> Array:
    """j, which is 1 in flat LCDM, from q and its slope with ln(1+z)."""
    return q * (2 * q + 1) + slope


def om_diagnostic(z: Array, rate: Array, q: Array) -> Array:
    """Om = (E^2 - 1) / ((1+z)^3 - 1), from the `rate` E = H/H0. At z = 0 it is the limit, 2 (1 + q) / 3."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(z > 0, (rate**2 - 1) / ((1 + z) ** 3 - 1), 2 * (1 + q) / 3)
