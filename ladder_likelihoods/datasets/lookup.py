"""Any kind of data, by name or from a file."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ladder_likelihoods.datasets.absolute_distances import read_distances
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.datasets.bao_observables import observable_named
from ladder_likelihoods.datasets.catalogues import RELEASES, read_catalogue
from ladder_likelihoods.datasets.chronometers import read_chronometers
from ladder_likelihoods.datasets.cmb import read_cmb
from ladder_likelihoods.datasets.dataset import Origin, summary
from ladder_likelihoods.datasets.grb import read_bursts, shipped_bursts
from ladder_likelihoods.datasets.host_tables import read_hosts, shipped_hosts
from ladder_likelihoods.datasets.hosts import Hosts
from ladder_likelihoods.datasets.io.table import MissingColumn
from ladder_likelihoods.datasets.io.table_files import binary_format
from ladder_likelihoods.datasets.io.text import text_pieces
from ladder_likelihoods.datasets.lenses import read_lenses, shipped_lenses
from ladder_likelihoods.datasets.packages import find_file
from ladder_likelihoods.datasets.quasars import read_quasars
from ladder_likelihoods.datasets.selection import in_redshift_range
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import PathLike, shipped

_OPTIONS = {
    "supernovae": ("covariance", "columns", "z_min", "z_max", "add_errors", "systematics"),
    "bao": ("covariance", "columns", "z_min", "z_max", "rs_fid"),
    "chronometers": ("covariance", "columns", "z_min", "z_max"),
    "grb": ("columns", "fluence_unit", "eiso"),
    "quasars": ("columns",),
    "hosts": ("columns",),
    "lenses": ("columns",),
    "distances": ("covariance", "columns", "z_min", "z_max"),
    "cmb": (),
}
_SHIPPED = {
    "bao": ("bao", ".toml"),
    "chronometers": ("cc", ".csv"),
    "distances": ("distances", ".csv"),
    "cmb": ("cmb", ".toml"),
}
_WHOLE: dict[str, Any] = {"grb": read_bursts, "quasars": read_quasars, "lenses": read_lenses}


def data(
    source: PathLike,
    kind: str | None = None,
    *,
    covariance: PathLike | None = None,
    columns: Mapping[str, str | int] | None = None,
    z_min: float | None = None,
    z_max: float | None = None,
    add_errors: bool = False,
    systematics: PathLike | None = None,
    fluence_unit: float | None = None,
    eiso: Mapping[str, float] | None = None,
    rs_fid: float | None = None,
    packages_path: PathLike | None = None,
) -> Any:
    """Read a published set or your own table, exactly as the likelihoods and `ladder train` read it.

    For a file, one line on standard error says which columns and cuts were taken.

    Args:
        source: A name, such as 'desi_dr2', 'cc32', 'a118_vetted', 'planck2018_early' or 'pantheonplus'; or a path,
            which may start inside Cobaya's packages folder.
        kind: What a file holds: 'supernovae', 'bao', 'chronometers', 'grb', 'quasars', 'hosts', 'lenses' or
            'distances' (masers or sirens). By default it is BAO if the file names BAO observables, and otherwise
            supernovae.
        covariance: A file with the table's total covariance, for supernovae, BAO, chronometers or distances.
        columns: The table's headings, where they are not the usual ones, as in {'z': 'zCMB'}; or positions
            from 1, as in {'z': 2, 'm': 3, 'm_err': 4}.
        z_min, z_max: Keep the supernovae, BAO, chronometers or distances with z_min <= z <= z_max. For supernovae,
            z_min is 0.01 by default.
        add_errors: For supernovae: the covariance holds systematics only, so add the table's errors.
        systematics: For supernovae: a file with a column of 1 sigma shifts, in mag, for each systematic.
        fluence_unit: For bursts: the table's unit of fluence, in erg/cm^2.
        eiso: For bursts listed by E_iso: its unit in erg, and the flat LCDM that it was computed in, as in
            {'unit': 1e52, 'H0': 70, 'omegam': 0.3}.
        rs_fid: For BAO: the fiducial sound horizon in Mpc, if the file is scaled by one.
        packages_path: Cobaya's packages folder, which holds the public supernova catalogues. The default is
            $COBAYA_PACKAGES_PATH.

    Returns:
        The data. `to_frame()` gives their rows as a pandas table. Where rows are correlated,
        `numpy.asarray(data.covariance)` is their covariance matrix.

    Raises:
        InputError: The name is unknown, the file cannot be read, or an option does not suit this kind of data;
            or a row is far from the others. Supernovae meet that last test when they are trained on.
    """
    options = {name: value for name, value in locals().items() if name != "source"}
    rows = read(source, **options)
    if hasattr(rows, "screen"):
        rows.screen()
    if line := describe(rows, options):
        print(line, file=sys.stderr)
    return rows


def read(source: PathLike, kind: str | None = None, packages_path: PathLike | None = None, **given: Any) -> Any:
    """As `data`, but it prints nothing and lets outliers through."""
    guessed, kind = kind is None, kind or _kind_of(source, packages_path)
    require_choice("kind of data", kind, _OPTIONS)
    given = {name: value for name, value in given.items() if value is not None and value is not False}
    for name in (name for name in given if name not in _OPTIONS[kind]):
        require_choice("option", name, [option for options in _OPTIONS.values() for option in options])
        kinds = " and ".join(other for other, options in _OPTIONS.items() if name in options)
        raise InputError(f"--{name.replace('_', '-')} is for {kinds}, and {source} is read as {kind}. Leave it out.")
    if kind == "supernovae":
        try:
            return read_catalogue(source, packages_path=packages_path, **given)
        except MissingColumn as error:
            hint = " It was taken for supernovae: for other data, give the kind, as in --kind bao or kind='bao'."
            raise InputError(f"{error}{hint * guessed}") from None
    if kind == "cmb":
        return read_cmb(source)
    file = find_file(source, packages_path, _names())
    if kind == "hosts":
        return read_hosts([file], **given)
    if kind in _WHOLE:
        return _WHOLE[kind](file, **given)
    covariance, columns = find_file(given.get("covariance"), packages_path), given.get("columns")
    files = {"cov_file": covariance, "rs_fid": given.get("rs_fid")}
    rows = (
        read_bao({"measurements_file": file, **files} if covariance or "rs_fid" in given else file, columns)
        if kind == "bao"
        else (read_chronometers if kind == "chronometers" else read_distances)(file, covariance, columns)
    )
    return rows.take(in_redshift_range(rows.z, given.get("z_min"), given.get("z_max")))


def describe(rows: Any, options: Mapping[str, Any]) -> str:
    """The line on the columns and cuts that were taken from a file. A shipped set has none."""
    if not getattr(rows, "origin", Origin()).source:
        return ""
    cuts = {name: options.get(name) for name in ("z_min", "z_max")}
    return rows.summary if isinstance(rows, Catalogue | Hosts) else summary(rows.label, rows.z, rows.origin, cuts)


def _names() -> dict[str, str]:
    """The kind of each set that has a name."""
    names = dict.fromkeys(RELEASES, "supernovae") | dict.fromkeys(shipped_bursts(), "grb")
    names |= dict.fromkeys(shipped_hosts(), "hosts") | dict.fromkeys(shipped_lenses(), "lenses")
    for kind, (folder, suffix) in _SHIPPED.items():
        names |= dict.fromkeys(shipped(f"datasets/tables/{folder}", suffix), kind)
    return names


def _kind_of(source: PathLike, packages_path: PathLike | None) -> str:
    if source in (names := _names()):
        return names[str(source)]
    file = find_file(source, packages_path)
    if not Path(file).is_file():
        raise unknown("data set", source, names, "; or give the path of an existing table")
    words = [] if binary_format(file) else re.split(r'[\s,;|"]+', next(text_pieces(file), "")[:20_000])
    return "bao" if any(observable_named(word) for word in words if not word.isdigit()) else "supernovae"
