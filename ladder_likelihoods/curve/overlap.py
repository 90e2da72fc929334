"""Recognising supernovae that a curve was trained on."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.datasets.catalogues import PUBLIC
from ladder_likelihoods.datasets.footprint import Footprint

_SAME_REDSHIFT = 1.1e-5
_REVISED_REDSHIFT = 0.01  # how far two releases may differ on one supernova's redshift
_SAME_RESIDUAL = 0.06  # mag
_FALSE_ALARM = 1e-5
_DESIGNATION = r"(19|20)\d\d[a-z]{1,4}"


class Sightings(NamedTuple):
    """Supernovae, with their residuals in mag from a smooth curve. Names may be empty."""

    names: Labels
    z: Array
    residuals: Array

    @classmethod
    def trained(cls, curve: Reconstruction) -> "Sightings":
        return cls(curve.trained_names, curve.trained_z, curve.trained_residuals)

    @classmethod
    def about(cls, curve: Reconstruction, names: Labels, z: Array, m: Array) -> "Sightings":
        """A catalogue's rows, with a free offset. Those past the curve's range get no residual."""
        inside = (z > 0) & (z >= curve.z_min) & (z <= curve.z_max)
        residuals = np.full(len(z), np.nan)
        if inside.any():
            offsets = m[inside] - curve.magnitude(z[inside])
            residuals[inside] = offsets - np.median(offsets)
        return cls(names, z, residuals)


@dataclass(frozen=True)
class Listed(Footprint):
    """The supernovae of a catalogue that has no curve. Only a curve can recognise them, by their residuals."""

    names: Labels
    z: Array
    m: Array
    public: bool
    advice = "Remove one of the two."

    def overlap(self, other: Footprint) -> str | None:
        return other.overlap(self) if isinstance(other, Trained) else None


@dataclass(frozen=True)
class Trained(Footprint):
    """The supernovae that a curve was trained on."""

    curve: Reconstruction
    advice = Listed.advice

    def overlap(self, other: Footprint) -> str | None:
        if isinstance(other, Trained) and _same_catalogue(self.curve, other.curve):
            return f"share supernovae of {self.curve.label}, or its systematics, which would count twice"
        if isinstance(other, Trained):
            sightings, public = Sightings.trained(other.curve), is_public(other.curve)
        elif isinstance(other, Listed):
            sightings, public = Sightings.about(self.curve, other.names, other.z, other.m), other.public
        else:
            return None
        # Every public compilation shares supernovae with every other, though some do not name them.
        shared = shared_rows(Sightings.trained(self.curve), sightings).any() or (
            public and ranges_overlap(self.curve.trained_z, sightings.z) and is_public(self.curve)
        )
        return f"share supernovae of {self.curve.label}, which would count twice" if shared else None


def shared_rows(known: Sightings, new: Sightings) -> Mask:
    """The rows of `new` that are supernovae of `known`.

    An official designation proves a match. Any other name or an equal redshift only suggests one, since row
    numbers recur and mocks borrow redshifts: those pairs count if their residuals agree far beyond chance.
    """
    shared = np.zeros(len(new.z), dtype=bool)
    old, rows, official = _namesakes(known, new)
    shared[rows[official]] = True
    shared[rows] |= _beyond_chance(known.residuals[old], new.residuals[rows])
    old, rows = _at_equal_redshift(known, new)
    if _beyond_chance(known.residuals[old], new.residuals[rows]):
        shared[rows[_agree(known.residuals[old], new.residuals[rows])]] = True
    return shared


def is_public(curve: Reconstruction) -> bool:
    """Whether the curve was trained on a public compilation, by its name or from a copy of its rows."""
    known = (Sightings.trained(load(name)) for name in PUBLIC)
    return curve.label in PUBLIC or any(shared_rows(rows, Sightings.trained(curve)).any() for rows in known)


def ranges_overlap(first: Array, second: Array) -> bool:
    return bool(max(first.min(), second.min()) < min(first.max(), second.max()))


def _same_catalogue(first: Reconstruction, second: Reconstruction) -> bool:
    """Even the parts that two cuts leave of one catalogue are linked by its covariance."""
    one, other = ((curve.label, curve.provenance.get("catalogue_checksum")) for curve in (first, second))
    return one == other and one[1] is not None


def _namesakes(known: Sightings, new: Sightings) -> tuple[Indices, Indices, Mask]:
    first, second = (
        pd.DataFrame(
            {"name": [re.sub(r"^(sn|at)(?=\d)", "", re.sub(r"[\W_]", "", n.lower())) for n in side.names.tolist()]}
        )
        .reset_index()
        .query("name != ''")
        for side in (known, new)
    )
    pairs = first.drop_duplicates("name").merge(second, on="name")
    pairs = pairs[np.abs(known.z[pairs["index_x"]] - new.z[pairs["index_y"]]) < _REVISED_REDSHIFT]
    official = np.array([bool(re.fullmatch(_DESIGNATION, name)) for name in pairs["name"]], dtype=bool)
    return pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy(), official


def _at_equal_redshift(known: Sightings, new: Sightings) -> tuple[Indices, Indices]:
    """Pairs of rows at one redshift: for each new row, up to four known ones."""
    order = np.argsort(known.z, kind="stable")
    first, last = (np.searchsorted(known.z[order], new.z + side * _SAME_REDSHIFT) for side in (-1, 1))
    candidates = first[:, None] + np.arange(4)
    rows, columns = np.nonzero(candidates < last[:, None])
    return order[candidates[rows, columns]], rows


def _agree(first: Array, second: Array) -> Mask:
    return np.abs(first - second) < _SAME_RESIDUAL


def _beyond_chance(first: Array, second: Array) -> bool:
    """Whether the pairs agree more often than they do when each is re-paired with its neighbours."""
    count = len(first)
    if count < 2:
        return False
    shifts = range(1, min(count, 20))
    chance = (sum(_agree(first, np.roll(second, shift)).sum() for shift in shifts) + 1) / (count * len(shifts) + 2)
    return bool(special.bdtrc(_agree(first, second).sum() - 1, count, chance) < _FALSE_ALARM)
