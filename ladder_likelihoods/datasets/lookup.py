"""The registry of the kinds of data, and `ll.data`, which reads any of them by name or from a file."""

import re
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ladder_likelihoods.datasets.dataset import DataKind, Dataset
from ladder_likelihoods.datasets.io.table import MissingColumn
from ladder_likelihoods.datasets.io.table_files import binary_format
from ladder_likelihoods.datasets.io.text import text_pieces
from ladder_likelihoods.datasets.packages import find_file
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import PathLike

# The modules of this folder that declare a KIND.
_MODULES = (
    "catalogues",
    "bao",
    "chronometers",
    "grb",
    "quasars",
    "hosts",
    "lenses",
    "absolute_distances",
    "cmb",
)
_KINDS: dict[str, DataKind] = {}
_DEFAULT_KIND = "supernovae"
_START_OF_FILE = 20_000  # characters, from which a file's kind is recognised


def register(kind: DataKind) -> None:
    """Let `ll.data` read this kind of data. It replaces any kind of the same name."""
    _KINDS[kind.name] = kind


for _module in _MODULES:
    register(import_module(f"ladder_likelihoods.datasets.{_module}").KIND)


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
    **others: Any,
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
        **others: The options of a kind of data that you have registered.

    Returns:
        The data. `to_frame()` gives their rows as a pandas table. Where rows are correlated,
        `numpy.asarray(data.covariance)` is their covariance matrix.

    Raises:
        InputError: The name is unknown, the file cannot be read, or an option does not suit this kind of data;
            or a row is far from the others. Supernovae meet that last test when they are trained on.
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "others")}
    rows = read(source, **options, **others).screen()
    if rows.origin.source:
        print(rows.summary, file=sys.stderr)
    return rows


def read(source: PathLike, kind: str | None = None, packages_path: PathLike | None = None, **options: Any) -> Any:
    """As `data`, but it prints nothing and lets outliers through. An option of None or False counts as not given."""
    name = kind or _kind_of(source, packages_path)
    require_choice("kind of data", name, _KINDS)
    chosen = _KINDS[name]
    given = {option: value for option, value in options.items() if value is not None and value is not False}
    for option in given:
        _require_option(option, chosen, source)
    cuts = {option: given.pop(option) for option in chosen.cuts if option in given}
    try:
        rows: Dataset = chosen.reader(source, packages_path=packages_path, **given)
    except MissingColumn as error:
        if kind is None and name == _DEFAULT_KIND:
            hint = "for other data, give the kind, as in --kind bao or kind='bao'"
            raise InputError(f"{error} It was taken for {name}: {hint}.") from None
        raise
    return rows.select(**cuts)


def _require_option(option: str, kind: DataKind, source: PathLike) -> None:
    """Refuse an option that this kind does not have, and name the kinds that do."""
    accepted = {name: (*each.options, *each.cuts) for name, each in _KINDS.items()}
    if option in accepted[kind.name]:
        return
    require_choice("option", option, [each for options in accepted.values() for each in options])
    kinds = " and ".join(name for name, options in accepted.items() if option in options)
    raise InputError(f"--{option.replace('_', '-')} is for {kinds}, and {source} is read as {kind.name}. Leave it out.")


def _kind_of(source: PathLike, packages_path: PathLike | None) -> str:
    """The kind that ships a set of this name, or else the first that recognises the file, or else the default."""
    shipped = {name: kind.name for kind in _KINDS.values() for name in kind.shipped()}
    if source in shipped:
        return shipped[str(source)]
    file = find_file(source, packages_path)
    if not Path(file).is_file():
        raise unknown("data set", source, shipped, "; or give the path of an existing table")
    words = [] if binary_format(file) else re.split(r'[\s,;|"]+', next(text_pieces(file), "")[:_START_OF_FILE])
    for kind in _KINDS.values():
        if kind.recognises and kind.recognises(words):
            return kind.name
    return _DEFAULT_KIND
