"""Gaussian summaries of the CMB: the published ones by name, or a user's table."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.datasets.columns import Columns, TableQuantity
from ladder_likelihoods.datasets.covariance import Covariance, invert
from ladder_likelihoods.datasets.dataset import DataKind, Dataset
from ladder_likelihoods.datasets.footprint import Footprint
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.table_errors import table_covariance
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import as_input, locate, shipped

_VALUE = TableQuantity("the mean", ("value", "mean"), "", "error")
# The quantities that a table may have. theta_star is in radians.
_USUAL = {"theta_star": 0.01041, "omega_b": 0.0223, "omega_c": 0.12, "omega_bc": 0.142, "R": 1.75, "l_A": 301.47}
_FARTHEST = 0.3  # from those, as a share of them
_DEPENDENT = ("theta_star", "l_A"), ("omega_b", "omega_c", "omega_bc")
_EXACT_ACOUSTIC_SCALE = 301.62  # halfway from Chen et al.'s l_A to Planck's pi / theta*


@dataclass(frozen=True)
class PlanckSpectra(Footprint):
    """Planck's spectra at high multipoles. Likelihoods of their parts, such as TT and EE, may be used together."""

    summarised: bool
    advice = "Remove one of the two."
    inferred = False

    def overlap(self, other: Footprint) -> str | None:
        return "would count Planck's spectra twice" if self.summarised and isinstance(other, PlanckSpectra) else None


@dataclass(frozen=True)
class CMBSummary(Dataset):
    """The means and covariance of a few quantities that the CMB fixes. Each row is named for its quantity."""

    names: Labels
    mean: Array
    covariance: Array

    has_redshifts = False

    @property
    def footprint(self) -> PlanckSpectra:
        return PlanckSpectra(summarised=True)

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, "value": self.mean, "error": np.sqrt(self.covariance.diagonal())}


def shipped_summaries() -> dict[str, Path]:
    """The file of each summary that has a name."""
    return shipped("datasets/tables/cmb", ".toml")


def read_cmb(source: Any, covariance: Any = None) -> CMBSummary:
    """Read a shipped summary, or a table with the columns name, value and error.

    `covariance` is a file with the table's matrix, in place of its errors.
    """
    known = shipped_summaries()
    if not (isinstance(source, str) and source in known):
        return _read_table(locate(source, known, "CMB data"), covariance)
    if covariance is not None:
        raise InputError(f"'{source}' has its own covariance. Leave out `covariance`.")
    content = tomllib.loads(known[source].read_text(encoding="utf-8"))
    matrix = content.get("covariance") or invert(np.array(content["inverse_covariance"]), source)
    return CMBSummary(content["quantities"], np.array(content["mean"]), np.array(matrix), label=source)


def _read_table(path: Path, covariance: Any) -> CMBSummary:
    table = read_table(path, _VALUE.spellings)
    read, heading = Columns(table), table.require(("name", "quantity"), "the quantity")
    names, values = table.text(heading), read.values(_VALUE, value := read.find(_VALUE))
    table.refuse(heading, ~np.isin(names, list(_USUAL)), f"is not one of {', '.join(_USUAL)}")
    read.refuse_repeats(heading, names)
    usual = np.array([_USUAL[name] for name in names])
    for name, expected, is_far in zip(names, usual, np.abs(values / usual - 1) > _FARTHEST, strict=True):
        table.refuse(value, (names == name) & is_far, f"should be near {expected:g}, for {name}")
    for group in _DEPENDENT:
        if set(group) <= set(names):
            raise InputError(f"{path} has {' and '.join(group)}, of which one follows from the rest. Remove one.")
    if (values[names == "l_A"] > _EXACT_ACOUSTIC_SCALE).any():
        raise InputError(
            f"The l_A of {path} seems to be at the true z*, and not at Hu and Sugiyama's, where it is near "
            f"{_USUAL['l_A']:g}. Give theta_star = pi / l_A in its place."
        )
    matrix = table_covariance(read, _VALUE, value, covariance and as_input(covariance), 0.0, values).matrix
    Covariance(matrix, f"The covariance of {path.name}").cholesky()
    shares = np.sqrt(matrix.diagonal()) / values
    table.refuse(
        value, (shares < 1e-5) | (shares > 0.5), "has an error that no CMB gives: check its unit and any matrix"
    )
    if covariance is None and {"R", "l_A"} <= set(names):
        raise InputError(f"R and l_A are strongly correlated, so {path} needs its matrix. Give it as `covariance`.")
    return CMBSummary(names, values, matrix, label=path.stem, origin=read.origin)


def _read_with_options(source: Any, packages_path: Any, covariance: Any = None) -> CMBSummary:
    return read_cmb(source, covariance)


KIND = DataKind("cmb", _read_with_options, options=("covariance",), shipped=shipped_summaries)
