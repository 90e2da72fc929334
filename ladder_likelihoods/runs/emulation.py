"""Building an emulator from its configuration, and the report of its hold-out test."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from ladder_likelihoods import __version__
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.build import build_emulator
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.design import held_out_points, orthogonal_latin_hypercube
from ladder_likelihoods.emulator.file import EmulatorModel
from ladder_likelihoods.emulator.outputs import scalar_names
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.jobs import SavedJobs
from ladder_likelihoods.plots.style import plain
from ladder_likelihoods.runs.theory_runs import mpi_share, mpi_wait, run_theory, theory_versions
from ladder_likelihoods.text_tables import TextTable

# With more failures than this, a whole region is missing, and the emulator would be guessing there.
_MOST_FAILED = 0.05
_CORE = ("theory", "params", "products")


@dataclass(frozen=True)
class Build:
    model: EmulatorModel
    residuals: dict[str, Array]

    @property
    def parts(self) -> dict[str, Array]:
        """The fractional error of each product, with one row for each held-out run. That of te is over sqrt(tt ee)."""
        config, scalars = (
            self.model.config,
            self.residuals["scalars"] / np.abs(self.model.blocks["scalars"].mean).clip(1e-300),
        )
        parts: dict[str, Array] = {}
        for block, names in (("Cl", config.spectra), ("Pk", config.power_kinds)):
            parts |= dict(zip(names, np.hsplit(self.residuals[block], len(names)), strict=True)) if names else {}
        return parts | {name: scalars[:, [scalar_names(config).index(name)]] for name in config.derived}


def emulate(config: Config, folder: Path, workers: int, progress: bool) -> Build | None:
    """Run the theory, keeping each result in the folder, and fit. Under MPI, only the first process returns a build."""
    dimensions, (rank, processes) = len(config.box.ranges), mpi_share()
    points = np.vstack(
        [
            orthogonal_latin_hypercube(config.runs, dimensions, config.seed),
            held_out_points(config.hold_out, dimensions, config.seed),
        ]
    )
    source = json.dumps({key: config.source[key] for key in _CORE})
    versions = theory_versions(source)
    call = partial(run_theory, source, json.dumps(versions))
    jobs = {index: partial(call, tuple(point)) for index, point in enumerate(points.tolist())}
    # A fault in the configuration fails at every point, so the centre is tried before the rest.
    if "error" in (centre := call((0.0,) * dimensions)):
        raise InputError(f"The theory fails at the centre of the ranges: {centre['error']}")
    mine = {index: job for index, job in jobs.items() if index % processes == rank}
    saved = SavedJobs(folder, __version__)
    saved.run(mine, workers if processes == 1 else 1, "Running the theory", progress and not rank)
    mpi_wait()
    if rank:
        return None
    results = saved.results(jobs)
    failed = [index for index, result in results.items() if "error" in result]
    failures = [
        ", ".join(f"{name} = {value:.5g}" for name, value in config.box.parameters(points[index]).items())
        + f": {results[index]['error']}"
        for index in failed
    ]
    if len(failed) > _MOST_FAILED * len(points):
        listed = "\n  ".join(failures[:5])
        raise InputError(
            f"The theory fails at {len(failed)} of {len(points)} points. Narrow the ranges to where it "
            f"works. The first are:\n  {listed}"
        )
    design, held_out = (
        [(points[i], results[i]) for i in part if i not in failed]
        for part in (range(config.runs), range(config.runs, len(points)))
    )
    provenance = {"theory_versions": versions, "package_version": __version__, "failed_points": failures}
    return Build(*build_emulator(config, design, held_out, provenance, partial(_spread, workers)))


def _spread(workers: int, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return Parallel(workers)(map(delayed(function), items))


def hold_out_table(build: Build) -> TextTable:
    rows = [
        [name, f"{np.sqrt(np.mean(errors**2)):.1e}", f"{np.abs(errors).max():.1e}"]
        for name, errors in build.parts.items()
    ]
    model = build.model
    components = ", ".join(f"{block.processes} for {name}" for name, block in model.blocks.items() if name != "scalars")
    notes = [f"Principal components: {components}."] if components else []
    notes.append(f"The largest mode of the error is {model.error_sizes[0]:.2g} sigma of a demanding experiment.")
    if not model.has_distances:
        notes.append("The theory's background is not that of Background, so this emulator gives no distances.")
    notes += [f"Failed: {failure}" for failure in model.provenance["failed_points"]]
    title = f"Fractional errors on {len(build.residuals['scalars'])} held-out runs"
    return TextTable(title, ["product", "r.m.s.", "largest"], rows, "\n".join(notes))


def hold_out_figure(build: Build) -> Figure:
    """Every held-out run's error: against l, against k at the worst redshift, and for each derived parameter."""
    config, parts = build.model.config, build.parts
    curves = [*config.spectra, *config.power_kinds]
    count = len(curves) + bool(config.derived)
    figure = Figure(figsize=(7, 0.6 + 1.5 * count), layout="constrained")
    panels = figure.subplots(count, squeeze=False)[:, 0]
    for panel, name in zip(panels, curves, strict=False):
        x, errors = np.arange(2.0, config.lmax + 1), parts[name]
        if name in config.power_kinds:
            x, errors = config.k, errors.reshape(len(errors), -1, len(config.k))
            errors = errors[:, np.abs(errors).max(axis=(0, 2)).argmax()]
        panel.plot(x, 100 * errors.T, color="C0", lw=0.4, alpha=0.5, rasterized=True)
        panel.set(xscale="log", xlabel=r"$\ell$" if name in config.spectra else "$k$ [1/Mpc]", ylabel=f"{name} [%]")
    if config.derived:
        panels[-1].plot(100 * np.hstack([parts[name] for name in config.derived]).T, "_", color="C0")
        panels[-1].set_xticks(range(len(config.derived)), [plain(name) for name in config.derived])
        panels[-1].set_ylabel("error [%]")
    figure.suptitle("Emulator / theory $-$ 1, on the held-out runs")
    return figure
