"""What bursts and quasars share: their footprint, and their screening against the line through the other objects."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.datasets.expansion import log_transverse
from ladder_likelihoods.datasets.footprint import Footprint, rows_near
from ladder_likelihoods.datasets.outliers import Outliers, Trend, find_outliers, robust_spread

_LEAST_TO_STAND_APART = 10  # rows. Among fewer, none is far nearer than the rest


@dataclass(frozen=True)
class Objects(Footprint):
    """Bursts or quasars, with a row of measured logarithms for each."""

    names: Labels
    z: Array
    values: Array

    def overlap(self, other: Footprint) -> str | None:
        """The same name or the same numbers; or, for most rows, the same redshift."""
        if not isinstance(other, Objects):
            return None
        points, others = (np.column_stack([side.z / 6e-4, side.values / 1e-3]) for side in (self, other))
        same = rows_near(points, others)
        known = dict(zip(map(_designation, other.names), other.z, strict=True)) | {"": np.inf}
        same |= np.abs(np.array([known.get(_designation(name), np.inf) for name in self.names]) - self.z) < 0.05
        # Redshifts also meet by chance, and as often when one set is shifted.
        met, by_chance = self._meets(other, 0), max(self._meets(other, shift).sum() for shift in (-0.1, 0.1))
        if met.sum() > max(4, min(len(self.z), len(other.z)) / 2, 3 * by_chance):
            same |= met
        return f"would count {same.sum()} rows twice, such as {self.names[same][0]}" if same.any() else None

    def _meets(self, other: "Objects", shift: float) -> Mask:
        return np.isin(self.z.round(4), (other.z + shift).round(4))


def _designation(name: str) -> str:
    """A name with a date or coordinates in it, as catalogues share them. The first burst of a day may lack its A."""
    plain = re.sub(r"^(grb|sdssj?|j)|a$", "", re.sub(r"[\s_]", "", name.lower()))
    return plain if re.match(r"\d{6}", plain) else ""


class Relation(NamedTuple):
    """What is roughly known of a relation between two logarithms. The table's own rows improve on it."""

    slope: float
    slope_error: float
    scatter: float  # in dex
    area_power: float  # of D_L^2, in the residual from the line


def relation_outliers(relation: Relation, z: Array, x: Array, y: Array) -> Outliers:
    """The objects far from the line through the others. `x` and `y` have two rows each: a log10, and its error."""
    distance, changes = log_transverse(z)
    dimming = 2 * relation.area_power / np.log(10)
    residuals = y[0] - relation.slope * x[0] + dimming * (distance + np.log1p(z))
    residuals -= np.median(residuals)
    slope = relation.slope_error * (x[0] - np.median(x[0]))
    design = np.column_stack([np.full(len(z), 10.0), slope, dimming * changes[:, 1:2]])
    measured = y[1] ** 2 + (relation.slope * x[1]) ** 2
    trend = Trend(residuals, design, Covariance(relation.scatter**2 + measured))

    def pulls(rows: Indices) -> Array:
        found = trend.pulls(rows)
        # The scatter is the larger of the usual one and the table's own, whose uncertainty widens the tails.
        spread = max(1.0, robust_spread(found)) if len(rows) > 5 else 1.0
        tail = special.stdtr(len(rows) + 20, -np.abs(found) / spread)
        return np.sign(found) * np.where(tail > 1e-12, -special.ndtri(tail), np.maximum(np.abs(found) / spread, 7))

    rows = np.arange(len(z))
    found = find_outliers(pulls, rows, fewest=2)
    if found.rows.size or len(z) < _LEAST_TO_STAND_APART:
        return found
    # An object far nearer than the rest has a long lever, and few are, so 3 sigma is already too much for it.
    all_pulls = pulls(rows)
    lonely = (z < 0.7 * np.sort(z)[2]) & (np.abs(all_pulls) > 3)
    return Outliers(rows[lonely], all_pulls[lonely])
