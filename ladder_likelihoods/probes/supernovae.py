"""The full-covariance likelihood of a supernova catalogue, from its statistics at the knots."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.curve.compression import Statistics
from ladder_likelihoods.probes.gaussian import Gaussian

_FINE_POINTS = 160


@dataclass(frozen=True)
class SupernovaProbe:
    """A catalogue as a Gaussian in the `dimming` at a few dozen redshifts `z`, which fix the whole Hubble diagram.

    Any offsets of the statistics follow the dimming, in mag.
    """

    z: Array
    log_redshift: Array  # ln(1+z)
    gaussian: Gaussian
    to_knots: Array  # the remainder r at the knots is to_knots @ (dimming in mag + unit_remainder)
    unit_remainder: Array

    @classmethod
    def of(cls, statistics: Statistics, free_offset: bool) -> "SupernovaProbe":
        """With `free_offset`, chi-squared is that of the best Mb, which is Mb marginalised up to a constant."""
        basis = statistics.basis
        # Distances vanish at z = 0, so a knot there is read from a little way off.
        z = np.expm1(np.maximum(basis.knots, (basis.knots[1] - basis.knots[0]) / 4))
        to_knots, (root, shifts) = linalg.inv(basis.design(z)), np.hsplit(statistics.root, [basis.size])
        root, target = root @ to_knots, statistics.target
        if free_offset:
            level = root.sum(axis=1)
            projection = np.eye(len(target)) - np.outer(level, level) / level.dot(level)
            root, shifts, target = projection @ root, projection @ shifts, projection @ target
        # The remainder is r = 5 log10[(1+z) D_A / x] + 25 + Mb + slope x, with x = ln(1+z).
        x, unit_remainder = np.log1p(z), _unit_remainder(z)
        whitening = np.column_stack([root / LOG_DISTANCE_PER_MAG, shifts])
        return cls(
            z, x, Gaussian(whitening, target - root @ unit_remainder, statistics.floor), to_knots, unit_remainder
        )

    def remainder(self, dimming: Array) -> Array:
        """r at the knots of the statistics, in mag."""
        return self.to_knots.dot(dimming / LOG_DISTANCE_PER_MAG + self.unit_remainder)

    def dimming(self, angular_diameter_distance: Array, Mb: float = 0.0, slope: float = 0.0) -> Array:
        """ln D_A + (ln 10 / 5) [Mb + slope ln(1+z)], from D_A in Mpc at `z`, and with Mb and `slope` in mag."""
        log_distance = np.log(angular_diameter_distance)
        if slope:
            log_distance += LOG_DISTANCE_PER_MAG * slope * self.log_redshift
        return log_distance + LOG_DISTANCE_PER_MAG * Mb if Mb else log_distance


@dataclass(frozen=True)
class FineStructure:
    """What a Hubble diagram has between the knots, as it does if H has a step: its departure from their spline.

    Attributes:
        z: Where the departure is found. Between these redshifts it is taken to be linear.
        weights: The root of about how much the supernovae near each add to chi-squared, for 1 mag.
    """

    z: Array
    weights: Array
    _from_knots: Array
    _of_unit_distances: Array

    @classmethod
    def of(cls, probe: SupernovaProbe, statistics: Statistics, rows_z: Array) -> "FineStructure":
        """For the `probe` of these statistics, whose supernovae are at `rows_z`."""
        z = np.unique(rows_z)
        if len(z) > _FINE_POINTS:
            z = np.geomspace(z[0], z[-1], _FINE_POINTS)
        from_knots = statistics.basis.design(z) @ probe.to_knots
        weight_of_a_row = (statistics.root[:, : statistics.basis.size] ** 2).sum() / statistics.count
        weights = np.sqrt(weight_of_a_row * _linear_design(z, rows_z).sum(axis=0))
        return cls(z, weights, from_knots, _unit_remainder(z) - from_knots @ probe.unit_remainder)

    def departure(self, at_knots: Array, between: Array) -> Array:
        """In mag, from D_A in Mpc at the probe's redshifts, and at `z`."""
        in_log_distance = np.log(between) - self._from_knots.dot(np.log(at_knots))
        return in_log_distance / LOG_DISTANCE_PER_MAG + self._of_unit_distances

    def significance(self, departure: Array) -> float:
        """About how many sigma the supernovae would measure it at. It moves chi-squared by twice that, r.m.s."""
        pulls = self.weights * departure
        return math.sqrt(pulls.dot(pulls))

    def design(self, rows_z: Array) -> Array:
        """The matrix that takes the departure to each supernova."""
        return _linear_design(self.z, rows_z)


def _unit_remainder(z: Array) -> Array:
    """The remainder r where D_A is 1 Mpc, with Mb and its slope at 0."""
    return 5 * np.log10((1 + z) / np.log1p(z)) + 25


def _linear_design(nodes: Array, z: Array) -> Array:
    return np.transpose([np.interp(z, nodes, unit) for unit in np.eye(len(nodes))])
