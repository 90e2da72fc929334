"""A mock survey as a user describes it: the defaults of each kind, its limits, and the catalogue that results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array, finite_array, finite_number, whole_number
from ladder_likelihoods.datasets.rows import in_redshift_range
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.mocks.redshifts import SHAPES, draw_redshifts, read_distribution, read_redshifts
from ladder_likelihoods.mocks.systematics import systematic_shifts
from ladder_likelihoods.mocks.universe import Noise, Universe, mock_bao, mock_sirens, mock_supernovae
from ladder_likelihoods.probes.shared_errors import CORRELATION

_OBSERVABLES = {"DM": "DM_over_rs", "DH": "DH_over_rs", "DV": "DV_over_rs", "theta": "theta_deg"}
_TIGHTEST = 0.99  # correlation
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
    error: Any  # a number, or for BAO one for each observable
    observables: Sequence[str]
    correlation: float | None
    systematics: Any  # a number, or the path of a table
    noiseless: bool
    draw_curve: bool
    extrapolate: bool

    def __post_init__(self) -> None:
        require_choice("kind of mock", self.kind, _KINDS)
        for name in self.observables:
            require_choice("observable", name, _OBSERVABLES)
        if not 0 < len(self.observables) == len(set(self.observables)):
            raise InputError(f"Give each observable once, as in DM DH; not {list(self.observables)}.")
        if self.size is not None:
            whole_number(self.size, "size", 1)
        numbers = [("z_min", self.z_min), ("z_max", self.z_max), *(("error", each) for each in self._given_errors)]
        for name, value in numbers:
            if value is not None and finite_number(value, name) <= 0:
                raise InputError(f"{name} must be positive, not {value}.")
        if len(self._given_errors) not in (1, len(self.observables) if self.kind == "bao" else 1):
            raise InputError(f"Give one error, or for BAO one for each observable; not {len(self._given_errors)}.")
        if self.distribution is not None and self.redshifts is not None:
            raise InputError("Give a distribution or the redshifts, and not both.")
        for name, kind in (("correlation", "bao"), ("systematics", "supernovae")):
            if getattr(self, name) and self.kind != kind:
                raise InputError(f"--{name} is for {kind}, and this is a mock of {self.kind}. Leave it out.")

    def observe(self, universe: Universe, rdrag: float, rng: np.random.Generator) -> pd.DataFrame:
        """With one seed, a noiseless mock has the redshifts of the noisy one."""
        listed = {"z": self._drawn(universe, rng)} if self.redshifts is None else self._listed()
        z, noise = listed["z"], None if self.noiseless else rng
        self._require_range(universe, z)
        truth = universe.redrawn(rng) if self.draw_curve else universe
        if self.kind == "bao":
            return self._bao(truth, listed, rdrag, noise)
        errors = self._errors(universe, z, self._given_errors[0], listed.get("error"))
        if self.kind == "sirens":
            return mock_sirens(truth, z, errors, noise)
        shifts = systematic_shifts(self.systematics, z) if self.systematics else None
        return mock_supernovae(truth, z, errors, noise, shifts)

    @property
    def _given_errors(self) -> list[Any]:
        return np.ravel(self.error).tolist()

    def _bao(self, universe: Universe, listed: dict[str, Array], rdrag: float, noise: Noise) -> pd.DataFrame:
        z, each = listed["z"], len(self.observables)
        if len(np.unique(z)) < len(z):
            raise InputError("A redshift of the BAO is listed twice. Give each once, and its distances as observables.")
        given = self._given_errors * each
        errors = np.transpose(
            [
                self._errors(universe, z, given[index], listed.get(name, listed.get("error")))
                for index, name in enumerate(self.observables)
            ]
        )
        if errors.max() > 0.2:
            raise InputError(f"BAO errors are shares of the value, such as 0.01, up to 0.2; not {errors.max():g}.")
        correlation = listed.get(CORRELATION, np.zeros(len(z)))
        if self.correlation is not None:
            correlation = np.full(len(z), finite_number(self.correlation, "--correlation"))
        if np.abs(correlation).max() > _TIGHTEST:
            raise InputError(f"A correlation must lie from -{_TIGHTEST} to {_TIGHTEST}. DESI's are near -0.4.")
        if correlation.any() and not {"DM", "DH"} <= set(self.observables):
            raise InputError("The correlation is that of DM with DH. Put both among the observables, or leave it out.")
        names = np.tile([_OBSERVABLES[name] for name in self.observables], len(z))
        return mock_bao(universe, z.repeat(each), names, errors.ravel(), correlation.repeat(each), rdrag, noise)

    def _errors(self, universe: Universe, z: Array, given: float | None, listed: Array | None) -> Array:
        if given is None and listed is not None:
            return listed
        if error := given or _KINDS[self.kind].error:
            return np.full(len(z), error)
        if (label := universe.curve.label) in ("union3", "union31"):
            raise InputError(f"The rows of {label} are bins, so its curve has no scatter of a supernova. Give --error.")
        return universe.scatter(z)

    def _listed(self) -> dict[str, Array]:
        redshifts = np.ravel(self.redshifts)
        if not redshifts.size:
            raise InputError("The list of redshifts is empty.")
        if Path(str(redshifts[0])).expanduser().is_file():
            listed = read_redshifts(redshifts[0], self.observables)
        else:
            listed = {"z": finite_array(redshifts, "--redshifts")}
        if listed["z"].min() <= 0:
            raise InputError(f"Redshifts must be positive, not {listed['z'].min():g}.")
        keep = in_redshift_range(listed["z"], self.z_min, self.z_max)
        self._require_size(int(keep.sum()))
        return {name: column[keep] for name, column in listed.items()}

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
        if not self.extrapolate and universe.outside(z).any():
            universe.curve.checked(z, advice=_ADVICE)
