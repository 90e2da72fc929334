"""Any kind of data, by name or from a file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ladder_likelihoods.data.bao import KINDS, read_bao
from ladder_likelihoods.data.catalogues import RELEASES, read_catalogue
from ladder_likelihoods.data.chronometers import read_chronometers
from ladder_likelihoods.data.cmb import read_cmb
from ladder_likelihoods.data.grb import read_bursts
from ladder_likelihoods.data.quasars import read_quasars
from ladder_likelihoods.data.selection import in_redshift_range
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import PathLike, open_text, shipped

_OPTIONS = {
    "supernovae": ("covariance", "columns", "z_min", "z_max", "add_errors", "systematics"),
    "bao": ("covariance", "columns", "z_min", "z_max"),
    "chronometers": ("covariance", "columns", "z_min", "z_max"),
    "grb": ("columns", "fluence_unit"),
    "quasars": ("columns",),
    "cmb": (),
}
_SHIPPED = {"bao": ("bao", ".toml"), "chronometers": ("cc", ".csv"), "grb": ("grb", ".csv"), "cmb": ("cmb", ".toml")}


def data(
    source: PathLike,
    kind: str | None = None,
    *,
    covariance: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    z_min: float | None = None,
    z_max: float | None = None,
    add_errors: bool = False,
    systematics: PathLike | None = None,
    fluence_unit: float | None = None,
    packages_path: PathLike | None = None,
) -> Any:
    """Read a published set or your own table, exactly as the likelihoods and `ladder train` read it.

    Args:
        source: A name, such as 'desi_dr2', 'cc32', 'a118', 'planck2018_early' or 'pantheonplus'; or a path.
        kind: What a file holds: 'supernovae', 'bao', 'chronometers', 'grb' or 'quasars'. By default it is BAO if
            the file names BAO observables, and otherwise supernovae.
        covariance: A file with the table's total covariance, for supernovae, BAO or chronometers.
        columns: The table's headings, where they are not the usual ones, as in {'z': 'zCMB'}.
        z_min, z_max: Keep the supernovae, BAO or chronometers with z_min <= z <= z_max.
        add_errors: For supernovae: the covariance holds systematics only, so add the table's errors.
        systematics: For supernovae: a file with a column of 1 sigma shifts, in mag, for each systematic.
        fluence_unit: For bursts: the table's unit of fluence, in erg/cm^2.
        packages_path: Cobaya's packages folder, which holds the public supernova catalogues. The default is
            $COBAYA_PACKAGES_PATH.

    Returns:
        The data. `to_frame()` gives their rows as a pandas table. Where rows are correlated,
        `numpy.asarray(data.covariance)` is their covariance matrix.

    Raises:
        InputError: The name is unknown, the file cannot be read, or an option does not suit this kind of data.
    """
    kind = kind or _kind_of(source)
    require_choice("kind of data", kind, _OPTIONS)
    given = {
        "covariance": covariance,
        "columns": columns,
        "z_min": z_min,
        "z_max": z_max,
        "add_errors": add_errors or None,
        "systematics": systematics,
        "fluence_unit": fluence_unit,
    }
    for name in (name for name, value in given.items() if value is not None and name not in _OPTIONS[kind]):
        kinds = " and ".join(other for other, options in _OPTIONS.items() if name in options)
        raise InputError(f"--{name.replace('_', '-')} is for {kinds}, and {source} is read as {kind}. Leave it out.")
    if kind == "supernovae":
        options: dict[str, Any] = {name: given[name] for name in ("systematics", "columns", "z_min", "z_max")}
        return read_catalogue(source, covariance, add_errors=add_errors, packages_path=packages_path, **options)
    if kind == "grb":
        return read_bursts(source, 1.0 if fluence_unit is None else fluence_unit, columns)
    if kind == "quasars":
        return read_quasars(source, columns)
    if kind == "cmb":
        return read_cmb(source)
    rows = (
        read_bao({"measurements_file": source, "cov_file": covariance} if covariance else source, columns)
        if kind == "bao"
        else read_chronometers(source, covariance, columns)
    )
    return rows.take(in_redshift_range(rows.z, z_min, z_max))


def _kind_of(source: PathLike) -> str:
    names = dict.fromkeys(RELEASES, "supernovae")
    for kind, (folder, suffix) in _SHIPPED.items():
        names |= dict.fromkeys(shipped(f"data/tables/{folder}", suffix), kind)
    if source in names:
        return names[str(source)]
    if not Path(source).expanduser().is_file():
        raise unknown("data set", source, names, "; or give the path of an existing table")
    with open_text(source) as stream:
        return "bao" if re.search("|".join(KINDS), stream.read(100_000), re.IGNORECASE) else "supernovae"
