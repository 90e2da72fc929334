"""The curve as a Gaussian process in ln(1+z): the cross-check of the network."""

from dataclasses import asdict, replace

import numpy as np
from scipy import special

from ladder_likelihoods.curve.basis import Basis
from ladder_likelihoods.curve.compression import Statistics
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.gp.kernels import Kernel
from ladder_likelihoods.gp.regression import Observations, Regression
from ladder_likelihoods.learn.fit import CurveFit, residuals, running_scatter
from ladder_likelihoods.learn.settings import MEANS, GPSettings

# The hyperprior is flat in the logarithms of the amplitude, in mag, and of the distance in ln(1+z) at which the
# correlation falls to a half. Shorter distances give errors on H that injection tests show to be too large.
_AMPLITUDES = np.geomspace(0.01, 300, 28)
_HALF_WIDTHS = np.geomspace(0.65, 5.4, 10)


def fit_gaussian_process(catalogue: Catalogue, statistics: Statistics, settings: GPSettings) -> CurveFit:
    """Average the regressions of a grid of hyperparameters, each weighted by its marginal likelihood.

    The single best pair would leave out their uncertainty, and 95% intervals would then cover only 92%.
    """
    basis = statistics.basis
    if basis.z_min < Basis.covering(catalogue.z, basis.size).z_min:
        # Continued below its data, the process would fall back to a constant, and H0 would be biased by 1 sigma.
        settings = replace(settings, mean="quadratic")
    data = Observations(basis.knots[:, None], statistics.target, np.eye(basis.size), statistics.root)
    lengths = _HALF_WIDTHS / Kernel(settings.kernel, 1.0, (1.0,)).half_width
    kernels = [Kernel(settings.kernel, amplitude, (length,)) for length in lengths for amplitude in _AMPLITUDES]
    regressions = [Regression(data, kernel, MEANS.index(settings.mean)) for kernel in kernels]
    weights = special.softmax([regression.log_evidence for regression in regressions])
    means, covariances = map(np.array, zip(*(regression.predict(data.x) for regression in regressions), strict=True))
    values = weights @ means
    covariance = np.tensordot(weights, covariances, 1) + (weights * (means - values).T) @ (means - values)
    variances, axes = np.linalg.eigh(covariance)
    best = kernels[weights.argmax()]
    return CurveFit(
        values=values,
        factor=axes * np.sqrt(np.maximum(variances, 0)),
        scatter_table=running_scatter(catalogue, residuals(catalogue, basis, values)),
        settings=asdict(settings),
        diagnostics={"amplitude": float(best.amplitude), "length": float(best.lengths[0])},
    )
