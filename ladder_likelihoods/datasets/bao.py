"""BAO measurements: the published sets by name, and files in the formats of Cobaya and MontePython."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum, finite_number
from ladder_likelihoods.datasets.bao_observables import KINDS, log_observables, observable_named
from ladder_likelihoods.datasets.columns import Columns, TableQuantity, redshift
from ladder_likelihoods.datasets.covariance import Covariance, invert, require_few_points
from ladder_likelihoods.datasets.dataset import DataKind, Dataset
from ladder_likelihoods.datasets.expansion import ROUGHNESS
from ladder_likelihoods.datasets.footprint import Footprint
from ladder_likelihoods.datasets.io.matrix_files import read_matrix
from ladder_likelihoods.datasets.io.table import MissingColumn, Table, fold
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.io.text import is_number
from ladder_likelihoods.datasets.outliers import NO_OUTLIERS, Outliers, Trend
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
# Redshift bins of one survey whose centres are closer than this share galaxies.
_BIN_REACH = 0.14
_SAME_BIN = 0.006  # papers round a bin's redshift to two decimals


@dataclass(frozen=True)
class BAOBins(Footprint):
    """The redshift bins of a BAO set. Sets of one `family` have bins that were made to be used together."""

    names: Labels
    z: Array
    values: Array
    surveys: Labels
    family: str = ""

    def overlap(self, other: Footprint) -> str | None:
        """Two sets overlap if they hold the same measurement, or the same galaxies of one survey.

        A row of an unknown survey is taken for another analysis of any bin at its redshift.
        """
        if not isinstance(other, BAOBins):
            return None
        separation = np.abs(self.z[:, None] - other.z)
        shared = np.isclose(self.values[:, None], other.values, rtol=1e-3, atol=0) & (separation < _SAME_BIN)
        shared |= ((self.surveys == "")[:, None] | (other.surveys == "")) & (separation < _SAME_BIN)
        if not self.family or self.family != other.family:
            shared |= (self.surveys[:, None] == other.surveys) & (other.surveys != "") & (separation < _BIN_REACH)
        if not shared.any():
            return None
        i, j = np.argwhere(shared)[0]
        return (
            f"overlap at z = {self.z[i]:g} ({self.names[i]} and {other.names[j]}), so the same BAO data would "
            "count twice"
        )


@dataclass(frozen=True)
class BAOData(Dataset):
    """One row for each measured number. Rows at one redshift of one survey share a name."""

    names: Labels
    z: Array
    observables: Labels  # Cobaya's names, which are the keys of KINDS
    values: Array
    covariance: Array
    rs_fid: Array  # the values are for r_d in units of this length, in Mpc
    surveys: Labels  # empty for rows that are in no shipped set

    @property
    def checksum(self) -> str:
        observables = np.array([list(KINDS).index(name) for name in self.observables])
        return checksum(self.z, observables, self.values, self.covariance, self.rs_fid)

    @property
    def footprint(self) -> BAOBins:
        family = "thin shells" if (self.observables == "theta_deg").all() else ""
        return BAOBins(self.names, self.z, self.values, self.surveys, family)

    def columns(self) -> dict[str, Any]:
        errors = np.sqrt(self.covariance.diagonal())
        return {"name": self.names, "z": self.z, "value": self.values, "error": errors, "observable": self.observables}

    def trend(self) -> Trend:
        """The logarithm of each value against a smooth expansion history. All the rows must be distances."""
        central, changes = log_observables(self.z, self.observables, self.rs_fid)
        covariance = self.covariance / np.outer(self.values, self.values) + ROUGHNESS**2 * np.eye(len(self))
        return Trend(np.log(self.values) - central, changes, Covariance(covariance))

    def outliers(self) -> Outliers:
        """A row of a user's file that alone is far from the trend. Several are a bad fit, for a run to report."""
        distances = np.flatnonzero(self.is_distance)
        if not (self.origin.source and distances.size):
            return NO_OUTLIERS
        found = self.take(distances).trend().outliers()
        if len(found.rows) == 1 and abs(found.pulls[0]) > _SLIP:
            return Outliers(distances[found.rows], found.pulls)
        return NO_OUTLIERS

    @property
    def is_distance(self) -> Mask:
        """Marks the rows that measure a distance or a ratio of two, and not the growth of structure."""
        return self.observables != "f_sigma8"

    def of_kinds(self, wanted: Sequence[str]) -> Mask:
        """The rows that measure one of the `wanted` distances, such as 'DM' or 'DM_over_rs'."""
        kinds = np.array([KINDS[name] for name in self.observables])
        spellings = {fold(name): kind for full, kind in KINDS.items() for name in (full, kind)}
        for name in wanted:
            if spellings.get(fold(str(name))) not in kinds.tolist():
                raise unknown(f"observable for {self.label}", name, kinds.tolist())
        return np.isin(kinds, [spellings[fold(name)] for name in wanted])


def combine(parts: Sequence[BAOData]) -> BAOData:
    """Independent sets as one, with their rows in order and their labels joined."""
    label = " + ".join(part.label for part in parts)
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("names", "z", "observables", "values", "rs_fid", "surveys")
    }
    require_few_points(len(columns["z"]), label)
    return BAOData(covariance=block_diag(*[part.covariance for part in parts]), label=label, **columns)


def shipped_bao() -> dict[str, Path]:
    """The file of each set that has a name."""
    return shipped("datasets/tables/bao", ".toml")


def read_bao(source: Any, columns: Any = None, packages_path: PathLike | None = None) -> BAOData:
    """Read one set: a name, a measurements file, or a mapping with the options of Cobaya's `bao.generic`."""
    known = shipped_bao()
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
    published = combine([_read_published(path) for path in shipped_bao().values()])
    same = np.abs(z[:, None] - published.z) < _SAME_BIN
    same &= np.isclose(values[:, None], published.values, rtol=1e-3, atol=0)
    same &= np.isclose(errors[:, None], np.sqrt(published.covariance.diagonal()), rtol=0.1, atol=0)
    return np.where(same.any(axis=1), published.surveys[same.argmax(axis=1)], "")


def _read_published(path: Path) -> BAOData:
    content = tomllib.loads(path.read_text(encoding="utf-8"))
    blocks = content["block"]
    names, z, observables, values = map(np.array, zip(*[row for b in blocks for row in b["rows"]], strict=True))
    covariance = block_diag(*[b.get("covariance") or np.diag(np.square(b["errors"])) for b in blocks])
    rs_fid, surveys = np.full(len(z), content.get("rs_fid", 1.0)), np.full(len(z), content["survey"])
    return BAOData(names, z, observables, values, covariance, rs_fid, surveys, label=path.stem)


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
    scales = np.full(len(z), rs_fid)
    return BAOData(names, z, observables, values, covariance, scales, surveys, label=path.name, origin=read.origin)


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
    """From the first that there is: a matrix or inverse in the options, a matrix beside the file, or its errors."""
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


def _read_with_options(
    source: Any, packages_path: PathLike | None, covariance: Any = None, columns: Any = None, rs_fid: Any = None
) -> BAOData:
    """`read_bao`, with the options under the names that `ll.data` gives them."""
    if covariance or rs_fid is not None:
        source = {"measurements_file": source, "cov_file": covariance, "rs_fid": rs_fid}
    return read_bao(source, columns, packages_path)


def _names_an_observable(words: Sequence[str]) -> bool:
    """MontePython's numbered types do not count, since any table holds such numbers."""
    return any(observable_named(word) for word in words if not word.isdigit())


KIND = DataKind(
    "bao",
    _read_with_options,
    options=("covariance", "columns", "rs_fid"),
    cuts=("z_min", "z_max"),
    shipped=shipped_bao,
    recognises=_names_an_observable,
)
