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
    tilt: tuple[float, float]  # of 5 log10 D_M against ln(1+z), with its error
    prediction: Array  # of the best fit
    residual_errors: Array  # how far the data should scatter about it
    unbent: Array  # the prediction of the supernovae's own curve, at the same r_d


def calibrate(curve: Reconstruction, probe: BAOProbe, Mb: float, free_tilt: bool = False) -> Calibration:
    """r_d in Mpc at this fixed absolute magnitude, with every mode of the curve free under its prior."""
    z, free = probe.data.z, 1 + free_tilt
    level, slope, x = curve.basis.design(z), curve.basis.design(z, 1), np.log1p(z)

    def predict(parameters: Array) -> Array:
        """From ln(r_d / 145 Mpc), the tilt if it is free, and the amplitudes of the modes."""
        values = curve.values + curve.modes @ parameters[free:] + free_tilt * parameters[1] * curve.basis.knots
        transverse, hubble_distance = geometry.curve_distances(x, level @ values, slope @ values, Mb)
        # The optimiser may try a curve whose distance falls. A floor gives that a large, finite chi-squared.
        hubble = SPEED_OF_LIGHT / np.maximum(hubble_distance, 1e-3 * transverse)
        return probe.predict(transverse / (1 + z), hubble, 145 * np.exp(parameters[0]))

    def misfit(parameters: Array) -> Array:
        return np.append(probe.gaussian.whitening @ (predict(parameters) - probe.data.values), parameters[free:])

    best = optimize.least_squares(misfit, np.zeros(free + curve.modes.shape[1]))
    covariance = np.linalg.pinv(best.jac.T @ best.jac)
    rdrag, errors = 145 * np.exp(best.x[0]), np.sqrt(covariance.diagonal())
    response = np.linalg.solve(probe.gaussian.whitening, best.jac[: len(z)])
    scatter = np.sqrt((probe.data.covariance - response @ covariance @ response.T).diagonal())
    tilt = (best.x[1], errors[1]) if free_tilt else (0.0, 0.0)
    unbent = predict(np.append(best.x[:free], np.zeros(curve.modes.shape[1])))
    return Calibration(rdrag, rdrag * errors[0], 2 * best.cost, tilt, predict(best.x), scatter, unbent)
