"""Tables of distances to the hosts of supernovae, and the M_B that each host gives."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from ladder_likelihoods.arrays import Array, Labels, Mask, finite_number
from ladder_likelihoods.datasets.columns import Columns, TableQuantity
from ladder_likelihoods.datasets.covariance import Covariance, require_few_points
from ladder_likelihoods.datasets.dataset import Origin
from ladder_likelihoods.datasets.galaxies import MASER_HOST, galaxy_name
from ladder_likelihoods.datasets.hosts import CEPHEIDS, Hosts, hosts_kept, read_cepheids
from ladder_likelihoods.datasets.io.table import Table, fold
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.outliers import find_outliers, linear_pulls
from ladder_likelihoods.errors import InputError, unknown
from ladder_likelihoods.files import locate, shipped

MASER_ERROR = 0.032  # mag, in the modulus of NGC 4258 (Reid, Pesce & Riess 2019)
_MASER_MODULUS = 29.397
_HOST = ("host", "galaxy", "host_name")
_MODULUS = TableQuantity("the distance modulus", ("mu", "modulus", "distance_modulus", "distmod"), "magnitudes?|mags?")
_MAGNITUDE = TableQuantity(
    "the supernova's magnitude", ("m", "mb", "mag", "m_b_corr"), "magnitudes?|mags?|corrected|corr"
)
_ROLES = ("host", "mu", "mu_err", "method", "source", "m", "m_err")
_PLAUSIBLE_MB = (-21.0, -17.5)
_TINY_ERROR = 0.01  # mag


def shipped_hosts() -> dict[str, Path]:
    tables = shipped("datasets/tables/hosts", ".csv")
    return {CEPHEIDS: shipped("trained/anchors", ".npz")[CEPHEIDS], "cchp_trgb": tables["trgb"], **tables}


def read_hosts(
    sources: Sequence[Any],
    columns: Any = None,
    supernovae: Any = None,
    exclude: Sequence[object] = (),
    anchor_error: Any = MASER_ERROR,
) -> Hosts:
    """The Cepheid hosts of Pantheon+, or the hosts of these tables, fitted together.

    `supernovae` is a table of their magnitudes. `anchor_error`, in mag, is shared by every distance.
    """
    if not sources:
        raise InputError(f"No hosts were given. Set `data` to one of {', '.join(shipped_hosts())}, or to a table.")
    if finite_number(anchor_error, "anchor_error") < 0:
        raise InputError(f"anchor_error is an error in mag, so it cannot be {anchor_error}.")
    if CEPHEIDS in sources:
        if len(sources) > 1:
            raise InputError(
                f"{CEPHEIDS} shares supernovae and the maser distance of NGC 4258 with other hosts, and cannot be "
                "fitted with them, so they would count twice. Give it alone in `data`."
            )
        if columns or supernovae or anchor_error != MASER_ERROR:
            raise InputError(f"{CEPHEIDS} has its own magnitudes and errors. Leave out the options that give others.")
        return read_cepheids().without(exclude)
    paths = [locate(source, shipped_hosts(), "table of hosts") for source in sources]
    own = [source not in list(shipped_hosts()) for source in sources]
    if columns and not (any(own) or supernovae):
        raise InputError("The shipped hosts have their own columns. Leave out `columns`, or give a table of yours.")
    tables = [_open(path, columns if mine else None, bool(supernovae)) for path, mine in zip(paths, own, strict=True)]
    distances = pd.concat(map(_distances, tables, map(str, sources)), ignore_index=True)
    label = " + ".join(path.name if mine else source for source, path, mine in zip(sources, paths, own, strict=True))
    repeated = distances.duplicated(["group", "host"]) | distances.duplicated(["host", "mu", "error"])
    if len(twice := distances[repeated & (distances["host"] != MASER_HOST)]):
        raise InputError(
            f"{label} has the distance of {twice['host'].iloc[0]} twice ({twice['place'].iloc[0]}), so it would count "
            "twice. Remove one, or tell independent ones apart in a column `method` or `source`."
        )
    magnitudes, ours = _supernovae(tables, supernovae, columns)
    calibrated = distances[distances["host"] != MASER_HOST]
    if calibrated.empty:
        raise InputError(f"{label} has no host but {MASER_HOST}, which is the anchor. Add hosts of supernovae.")
    calibrated = calibrated[hosts_kept(calibrated["host"].to_numpy(str), exclude)]
    for host in calibrated["host"][~calibrated["host"].isin(magnitudes["host"])]:
        advice = f". Or give its supernova in the columns m and m_err, or leave it out with exclude: [{host}]"
        raise unknown(f"host of a supernova in {label}:", host, magnitudes["host"], advice)
    require_few_points(len(calibrated), label)
    names, moduli, covariance = _host_moduli(calibrated, distances[distances["host"] == MASER_HOST], anchor_error)
    m, variance = _host_magnitudes(magnitudes, names)
    hosts = Hosts(names, m - moduli, covariance + np.diag(variance), label, anchor_error > 0, ours)
    if any(own) or supernovae:
        read = tables[own.index(True) if any(own) else 0]
        hosts = replace(hosts, origin=Origin(read.table.source, headings=read.taken))
        _screen(hosts)
    return hosts


def shipped_supernovae() -> pd.DataFrame:
    """The host, name, m and m_err of each supernova that has a shipped magnitude."""
    return pd.read_csv(shipped("datasets/tables", ".csv")["calibrator_supernovae"], comment="#")


def _open(path: Path, columns: Any, without_magnitudes: bool = False) -> Columns:
    if without_magnitudes and isinstance(columns, dict):
        columns = {role: heading for role, heading in columns.items() if role not in ("m", "m_err")}
    return Columns(read_table(path, _HOST, columns, _ROLES))


def _hosts_of(read: Columns) -> Labels:
    heading = read.table.require(_HOST, "the host galaxy")
    read.table.refuse(heading, read.table.text(heading) == "", "is empty")
    read.taken["host"] = repr(heading)
    return np.array([galaxy_name(name) for name in read.table.text(heading)])


def _rows(table: Table, keep: Mask) -> Table:
    return replace(table, column=lambda index: table.column(index)[keep], lines=table.lines[keep])


def _distances(read: Columns, source: str) -> pd.DataFrame:
    """A row for each distance. Those of one method and source form a group."""
    table, hosts, heading = read.table, _hosts_of(read), read.find(_MODULUS)
    moduli, errors = read.values(_MODULUS, heading), read.error_headings(_MODULUS, heading)
    table.refuse(heading, (moduli < 23) | (moduli > 38), "is not the modulus, in mag, of a galaxy with resolved stars")
    off_anchor = (hosts == MASER_HOST) & (np.abs(moduli - _MASER_MODULUS) > 0.1)
    table.refuse(heading, off_anchor, f"is not the maser distance of {MASER_HOST}, {_MASER_MODULUS}")
    rows = pd.DataFrame({"host": hosts, "mu": moduli, "error": read.errors(_MODULUS, errors, None)})
    read.refuse_tiny_errors(errors[0], rows["error"].to_numpy(), _TINY_ERROR)
    labels = [table.find([name]) for name in ("method", "source")]
    method, team = ([fold(text) for text in table.text(found).tolist()] if found else "" for found in labels)
    rows = rows.assign(method=method, team=team, place=[f"{table.source}, {table.unit} {n}" for n in table.lines])
    rows["group"] = (rows["method"] + " " + rows["team"]).replace(" ", table.source)
    if (anchors := hosts == MASER_HOST).any():
        loose = ~rows["group"].isin(rows["group"][anchors]).to_numpy()
        fault = f"has no row of {MASER_HOST} with its method and source, though others do, so it would share no error"
        table.refuse(table.require(_HOST, "the host galaxy"), loose, fault)
    if table.find(_MAGNITUDE.spellings):  # a host is listed once for each of its supernovae
        rows = rows.drop_duplicates(["group", "host", "mu", "error"])
    return rows[rows["team"] == "cchp"] if source == "cchp_trgb" else rows


def _supernovae(tables: list[Columns], path: Any, columns: Any) -> tuple[pd.DataFrame, bool]:
    """The magnitudes, and whether they are the shipped ones, or mostly copies of those."""
    listed = [read for read in tables if read.table.find(_MAGNITUDE.spellings)]
    if listed and (path or len(listed) < len(tables)):
        raise InputError(
            f"{listed[0].table.source} has its own magnitudes, and the rest of the data take theirs from another "
            "table. Give every magnitude in one place, such as the table of the option `supernovae`."
        )
    if not (path or listed):
        return shipped_supernovae(), True
    if path:
        chosen = {role: heading for role, heading in (columns or {}).items() if role in ("m", "m_err")}
        listed = [_open(locate(path, {}, "table of supernovae"), chosen)]
    rows = pd.concat(map(_magnitudes, listed)).drop_duplicates()
    pairs = rows.merge(shipped_supernovae(), on="host")
    return rows, bool(((pairs["m_x"] - pairs["m_y"]).abs() < 1e-3).sum() > len(rows) / 2)


def _magnitudes(read: Columns) -> pd.DataFrame:
    hosts = _hosts_of(read)
    read = Columns(_rows(read.table, hosts != MASER_HOST), read.taken)
    heading = read.find(_MAGNITUDE)
    m = read.values(_MAGNITUDE, heading)
    errors = read.errors(_MAGNITUDE, read.error_headings(_MAGNITUDE, heading, sole=False), None)
    return pd.DataFrame({"host": hosts[hosts != MASER_HOST], "m": m, "m_err": errors})


def _host_moduli(rows: pd.DataFrame, anchors: pd.DataFrame, anchor_error: float) -> tuple[Labels, Array, Array]:
    """Each host's modulus by generalised least squares, and their covariance.

    A group shares the error of its measurement of NGC 4258, and every row shares that of the maser distance.
    """
    group_errors = anchors.groupby("group")["error"].max()
    shifts = (rows["group"].to_numpy(str)[:, None] == group_errors.index.to_numpy(str)) * group_errors.to_numpy()
    shifts = np.column_stack([shifts, np.full(len(rows), float(anchor_error))])
    names = np.unique(rows["host"].to_numpy(str))
    columns = np.column_stack([rows["host"].to_numpy(str)[:, None] == names, rows["mu"]])
    whitened = Covariance(rows["error"].to_numpy() ** 2, shifts=shifts).whiten(columns)
    design, data = whitened[:, :-1], whitened[:, -1]
    covariance = linalg.inv(design.T @ design)
    return names, covariance @ (design.T @ data), covariance


def _host_magnitudes(supernovae: pd.DataFrame, names: Labels) -> tuple[Array, Array]:
    """The weighted mean of each host's supernovae, and its variance."""
    weights = (supernovae["host"].to_numpy(str) == names[:, None]) / supernovae["m_err"].to_numpy() ** 2
    variance = 1 / weights.sum(axis=1)
    return weights @ supernovae["m"].to_numpy() * variance, variance


def _screen(hosts: Hosts) -> None:
    """Refuse an M_B that no supernova has, and hosts that are far from the others."""
    typical = float(np.median(hosts.Mb))
    if not _PLAUSIBLE_MB[0] < typical < _PLAUSIBLE_MB[1]:
        raise InputError(
            f"The hosts of {hosts.label} give M_B = {typical:.2f}, and supernovae have about -19.3. Give distance "
            "moduli and standardised apparent magnitudes, both in mag."
        )
    covariance, level = Covariance(hosts.covariance), np.ones((len(hosts), 1))
    found = find_outliers(
        lambda rows: linear_pulls(hosts.Mb[rows] - typical, level[rows], covariance.take(rows)),
        np.arange(len(hosts)),
        1,
    )
    if found.rows.size:
        names = hosts.names[found.rows].tolist()
        listed = ", ".join(f"{name} ({pull:+.1f} sigma)" for name, pull in zip(names, found.pulls, strict=True))
        raise InputError(
            f"{hosts.label} has hosts whose M_B is far from that of the others: {listed}. Correct their rows, or "
            f"leave them out with exclude: {names}."
        )
