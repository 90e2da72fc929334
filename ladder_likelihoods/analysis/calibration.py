"""The best fit of a curve to BAO data, with a free sound horizon, and its error without a chain."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.curve import geometry
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.probes.bao import BAOProbe


@dataclass(frozen=True)
class Calibration:
    """`chi2` includes the priors of the curve's modes, and has one degree of freedom fewer than the rows."""

    rdrag: float
    rdrag_error: float
    chi2: float
    prediction: Array  # from the mean curve, at the best r_d
    curve_covariance: Array  # of that prediction


def calibrate(curve: Reconstruction, probe: BAOProbe, Mb: float) -> Calibration:
    """r_d in Mpc at this fixed absolute magnitude, with every mode of the curve free under its prior."""
    z = probe.data.z
    level, slope, x = curve.basis.design(z), curve.basis.design(z, 1), np.log1p(z)

    def predict(parameters: Array) -> Array:
        values = curve.values + curve.modes @ parameters[1:]
        transverse, radial = geometry.flat_distances(x, level @ values, slope @ values, Mb)
        # The optimiser may try a curve whose distance falls. A floor gives that a large, finite chi-squared.
        hubble = SPEED_OF_LIGHT / np.maximum(radial, 1e-3 * transverse)
        return probe.predict(transverse / (1 + z), hubble, 145 * np.exp(parameters[0]))

    def misfit(parameters: Array) -> Array:
        return np.append(probe.gaussian.whitening @ (predict(parameters) - probe.data.values), parameters[1:])

    best = optimize.least_squares(misfit, np.zeros(1 + curve.modes.shape[1]), x_scale="jac")
    rdrag = 145 * np.exp(best.x[0])
    mean_curve = np.append(best.x[0], np.zeros(len(best.x) - 1))
    effects = optimize.approx_fprime(mean_curve, predict, 1e-5).reshape(len(z), -1)[:, 1:]
    error = rdrag * np.sqrt(np.linalg.pinv(best.jac.T @ best.jac)[0, 0])
    return Calibration(rdrag, error, 2 * best.cost, predict(mean_curve), effects @ effects.T)
