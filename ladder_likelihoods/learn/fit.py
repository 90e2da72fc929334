"""What a method of learning hands back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.archive import Arrays
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.data.supernovae import Catalogue


@dataclass(frozen=True)
class Fit:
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
