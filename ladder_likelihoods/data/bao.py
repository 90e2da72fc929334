"""BAO measurements: the published sets by name, and files in Cobaya's format."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum, finite_number
from ladder_likelihoods.data.bao_overlap import Bins
from ladder_likelihoods.data.covariance import Covariance, invert
from ladder_likelihoods.data.dataset import Dataset, Measurements
from ladder_likelihoods.data.io.matrix_files import read_matrix
from ladder_likelihoods.data.io.table import Table, fold
from ladder_likelihoods.data.io.table_files import read_table
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import locate, shipped

# Cobaya's names for the observables, and the short name by which `observables` selects each.
KINDS = {
    "DM_over_rs": "DM",
    "DA_over_rs": "DM",
    "DH_over_rs": "DH",
    "Hz_rs": "DH",
    "DV_over_rs": "DV",
    "rs_over_DV": "DV",
    "F_AP": "F_AP",
    "theta_deg": "theta",
    "f_sigma8": "f_sigma8",
}
_FILE_OPTIONS = ("measurements_file", "cov_file", "invcov_file", "rs_fid")
_ROLES = ("z", "value", "error", "observable", "name")
_COBAYA_COLUMNS = (("z", "value", "observable"), ("z", "value", "error", "observable"))


@dataclass(frozen=True)
class BAOData(Dataset, Measurements):
    """One row for each measured number. Rows at one redshift of one survey share a name."""

    names: Labels
    z: Array
    observables: Labels
    values: Array
    covariance: Array
    rs_fid: Array  # the values are for r_d in units of this length, in Mpc
    surveys: Labels  # empty for a user's file
    label: str

    @property
    def checksum(self) -> str:
        observables = np.array([list(KINDS).index(name) for name in self.observables])
        return checksum(self.z, observables, self.values, self.covariance, self.rs_fid)

    @property
    def footprint(self) -> Bins:
        family = "thin shells" if (self.observables == "theta_deg").all() else ""
        return Bins(self.names, self.z, self.values, self.surveys, family)

    def __len__(self) -> int:
        return len(self.z)

    def columns(self) -> dict[str, Any]:
        errors = np.sqrt(self.covariance.diagonal())
        return {"name": self.names, "z": self.z, "value": self.values, "error": errors, "observable": self.observables}

    def take(self, keep: Mask) -> "BAOData":
        columns = {name: getattr(self, name)[keep] for name in _COLUMNS}
        return replace(self, covariance=self.covariance[np.ix_(keep, keep)], **columns)

    def of_kinds(self, wanted: Sequence[str]) -> Mask:
        """The rows that measure one of the `wanted` distances, such as 'DM' or 'DM_over_rs'."""
        kinds = np.array([KINDS[name] for name in self.observables])
        spellings = {fold(name): kind for full, kind in KINDS.items() for name in (full, kind)}
        for name in wanted:
            if spellings.get(fold(str(name))) not in kinds.tolist():
                raise unknown(f"observable for {self.label}", name, kinds.tolist())
        return np.isin(kinds, [spellings[fold(name)] for name in wanted])


_COLUMNS = ("names", "z", "observables", "values", "rs_fid", "surveys")


def combine(parts: Sequence[BAOData], label: str) -> BAOData:
    """Independent sets as one."""
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return BAOData(covariance=block_diag(*[part.covariance for part in parts]), label=label, **columns)


def read_bao(source: Any, columns: Any = None) -> BAOData:
    """One data set: a name, a measurements file, or a mapping with the options of Cobaya's `bao.generic`."""
    if isinstance(source, Mapping):
        for option in source:
            require_choice("option of a BAO file", option, _FILE_OPTIONS)
        return _read_file(locate(source.get("measurements_file"), {}, "measurements_file"), source, columns)
    known = shipped("data/tables/bao", ".toml")
    path = locate(source, known, "BAO data")
    return _read_published(path) if source in known else _read_file(path, {}, columns)


def _read_published(path: Path) -> BAOData:
    content = tomllib.loads(path.read_text(encoding="utf-8"))
    blocks = content["block"]
    names, z, observables, values = map(np.array, zip(*[row for b in blocks for row in b["rows"]], strict=True))
    covariance = block_diag(*[b.get("covariance") or np.diag(np.square(b["errors"])) for b in blocks])
    rs_fid, surveys = np.full(len(z), content.get("rs_fid", 1.0)), np.full(len(z), content["survey"])
    return BAOData(names, z, observables, values, covariance, rs_fid, surveys, path.stem)


def _read_file(path: Path, options: Mapping[str, Any], columns: Any) -> BAOData:
    table = read_table(path, ("z", "zeff", "redshift"), columns, _ROLES, _COBAYA_COLUMNS)
    z = table.numbers(table.require(("z", "zeff", "redshift"), "the redshift"), positive=True)
    values = table.numbers(table.require(("value", "mean", "measurement"), "the measurement"), positive=True)
    heading = table.require(("observable", "quantity", "type"), "the observable")
    spellings = {fold(name): name for name in KINDS}
    observables = np.array([spellings.get(fold(name).removeprefix("bao"), "") for name in table.text(heading)])
    table.refuse(heading, observables == "", f"is not one of {', '.join(KINDS)}")
    table.refuse_repeats(heading, z, values, observables)
    names = table.names(["name", "tracer"], [f"z{value:g}" for value in z])
    rs_fid = 1.0 if options.get("rs_fid") is None else finite_number(options["rs_fid"], "rs_fid")
    covariance = _file_covariance(path, table, options)
    relative = np.sqrt(covariance.diagonal()) / values
    if relative.max() > 0.5 or relative.max() < 1e-5:
        raise InputError(
            f"The errors of {path} reach {relative.max():.2g} times its values, which no BAO survey gives. Check "
            "the units of the matrix, and that a covariance is given as cov_file and an inverse as invcov_file."
        )
    return BAOData(names, z, observables, values, covariance, np.full(len(z), rs_fid), np.full(len(z), ""), path.name)


def _file_covariance(path: Path, table: Table, options: Mapping[str, Any]) -> Array:
    matrix_file, inverse_file = options.get("cov_file"), options.get("invcov_file")
    if matrix_file and inverse_file:
        raise InputError(f"{path} has both a cov_file and an invcov_file. Give one of them.")
    if inverse_file:
        return invert(read_matrix(inverse_file, len(table)), f"The inverse covariance {inverse_file}")
    # DESI's files come in pairs, NAME_mean.txt and NAME_cov.txt.
    partner = path.with_name("_cov".join(path.name.rsplit("_mean", 1)))
    if not matrix_file and partner != path and partner.is_file():
        matrix_file = partner
    if matrix_file:
        matrix = read_matrix(matrix_file, len(table))
        Covariance(matrix, f"The covariance {matrix_file}").cholesky()
        return matrix
    if error := table.find(("error", "err", "sigma", "e_value", "value_err")):
        return np.diag(table.numbers(error, positive=True) ** 2)
    raise InputError(
        f"{path} has no errors. Add a column of them before the observable, or give the covariance: "
        f"data: {{measurements_file: {path}, cov_file: FILE}}"
    )
