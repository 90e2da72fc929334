"""A mock survey as a user describes it: the defaults of each kind, its limits, and the catalogue that results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array, finite_array, finite_number, whole_number
from ladder_likelihoods.data.selection import in_redshift_range
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.mocks.redshifts import SHAPES, draw_redshifts, read_distribution, read_redshifts
from ladder_likelihoods.mocks.universe import Universe, mock_bao, mock_sirens, mock_supernovae

_OBSERVABLES = {"DM": "DM_over_rs", "DH": "DH_over_rs", "DV": "DV_over_rs", "theta": "theta_deg"}
_ADVICE = "Set --{option} {limit}, or add --extrapolate."


class _Kind(NamedTuple):
    size: int
    most: int
    distribution: str
    error: float  # as a share of the distance; 0 stands for the curve's scatter


_KINDS = {
    "supernovae": _Kind(1000, 2_000_000, "catalogue", 0.0),
    "bao": _Kind(8, 500, "even", 0.01),
    "sirens": _Kind(100, 2_000_000, "volume", 0.05),
}


@dataclass(frozen=True)
class Survey:
    """The options of `ll.mock`. None takes the kind's default."""

    kind: str
    size: int | None
    z_min: float | None
    z_max: float | None
    distribution: Any
    redshifts: Any  # numbers, or the path of one table
    error: float | None
    observables: Sequence[str]
    rdrag: float
    draw_curve: bool
    extrapolate: bool

    def __post_init__(self) -> None:
        require_choice("kind of mock", self.kind, _KINDS)
        for name in self.observables:
            require_choice("observable", name, _OBSERVABLES)
        if self.size is not None:
            whole_number(self.size, "size", 1)
        for name in ("z_min", "z_max", "error", "rdrag"):
            if (value := getattr(self, name)) is not None and finite_number(value, name) <= 0:
                raise InputError(f"{name} must be positive, not {value}.")
        if self.distribution is not None and self.redshifts is not None:
            raise InputError("Give a distribution or the redshifts, and not both.")

    def observe(self, universe: Universe, rng: np.random.Generator) -> pd.DataFrame:
        z, listed_errors = (self._drawn(universe, rng), None) if self.redshifts is None else self._listed()
        self._require_range(universe, z)
        errors = self._errors(universe, z) if self.error or listed_errors is None else listed_errors
        universe = universe.redrawn(rng) if self.draw_curve else universe
        if self.kind != "bao":
            return (mock_sirens if self.kind == "sirens" else mock_supernovae)(universe, z, errors, rng)
        if errors.max() > 0.2:
            raise InputError(f"BAO errors are shares of the value, such as 0.01, up to 0.2; not {errors.max():g}.")
        each, names = len(self.observables), np.tile([_OBSERVABLES[name] for name in self.observables], len(z))
        return mock_bao(universe, z.repeat(each), names, errors.repeat(each), self.rdrag, rng)

    def _errors(self, universe: Universe, z: Array) -> Array:
        if error := self.error or _KINDS[self.kind].error:
            return np.full(len(z), error)
        if universe.curve.label == "union3":
            raise InputError("The rows of union3 are bins, so its curve has no scatter of a supernova. Give --error.")
        return universe.scatter(z)

    def _listed(self) -> tuple[Array, Array | None]:
        redshifts = np.ravel(self.redshifts)
        if not redshifts.size:
            raise InputError("The list of redshifts is empty.")
        in_file = Path(str(redshifts[0])).expanduser().is_file()
        z, errors = read_redshifts(redshifts[0]) if in_file else (finite_array(redshifts, "--redshifts"), None)
        if z.min() <= 0:
            raise InputError(f"Redshifts must be positive, not {z.min():g}.")
        keep = in_redshift_range(z, self.z_min, self.z_max)
        self._require_size(int(keep.sum()))
        return z[keep], None if errors is None else errors[keep]

    def _drawn(self, universe: Universe, rng: np.random.Generator) -> Array:
        size, shape = self.size or _KINDS[self.kind].size, self.distribution or _KINDS[self.kind].distribution
        self._require_size(size)
        if shape not in SHAPES and not Path(shape).expanduser().is_file():
            raise unknown("distribution", shape, SHAPES, "; or give the path of a table with z and n")
        span = universe.curve.trained_z if shape in SHAPES else read_distribution(shape)[0]
        low = self.z_min or max(span.min(), span.max() / 8 if self.kind == "bao" else 1e-3)
        high = self.z_max or span.max()
        if not low < high:
            raise InputError(f"The range from z = {low:g} to {high:g} is empty. Correct --z-min or --z-max.")
        self._require_range(universe, np.array([low, high]))
        # The catalogue's own distribution would leave the rest of the range empty.
        outgrown = shape == "catalogue" and not self.distribution and high > span.max()
        return draw_redshifts(universe, "uniform" if outgrown else shape, size, low, high, rng)

    def _require_size(self, size: int) -> None:
        if size > _KINDS[self.kind].most:
            raise InputError(f"{size} redshifts are past the limit of {_KINDS[self.kind].most} for {self.kind}.")

    def _require_range(self, universe: Universe, z: Array) -> None:
        if not self.extrapolate:
            universe.curve.checked(z, advice=_ADVICE)
