"""Time-delay lenses: the posterior of each one's distance, as a smooth density."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask, checksum
from ladder_likelihoods.datasets.columns import Columns, TableQuantity
from ladder_likelihoods.datasets.covariance import Covariance, require_few_points
from ladder_likelihoods.datasets.dataset import Dataset, Footprint, Measurements, Origin
from ladder_likelihoods.datasets.expansion import log_transverse
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.outliers import find_outliers, linear_pulls, refuse_outliers
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, shipped

SHAPE = ("gamma", "delta", "xi", "scale")
_LENS = TableQuantity("the redshift of the lens", ("z_lens", "z_l", "z_d", "z_deflector"), "redshift|spec")
_SOURCE = TableQuantity("the redshift of the source", ("z_source", "z_s"), "redshift|spec")
_DISTANCE = TableQuantity("the time-delay distance", ("D_dt", "D_delta_t", "time_delay_distance"), "mpc")
_ROLES = ("z_lens", "z_source", "D_dt", "D_dt_err", "name")
_SAME_REDSHIFT = 0.006  # papers round them to two decimals
_NARROW = 1e-3  # Mpc. At this scale, Johnson's density is a shifted lognormal to rounding error.
_LENS_SLACK = 0.05  # what a mass sheet may do to one lens, as a share of its distance


def lognormal_shape(shift: Array | float, mu: Array | float, sigma: Array | float) -> Array:
    """The `SHAPE` at which ln(D - shift) is normal, with this mean and standard deviation."""
    return np.array(np.broadcast_arrays((np.log(_NARROW / 2) - mu) / sigma, 1 / sigma, shift, _NARROW))


@dataclass(frozen=True)
class LensSystems(Footprint):
    """Another model of one lens has its two redshifts, whatever its name and distance."""

    names: Labels
    z_lens: Array
    z_source: Array
    advice = "Remove one of the two, or part them with exclude."

    def overlap(self, other: Footprint) -> str | None:
        if not isinstance(other, LensSystems):
            return None
        same = np.abs(self.z_lens[:, None] - other.z_lens) < _SAME_REDSHIFT
        same &= np.abs(self.z_source[:, None] - other.z_source) < _SAME_REDSHIFT
        return f"would count the lens {self.names[same.any(axis=1)][0]} twice" if same.any() else None


@dataclass(frozen=True)
class Lenses(Dataset, Measurements):
    """A row for each measured distance in Mpc: a lens's D_dt, or its angular distance D_d where not `delay`.

    The four rows of `shape` are those of Johnson's S_U density: gamma + delta asinh((D - xi) / scale) is a unit normal.
    """

    names: Labels
    z_lens: Array
    z: Array  # of the source
    delay: Mask
    shape: Array
    label: str
    origin: Origin = field(default_factory=Origin)

    @property
    def checksum(self) -> str:
        return checksum(self.z_lens, self.z, self.delay, self.shape)

    @property
    def footprint(self) -> LensSystems:
        return LensSystems(self.names, self.z_lens, self.z)

    def __len__(self) -> int:
        return len(self.z)

    def distance_at(self, score: Array | float) -> Array:
        """Each distance at this many standard deviations of the unit normal. 0 gives the medians."""
        gamma, delta, xi, scale = self.shape
        return xi + scale * np.sinh((score - gamma) / delta)

    def columns(self) -> dict[str, Any]:
        low, median, high = (self.distance_at(score) for score in (-1, 0, 1))
        rows = {"name": self.names, "z_lens": self.z_lens, "z_source": self.z}
        rows |= {"quantity": np.where(self.delay, "D_dt", "D_d"), "median": median, "low68": low, "high68": high}
        return rows | dict(zip(SHAPE, self.shape, strict=True))

    def take(self, keep: Mask) -> "Lenses":
        columns = {name: getattr(self, name)[keep] for name in ("names", "z_lens", "z", "delay")}
        return replace(self, shape=self.shape[:, keep], origin=self.origin.take(keep), **columns)

    def log_ratios(self) -> tuple[Array, Array]:
        """ln of each median over the central history's distance, and the ways in which that history may differ."""
        (near, near_changes), (far, far_changes) = log_transverse(self.z_lens), log_transverse(self.z)
        share = np.exp(near - far)
        central = near - np.where(self.delay, np.log1p(-share), np.log1p(self.z_lens))
        changes = near_changes + (self.delay * share / (1 - share))[:, None] * (near_changes - far_changes)
        return np.log(self.distance_at(0) / np.exp(central)), changes

    def screen(self) -> None:
        """Refuse lenses that are far from a smooth history through the others."""
        residuals, changes = self.log_ratios()
        errors = (self.distance_at(1) - self.distance_at(-1)) / (2 * self.distance_at(0))
        covariance = Covariance(errors**2 + _LENS_SLACK**2)

        def pulls(rows: Indices) -> Array:
            return linear_pulls(residuals[rows], changes[rows], covariance.take(rows))

        found = find_outliers(pulls, np.arange(len(self)), 0)
        refuse_outliers(found, self.origin, self.names, self.z_lens, "a smooth expansion history")


def shipped_lenses() -> dict[str, Path]:
    return shipped("trained/anchors", ".csv")


def read_lenses(source: Any, columns: Any = None) -> Lenses:
    """A table of both redshifts, with D_dt and its errors, or with a density in the form of the shipped fits."""
    known = shipped_lenses()
    path = locate(source, known, "lens data")
    table = read_table(path, _LENS.spellings, columns, _ROLES)
    require_few_points(len(table), str(path))
    read = Columns(table)
    z_lens, z_source = read.redshifts(_LENS, 10), read.redshifts(_SOURCE, 20)
    table.refuse(read.find(_SOURCE), z_source <= z_lens, "puts the source in front of its lens, and not behind it")
    delay = np.ones(len(table), dtype=bool)
    if kind := table.find(["quantity"]):
        table.refuse(kind, ~np.isin(table.text(kind), ("D_dt", "D_d")), "must be D_dt or D_d")
        delay = table.text(kind) == "D_dt"
    heading = table.find(SHAPE[:1]) if all(table.find([name]) for name in SHAPE) else None
    shape = _fitted_shape(read) if heading else _shape_from_errors(read)
    heading = heading or read.find(_DISTANCE)
    names = read.names(["name", "lens"], [f"z{value:g}" for value in z_lens])
    read.refuse_repeats(heading, names, z_lens, z_source, delay)
    read.refuse_repeats(heading, z_lens, z_source, *shape)
    label, origin = (source, Origin()) if source in list(known) else (path.name, read.origin)
    lenses = Lenses(names, z_lens, z_source, delay, shape, label, origin)
    table.refuse(heading, lenses.distance_at(-2) <= 0, "has an error that reaches down to no distance at all")
    off = np.abs(lenses.log_ratios()[0]) > np.log(3)
    table.refuse(heading, off, "gives a distance over 3 times from any cosmology's (it must be in Mpc)")
    return lenses


def _fitted_shape(read: Columns) -> Array:
    positive = {"delta", "scale"}
    return np.array([read.values(TableQuantity(name, (name,), "mpc"), positive=name in positive) for name in SHAPE])


def _shape_from_errors(read: Columns) -> Array:
    """The shifted lognormal with this median and 68% interval, mirrored if its lower side is the longer."""
    heading = read.find(_DISTANCE)
    median, headings = read.values(_DISTANCE, heading), read.error_headings(_DISTANCE, heading)
    mean = read.errors(_DISTANCE, headings, median)
    if np.median(mean / median) < 1e-3:
        raise InputError(f"The errors of {read.table.source} are below 0.1% of its distances. Give them in Mpc.")
    if len(headings) == 1:
        low = high = mean
    else:
        low, high = (mean * side for side in _sides(read, headings))
    # Equal sides are the limit of a small skew.
    skew = np.log(high / low)
    sigma, sign = np.maximum(np.abs(skew), 1e-5), np.where(skew < 0, -1, 1)
    reach = mean / np.sinh(sigma)  # from the shift to the median
    return lognormal_shape(median - sign * reach, np.log(reach), sigma) * [sign, sign**2, sign**2, sign**2]


def _sides(read: Columns, headings: list[str]) -> Array:
    """The lower and the upper error, each over their mean."""
    sides = np.abs([read.table.numbers(heading) for heading in headings])
    return sides / sides.mean(axis=0)
