"""The figures of results, each with the problems marked, and their files beside the chains."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.adapter.internals import silence
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.likelihoods.grb_amati import GRBAmati
from ladder_likelihoods.components.theories.dark_energy import process_of
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.files import file_checksum, free_files, unchanged_files
from ladder_likelihoods.plots.bursts import burst_figures
from ladder_likelihoods.plots.expansion import dark_energy_figure
from ladder_likelihoods.plots.files import save_figure
from ladder_likelihoods.plots.marks import drawable, mark_problems
from ladder_likelihoods.plots.style import checked_labels
from ladder_likelihoods.plots.triangle import triangle
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.dark_energy import w_bands
from ladder_likelihoods.results.histories import curve_draws
from ladder_likelihoods.results.posterior import Posterior
from ladder_likelihoods.results.root import runs_in

if TYPE_CHECKING:
    from ladder_likelihoods.results.result import Result

# Past this, panels are too small to read, and each extra row costs seconds.
MOST_BY_DEFAULT = 8
# What a reader looks for first in a cosmology, and then what sets it apart from LCDM.
_LEADING = ("H0", "omegam", "rdrag", "H0_ladder", "w", "wa", "omk", "mnu", "m_ncdm", "nnu", "N_ur")


def common_parameters(results: Sequence["Result"], wanted: Sequence[str] | None) -> list[str]:
    """The parameters asked for, or else those that any of the runs shows, each under one name."""
    for name in wanted or ():
        if not any(result.posterior.column(name) for result in results):
            require_choice("parameter", name, [name for result in results for name in result.posterior.varied])
    names = list(dict.fromkeys(wanted or ()))
    for posterior in () if wanted else (result.posterior for result in results):
        names += [name for name in _in_order(posterior) if name not in map(posterior.column, names)]
    return names


def _in_order(posterior: Posterior) -> list[str]:
    if not posterior.record.cosmologies:
        return posterior.shown
    leading = [name for each in _LEADING for name in posterior.record.names.among(posterior.shown, each)]
    # CLASS's h says the same as H0.
    return [name for name in dict.fromkeys(leading + posterior.shown) if name != "h" or "H0" not in leading]


def run_labels(results: Sequence["Result"], labels: Sequence[str] | None) -> list[str]:
    """The user's labels; or else the runs' names, or their folders if the names do not tell them apart."""
    names = [result.name for result in results]
    if len(set(names)) < len(names):
        names = [
            str(result.root.parent if result.root else f"{result.name} {n}") for n, result in enumerate(results, 1)
        ]
    return checked_labels(labels, names)


def triangle_of(results: Sequence["Result"], wanted: Sequence[str] | None, labels: Sequence[str] | None) -> Figure:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    names = common_parameters(results, wanted)[: None if wanted else MOST_BY_DEFAULT]
    titles: dict[str, tuple[str, str]] = {}
    samples, problems = [], []
    for result, legend in zip(results, run_labels(results, labels), strict=True):
        result.limits([])  # refuses a run with no samples, or too few
        columns = {name: column for name in names if (column := result.posterior.column(name))}
        if not columns:
            raise InputError(f"{legend} varies none of {', '.join(names)}. Leave it out, or choose other parameters.")
        samples.append(result.posterior.getdist(columns, legend))
        problems.append((legend, result.marks))
        for name, column in columns.items():
            quantity = result.posterior.quantity(column)
            titles.setdefault(name, (drawable(quantity.latex, name), quantity.unit))
    with silence():
        return mark_problems(triangle(samples, {name: titles[name] for name in names}), problems)


def figures_of(result: "Result", label: str | None = None) -> dict[str, Figure]:
    posterior, label = result.posterior, result.name if label is None else label
    extras = _burst_figures(posterior, label) | _dark_energy_figures(posterior, label)
    marked = {name: mark_problems(figure, [(label, result.marks)]) for name, figure in extras.items()}
    return ({"triangle": triangle_of([result], None, [label])} if posterior.shown else {}) | marked


def save_figures(result: "Result") -> list[list[Path]]:
    """Beside the chains, as PNG and PDF. A figure takes a new name if a file that the run did not draw has its own."""
    assert result.files is not None
    folder, summary = result.files.folder, result_file.read(result.summary_file)
    drawn: dict[str, Any] = summary.setdefault("figures", {})
    # Runs that share a folder are told apart by their names.
    prefix = "" if runs_in(folder) == [result.files] else f"{result.name}_"
    written = []
    for name, figure in figures_of(result).items():
        written.append(files := free_files(folder, prefix + name, (".png", ".pdf"), unchanged_files(folder, drawn)))
        save_figure(figure, files)
        drawn |= {file.name: file_checksum(file) for file in files}
        result_file.write(result.summary_file, summary)
    return written


def _burst_figures(posterior: Posterior, label: str) -> dict[str, Figure]:
    options = posterior.record.options("GRBAmati")
    if options is None or options["source"] != "ladder":
        return {}
    draws, rows = curve_draws(posterior), posterior.draw_rows(4000)
    names = ("amati_a", "amati_b", "amati_a_z", "amati_b_z", "amati_sigma")
    params = {name: posterior.values(name, rows, 0.0)[:, None] for name in names}
    evolution = posterior.values("Mb_slope", rows, 0.0).mean()

    def magnitude(z: Array) -> Array:
        """That of a supernova which does not evolve."""
        remainder = draws.curve.basis.spline(draws.values.mean(axis=0))(np.log1p(z))
        return leading_term(z) + remainder - evolution * np.log1p(z) + FIDUCIAL_MB * draws.curve.holds_moduli

    bursts, calibrators = GRBAmati.read(options | {"source": "cosmology"}), GRBAmati.read(options).calibrators
    return burst_figures(bursts, calibrators, params, magnitude, (draws.curve.z_min, draws.curve.z_max), label)


def _dark_energy_figures(posterior: Posterior, label: str) -> dict[str, Figure]:
    options = posterior.record.options("Background")
    if not (process := options and process_of(options)):
        return {}
    z = np.linspace(0, process.z_max, 150)
    return {"w_of_z": dark_energy_figure(z, w_bands(posterior, z), label)}
