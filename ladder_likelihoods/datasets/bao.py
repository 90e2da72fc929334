"""BAO measurements: the published sets by name, and files in the formats of Cobaya and MontePython."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum, finite_number
from ladder_likelihoods.datasets.bao_observables import KINDS, log_observables, observable_named
from ladder_likelihoods.datasets.bao_overlap import SAME_BIN, BAOBins
from ladder_likelihoods.datasets.columns import Columns, TableQuantity, redshift
from ladder_likelihoods.datasets.covariance import Covariance, invert, require_few_points
from ladder_likelihoods.datasets.dataset import Dataset, Measurements, Origin
from ladder_likelihoods.datasets.expansion import ROUGHNESS
from ladder_likelihoods.datasets.io.matrix_files import read_matrix
from ladder_likelihoods.datasets.io.table import MissingColumn, Table, fold
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.io.text import is_number
from ladder_likelihoods.datasets.outliers import find_outliers, linear_pulls, refuse_outliers
from ladder_likelihoods.datasets.packages import find_file
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import PathLike, as_input, locate, shipped

_FILE_OPTIONS = ("measurements_file", "cov_file", "invcov_file", "rs_fid")
_ROLES = ("z", "value", "error", "observable", "name")
_REDSHIFT = redshift("zeff")
_VALUE = TableQuantity("the measurement", ("value", "mean", "measurement"), "degrees|deg", "error")
# Cobaya's two formats, and then MontePython's.
_LAYOUTS = (
    ("z", "value", "observable"),
    ("z", "value", "error", "observable"),
    ("z", "observable", "value"),
    ("name", "z", "value", "error", "observable"),
)
_GRIDS = (
    "If this is a grid of likelihoods, give instead each distance's mean and error, in rows such as "
    "'2.33 37.5 1.1 DM_over_rs'; the shipped sdss_dr16 holds SDSS's grids in that form."
)
_TINY_ERROR = 0.005  # as a share of the value
_SLIP = 6  # sigma. Surveys differ by up to 3 or 4, and that is for a fit to show.


@dataclass(frozen=True)
class BAOData(Dataset, Measurements):
    """One row for each measured number. Rows at one redshift of one survey share a name."""

    names: Labels
    z: Array
    observables: Labels
    values: Array
    covariance: Array
    rs_fid: Array  # the values are for r_d in units of this length, in Mpc
    surveys: Labels  # empty for rows that are in no shipped set
    label: str
    origin: Origin = field(default_factory=Origin)

    @property
    def checksum(self) -> str:
        observables = np.array([list(KINDS).index(name) for name in self.observables])
        return checksum(self.z, observables, self.values, self.covariance, self.rs_fid)

    @property
    def footprint(self) -> BAOBins:
        family = "thin shells" if (self.observables == "theta_deg").all() else ""
        return BAOBins(self.names, self.z, self.values, self.surveys, family)

    def __len__(self) -> int:
        return len(self.z)

    def columns(self) -> dict[str, Any]:
        errors = np.sqrt(self.covariance.diagonal())
        return {"name": self.names, "z": self.z, "value": self.values, "error": errors, "observable": self.observables}

    def take(self, keep: Mask) -> "BAOData":
        columns = {name: getattr(self, name)[keep] for name in _COLUMNS}
        return replace(self, covariance=self.covariance[np.ix_(keep, keep)], origin=self.origin.take(keep), **columns)

    def screen(self) -> None:
        """Refuse a row that alone is far from a smooth history. Several are a bad fit, for a run to report."""
        data = self.take(self.observables != "f_sigma8")
        if not (self.origin.source and len(data)):
            return
        central, changes = log_observables(data.z, data.observables, data.rs_fid)
        residuals = np.log(data.values) - central
        covariance = Covariance(data.covariance / np.outer(data.values, data.values) + ROUGHNESS**2 * np.eye(len(data)))
        found = find_outliers(
            lambda rows: linear_pulls(residuals[rows], changes[rows], covariance.take(rows)), np.arange(len(data)), 0
        )
        if len(found.rows) == 1 and abs(found.pulls[0]) > _SLIP:
            refuse_outliers(found, data.origin, data.names, data.z, "a smooth expansion history")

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
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    require_few_points(len(columns["z"]), label)
    return BAOData(covariance=block_diag(*[part.covariance for part in parts]), label=label, **columns)


def read_bao(source: Any, columns: Any = None, packages_path: PathLike | None = None) -> BAOData:
    """One data set: a name, a measurements file, or a mapping with the options of Cobaya's `bao.generic`."""
    known = shipped("datasets/tables/bao", ".toml")
    if not isinstance(source, Mapping):
        if isinstance(source, str) and source in known:
            return _read_published(as_input(known[source]))
        source = {"measurements_file": source}
    for option in source:
        require_choice("option of a BAO file", option, _FILE_OPTIONS)
    options = {option: find_file(value, packages_path) for option, value in source.items()}
    if options.get("measurements_file") in list(known):
        raise InputError(f"'{options['measurements_file']}' has its own covariance and scale. Give its name alone.")
    return _read_file(locate(options.get("measurements_file"), known, "BAO data"), options, columns)


def surveys_of(z: Array, values: Array, errors: Array) -> Labels:
    """The survey of each row that is a published measurement, however it was rounded; and otherwise ''."""
    published = combine([_read_published(path) for path in shipped("datasets/tables/bao", ".toml").values()], "")
    same = np.abs(z[:, None] - published.z) < SAME_BIN
    same &= np.isclose(values[:, None], published.values, rtol=1e-3, atol=0)
    same &= np.isclose(errors[:, None], np.sqrt(published.covariance.diagonal()), rtol=0.1, atol=0)
    return np.where(same.any(axis=1), published.surveys[same.argmax(axis=1)], "")


def _read_published(path: Path) -> BAOData:
    content = tomllib.loads(path.read_text(encoding="utf-8"))
    blocks = content["block"]
    names, z, observables, values = map(np.array, zip(*[row for b in blocks for row in b["rows"]], strict=True))
    covariance = block_diag(*[b.get("covariance") or np.diag(np.square(b["errors"])) for b in blocks])
    rs_fid, surveys = np.full(len(z), content.get("rs_fid", 1.0)), np.full(len(z), content["survey"])
    return BAOData(names, z, observables, values, covariance, rs_fid, surveys, path.stem)


def _read_file(path: Path, options: Mapping[str, Any], columns: Any) -> BAOData:
    try:
        table = read_table(path, _REDSHIFT.spellings, columns, _ROLES, _LAYOUTS)
    except MissingColumn as error:
        raise InputError(f"{error} {_GRIDS}") from None
    read = Columns(table)
    heading = table.require(("observable", "quantity", "type", "label"), "the observable")
    spelt = table.text(heading)
    observables = np.array([observable_named(name) for name in spelt])
    if not any(observables) and all(map(is_number, spelt)):
        raise InputError(f"{path} names no observable. End each row with one of {', '.join(KINDS)}. {_GRIDS}")
    require_few_points(len(table), str(path))
    table.refuse(heading, observables == "", f"is not one of {', '.join(KINDS)}")
    z, value = read.redshifts(_REDSHIFT, 10), read.find(_VALUE)
    values = read.values(_VALUE, value)
    read.taken["observable"] = repr(heading)
    read.refuse_repeats(heading, z, values, observables)
    rs_fid = 1.0 if options.get("rs_fid") is None else finite_number(options["rs_fid"], "rs_fid")
    _require_plausible(table, value, z, values, observables, rs_fid)
    covariance = _file_covariance(path, read, values, options)
    errors = np.sqrt(covariance.diagonal())
    relative = np.where(observables == "f_sigma8", 0.1, errors / values)
    if relative.max() > 0.5 or relative.max() < 1e-5:
        raise InputError(
            f"The errors of {path} reach {relative.max():.2g} times its values (line "
            f"{table.lines[relative.argmax()]}), which no BAO survey gives. Check their units, and that a "
            "covariance is given as cov_file and an inverse as invcov_file."
        )
    names, surveys = read.names(["name", "tracer"], [f"z{value:g}" for value in z]), surveys_of(z, values, errors)
    return BAOData(names, z, observables, values, covariance, np.full(len(z), rs_fid), surveys, path.name, read.origin)


def _require_plausible(table: Table, heading: str, z: Array, values: Array, observables: Labels, rs_fid: float) -> None:
    """Catch other units: every BAO measurement is within a factor of 3 of the central history."""
    if rs_fid <= 0:
        raise InputError(f"rs_fid must be positive, not {rs_fid:g}.")
    distances = observables != "f_sigma8"
    ratio = np.ones(len(z))
    ratio[distances] = values[distances] / np.exp(log_observables(z[distances], observables[distances], rs_fid)[0])
    off = np.abs(np.log(ratio)) > np.log(3)
    row = int(np.argmax(off))
    if off.mean() > 0.5:
        raise InputError(
            f"{table.source}: {observables[row]} = {values[row]:g} at z = {z[row]:g} should be near "
            f"{values[row] / ratio[row]:.3g}. Check its units. If the file is scaled by a fiducial sound horizon, give "
            f"that in Mpc: --rs-fid 147.78, rs_fid=147.78 in Python, or in a likelihood data: {{measurements_file: "
            f"{table.source}, rs_fid: 147.78}}"
        )
    table.refuse(
        heading, off, f"should be near {values[row] / ratio[row]:.3g}, for {observables[row]} at z = {z[row]:g}"
    )


def _file_covariance(path: Path, read: Columns, values: Array, options: Mapping[str, Any]) -> Array:
    matrix_file, inverse_file = options.get("cov_file"), options.get("invcov_file")
    if matrix_file and inverse_file:
        raise InputError(f"{path} has both a cov_file and an invcov_file. Give one of them.")
    if inverse_file:
        read.taken["error"] = f"the inverse matrix {inverse_file}"
        return invert(read_matrix(inverse_file, len(values)), f"The inverse covariance {inverse_file}")
    # DESI's files come in pairs, NAME_mean.txt and NAME_cov.txt.
    partner = path.with_name("_cov".join(path.name.rsplit("_mean", 1)))
    if not matrix_file and partner != path and partner.is_file():
        matrix_file = partner
    if matrix_file:
        read.taken["error"] = f"the matrix {matrix_file}"
        matrix = read_matrix(matrix_file, len(values))
        Covariance(matrix, f"The covariance {matrix_file}").cholesky()
        return matrix
    if headings := read.error_headings(_VALUE, read.find(_VALUE), required=False):
        errors = read.errors(_VALUE, headings, values)
        read.refuse_tiny_errors(headings[0], errors / values, _TINY_ERROR)
        return np.diag(errors**2)
    raise InputError(
        f"{path} has no errors. Add a column of them before the observable, or give the covariance: --covariance "
        f"FILE, covariance= in Python, or in a likelihood data: {{measurements_file: {path}, cov_file: FILE}}"
    )
