"""Recognising the same chronometers, bursts or quasars in two sets, whatever their order or their files' names."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.datasets.dataset import Footprint


@dataclass(frozen=True)
class ChronometerRows(Footprint):
    """Chronometers. Another analysis of the same galaxies has their redshift, and need not have their H."""

    z: Array
    hubble: Array

    def overlap(self, other: Footprint) -> str | None:
        if not isinstance(other, ChronometerRows):
            return None
        digits = np.minimum.outer(_decimals(self.z), _decimals(other.z))
        matched = np.abs(np.subtract.outer(self.z, other.z)) <= 0.50001 * 10.0 ** -np.maximum(digits, 2)
        # Two samples may well meet at a round redshift, such as 0.4. Then H must agree too, or most rows must meet.
        same = matched & ((digits > 2) | np.isclose(self.hubble[:, None], other.hubble, rtol=0.01))
        if min(matched.any(axis=0).sum(), matched.any(axis=1).sum()) > max(2, min(matched.shape) / 2):
            same = matched
        if not same.any():
            return None
        return f"would count {same.any(axis=1).sum()} rows twice, such as that at z = {self.z[same.any(axis=1)][0]:g}"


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
        same = KDTree(others).query(points, p=np.inf, distance_upper_bound=1)[0] <= 1
        known = dict(zip(map(_designation, other.names), other.z, strict=True)) | {"": np.inf}
        same |= np.abs(np.array([known.get(_designation(name), np.inf) for name in self.names]) - self.z) < 0.05
        # Redshifts also meet by chance, and as often when one set is shifted.
        met, by_chance = self._meets(other, 0), max(self._meets(other, shift).sum() for shift in (-0.1, 0.1))
        if met.sum() > max(4, min(len(self.z), len(other.z)) / 2, 3 * by_chance):
            same |= met
        return f"would count {same.sum()} rows twice, such as {self.names[same][0]}" if same.any() else None

    def _meets(self, other: "Objects", shift: float) -> Mask:
        return np.isin(self.z.round(4), (other.z + shift).round(4))


def _decimals(z: Array) -> Array:
    return np.sum([np.abs(z.round(digits) - z) > 1e-9 for digits in range(4)], axis=0)


def _designation(name: str) -> str:
    """A name with a date or coordinates in it, as catalogues share them. The first burst of a day may lack its A."""
    plain = re.sub(r"^(grb|sdssj?|j)|a$", "", re.sub(r"[\s_]", "", name.lower()))
    return plain if re.match(r"\d{6}", plain) else ""
