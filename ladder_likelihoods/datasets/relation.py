"""Screening bursts and quasars against the straight line through the other objects."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.datasets.expansion import log_transverse
from ladder_likelihoods.datasets.outliers import Outliers, find_outliers, linear_pulls, robust_spread


class Relation(NamedTuple):
    """What is roughly known of a relation between two logarithms. The table's own rows improve on it."""

    slope: float
    slope_error: float
    scatter: float  # in dex
    area_power: float  # of D_L^2, in the residual from the line


def relation_outliers(relation: Relation, z: Array, x: Array, y: Array, rows: Indices) -> Outliers:
    """Among the `rows`. `x` and `y` have two rows each: a measured logarithm, and its error."""
    distance, changes = log_transverse(z)
    dimming = 2 * relation.area_power / np.log(10)
    residuals = y[0] - relation.slope * x[0] + dimming * (distance + np.log1p(z))
    residuals -= np.median(residuals)
    slope = relation.slope_error * (x[0] - np.median(x[0]))
    design = np.column_stack([np.full(len(z), 10.0), slope, dimming * changes[:, 1:2]])
    measured = y[1] ** 2 + (relation.slope * x[1]) ** 2

    def pulls(rows: Indices) -> Array:
        found = linear_pulls(residuals[rows], design[rows], Covariance(relation.scatter**2 + measured[rows]))
        # The scatter is the larger of the usual one and the table's own, whose uncertainty widens the tails.
        spread = max(1.0, robust_spread(found)) if len(rows) > 5 else 1.0
        tail = special.stdtr(len(rows) + 20, -np.abs(found) / spread)
        return np.sign(found) * np.where(tail > 1e-12, -special.ndtri(tail), np.maximum(np.abs(found) / spread, 7))

    found = find_outliers(pulls, rows, 2)
    if found.rows.size or len(rows) < 10:
        return found
    # An object far nearer than the rest has a long lever, and few are, so 3 sigma is already too much for it.
    all_pulls = pulls(rows)
    lonely = (z[rows] < 0.7 * np.sort(z[rows])[2]) & (np.abs(all_pulls) > 3)
    return Outliers(rows[lonely], all_pulls[lonely])
