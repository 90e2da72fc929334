"""The short way: LADDER's loss is quadratic, so one triangular solve gives the curve that the network converges to."""

from dataclasses import asdict

from scipy import linalg

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.compression import Statistics
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.learn.fit import CurveFit, residuals, running_scatter
from ladder_likelihoods.learn.objective import Objective
from ladder_likelihoods.learn.prior import Prior
from ladder_likelihoods.learn.settings import SplineSettings


def solve(statistics: Statistics, roughness: float) -> tuple[Array, Array]:
    """The values at the knots that minimise the loss, and a factor of their covariance."""
    objective = Objective.unperturbed(statistics, Prior.on(statistics.basis, roughness))
    factor = linalg.inv(objective.root)
    return factor @ objective.targets[0], factor


def fit_spline(catalogue: Catalogue, statistics: Statistics, settings: SplineSettings) -> CurveFit:
    values, factor = solve(statistics, settings.roughness)
    scatter = running_scatter(catalogue, residuals(catalogue, statistics.basis, values))
    return CurveFit(values, factor, scatter, asdict(settings), diagnostics={})
