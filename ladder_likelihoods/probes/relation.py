"""A straight line through points with errors on both axes and intrinsic scatter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask, checksum
from ladder_likelihoods.datasets.candles import Objects
from ladder_likelihoods.datasets.dataset import Dataset


@dataclass(frozen=True)
class Points:
    """Objects in the plane of a relation, with the variance of each coordinate."""

    x: Array
    y: Array
    x_variance: Array
    y_variance: Array

    def take(self, rows: Indices) -> "Points":
        """These objects alone."""
        return Points(self.x[rows], self.y[rows], self.x_variance[rows], self.y_variance[rows])


@dataclass(frozen=True)
class Candles(Dataset):
    """Objects in order of redshift. Those `on_curve` come first, and take their distance from the curve."""

    names: Labels
    z: Array
    observed: Points
    on_curve: Mask

    @property
    def calibrators(self) -> int:
        """How many objects take their distance from the curve."""
        return int(self.on_curve.sum())

    @property
    def checksum(self) -> str:
        return checksum(self.z, *vars(self.observed).values())

    @property
    def footprint(self) -> Objects:
        return Objects(self.names, self.z, np.column_stack([self.observed.x, self.observed.y]))


def evolving(params: Mapping[str, Any], name: str, log_redshift: Array) -> Any:
    """A coefficient, plus NAME_z ln(1+z) if there is such a parameter."""
    return params[name] + params[f"{name}_z"] * log_redshift if f"{name}_z" in params else params[name]


def dagostini_loglike(points: Points, intercept: Array | float, slope: Array | float, scatter: Array | float) -> float:
    """Log-likelihood of y = intercept + slope x, with intrinsic scatter in y (D'Agostini 2005).

    ln L = -1/2 sum [residual^2 / variance + ln(2 pi variance)], with variance = scatter^2 + s_y^2 + slope^2 s_x^2,
    where s_x and s_y are the errors of a point.
    """
    residual, variance = _residuals(points, intercept, slope, scatter)
    return -0.5 * ((residual**2 / variance + np.log(variance)).sum() + len(residual) * math.log(2 * math.pi))


def residual_chi2(points: Points, intercept: Array | float, slope: Array | float, scatter: float) -> float:
    """The sum of residual^2 / variance alone, which says whether the scatter is large enough."""
    residual, variance = _residuals(points, intercept, slope, scatter)
    return float((residual**2 / variance).sum())


def _residuals(
    points: Points, intercept: Array | float, slope: Array | float, scatter: Array | float
) -> tuple[Array, Array]:
    return points.y - intercept - slope * points.x, scatter**2 + points.y_variance + slope**2 * points.x_variance


def reichart_loglike(
    points: Points, intercept: Array | float, slope: Array | float, scatter_x: float, scatter_y: float
) -> float:
    """The same with intrinsic scatter on both axes, and no preferred axis (Reichart 2001).

    The scatter in y is then sqrt(scatter_y^2 + slope^2 scatter_x^2), and each point adds 1/2 ln(1 + slope^2).
    """
    along_line = 0.5 * np.log1p(np.broadcast_to(slope, points.x.shape) ** 2).sum()
    return along_line + dagostini_loglike(points, intercept, slope, np.hypot(scatter_y, slope * scatter_x))
