"""How a data set recognises its own measurements in another set, so that a run does not count them twice."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ladder_likelihoods.arrays import Array, Labels, Mask

# How closely two numbers agree, as a share of the largest in their column.
_EXACT, _ROUNDED = 1e-7, 1e-3


class Footprint(ABC):
    """Where a set's measurements come from, in enough detail to recognise them in another set."""

    advice = "Remove one of the two, or part them with z_min, z_max or exclude."
    inferred = True  # the overlap is a judgement, which a user may overrule

    @abstractmethod
    def overlap(self, other: "Footprint") -> str | None:
        """What the two sets would count twice, as words that follow their names. None if they are independent."""


def rows_near(points: Array, others: Array) -> Mask:
    """Mark the rows of `points` that are within 1 of some row of `others`, in every column."""
    distance, _ = KDTree(others).query(points, p=np.inf, distance_upper_bound=1)
    return np.isfinite(distance)


@dataclass(frozen=True)
class MeasuredRows(Footprint):
    """The footprint of data that define no other: two rows are one measurement if they hold the same numbers."""

    names: Labels
    quantities: tuple[str, ...]
    numbers: Array  # a row for each name

    def overlap(self, other: Footprint) -> str | None:
        """One exact copy is enough. Rounded numbers also agree by chance, so then most rows must."""
        if not isinstance(other, MeasuredRows) or self.quantities != other.quantities:
            return None
        largest = np.abs(np.vstack([self.numbers, other.numbers])).max(axis=0)
        ours, theirs = (side.numbers / np.where(largest > 0, largest, 1) for side in (self, other))
        same = rows_near(ours / _EXACT, theirs / _EXACT)
        rounded = rows_near(ours / _ROUNDED, theirs / _ROUNDED)
        by_chance = rows_near(ours / _ROUNDED + 3, theirs / _ROUNDED)
        if rounded.sum() > max(min(len(ours), len(theirs)) / 2, 3 * by_chance.sum()):
            same = rounded
        if not same.any():
            return None
        first = int(np.argmax(same))
        return f"would count {same.sum()} rows twice, such as {self.names[first] or f'row {first + 1}'}"
