"""What a method of learning hands back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.archive import Arrays
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.datasets.supernovae import Catalogue

_SMOOTHING = 0.3  # in ln z


@dataclass(frozen=True)
class CurveFit:
    """The curve that one method found, before it is packed into a `Reconstruction`. Values are in mag."""

    values: Array  # the remainder r at the knots
    factor: Array  # its covariance is factor @ factor.T
    scatter_table: Array
    settings: dict[str, Any]
    diagnostics: dict[str, Any]
    weights: Arrays = field(default_factory=dict)


def scatter_grid(catalogue: Catalogue) -> Array:
    """Where the scatter is tabulated: evenly in ln z, since peculiar velocities raise it fast at low z."""
    return np.geomspace(catalogue.z.min(), catalogue.z.max(), 64)


def residuals(catalogue: Catalogue, basis: Basis, values: Array) -> Array:
    """The magnitudes, less the curve with these values at the knots."""
    return catalogue.m - leading_term(catalogue.z) - basis.spline(values)(np.log1p(catalogue.z))


def running_scatter(catalogue: Catalogue, residual: Array) -> Array:
    """What the network's width head learns, as a running mean: half quoted variance, half squared residual."""
    grid, typical = scatter_grid(catalogue), catalogue.typical
    log_z, variance = np.log(catalogue.z[typical]), (catalogue.covariance.variance + residual**2)[typical] / 2
    means = [special.softmax(-0.5 * ((log_z - centre) / _SMOOTHING) ** 2) @ variance for centre in np.log(grid)]
    return np.array([grid, np.sqrt(means)])
