"""Forecasts: does a run on noiseless mocks return their truth, with errors that match the scatter of noisy ones?"""

import logging
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.mocks.mock import mock
from ladder_likelihoods.runs.run import run
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.runs import curve_run, flat, gaussian
from ladder_likelihoods.validation.study import Plan, Results, StudyReport, learn

_SUPERNOVAE: dict[str, Any] = {"size": 2000, "distribution": "uniform", "z_min": 0.02, "z_max": 1.5}
_SYSTEMATICS = 0.01  # mag
_BAO: dict[str, Any] = {"size": 8, "z_min": 0.3, "error": (0.005, 0.008), "correlation": -0.4}
_MB, _MB_ERROR, _RDRAG, _RDRAG_ERROR = -19.35, 0.005, 144.0, 0.26
_PRIORS = {
    "H0": flat(40, 100, 70, 0.5),
    "omegam": flat(0.01, 0.99, 0.3, 0.01),
    "w": flat(-3, 1, -1, 0.03),
    "wa": flat(-3, 2, 0, 0.2),
    "omk": flat(-0.5, 0.5, 0, 0.03),
}
_BATCH = 50


@dataclass(frozen=True)
class Case:
    """A fiducial cosmology, all of whose parameters are fitted; or else r_d and H0 are, on the curve alone."""

    cosmology: dict[str, float]
    on_curve: bool = False
    farthest_bao: float = 2.3

    @property
    def truth(self) -> dict[str, float]:
        return {"rdrag": _RDRAG, "H0": self.cosmology["H0"]} if self.on_curve else self.cosmology


_THAWING = {"H0": 67.0, "omegam": 0.32, "w": -0.75, "wa": -0.86}
CASES = {
    "LCDM": Case({"H0": 68.0, "omegam": 0.31}),
    "open LCDM": Case({"H0": 73.0, "omegam": 0.27, "omk": 0.1}),
    "wCDM": Case({"H0": 72.0, "omegam": 0.35, "w": -1.2}),
    "w0waCDM": Case(_THAWING),
    # A skewed posterior, whose mean is not at its peak.
    "w0waCDM, BAO to z = 1.4": Case(_THAWING, farthest_bao=1.4),
    "LCDM, with no model": Case({"H0": 70.0, "omegam": 0.3}, on_curve=True, farthest_bao=1.4),
}


def jobs(plan: Plan) -> dict[Any, Job]:
    names, batches, size = (["LCDM"], 1, 10) if plan.quick else (list(CASES), 12, _BATCH)
    return {(name, None): partial(forecast, name) for name in names} | {
        (name, batch): partial(noisy_fits, name, 1 + batch * size, size) for name in names for batch in range(batches)
    }


def forecast(name: str) -> JobResult:
    """The posterior's mean and sigma, and the best fit, of each parameter on noiseless mocks."""
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        result = run(_input(case, Path(folder), None), sampler="adaptive", seed=0)
        limits, best = result.limits(list(case.truth)), result.best_fit
    return {
        "mean": [limits[each].mean for each in case.truth],
        "sigma": [limits[each].sigma for each in case.truth],
        "best": [best[each] for each in case.truth],
    }


def noisy_fits(name: str, first_seed: int, count: int) -> JobResult:
    """The best fits to mocks with the same redshifts and fresh noise, with a row for each."""
    case, fits = CASES[name], []
    for seed in range(first_seed, first_seed + count):
        with tempfile.TemporaryDirectory() as folder:
            best = run(_input(case, Path(folder), seed), sampler="minimize").best_fit
        fits.append([best[each] for each in case.truth])
    return {"best": fits}


def _input(case: Case, folder: Path, seed: int | None) -> Info:
    """The run, on mocks that went through their files. With no seed they are noiseless."""
    sky: dict[str, Any] = {"cosmology": case.cosmology, "Mb": _MB, "noiseless": seed is None}
    supernovae, bao, curve = (str(folder / name) for name in ("sn.csv", "bao_mean.txt", "curve.npz"))
    z = mock(**_SUPERNOVAE)["z"]
    mock(redshifts=z, systematics=_SYSTEMATICS, output=supernovae, seed=seed or 0, **sky)
    mock("bao", rdrag=_RDRAG, z_max=case.farthest_bao, output=bao, seed=seed or 0, **_BAO, **sky)
    learn(read_catalogue(supernovae, systematics=folder / "sn_systematics.txt"), "spline").save(curve)
    # The anchor is a measurement too, so it scatters about the truth.
    pull = 0.0 if seed is None else float(np.random.default_rng([seed, 9]).standard_normal())
    if case.on_curve:
        params = {"Mb": gaussian(_MB + pull * _MB_ERROR, _MB_ERROR), "rdrag": flat(100, 200, 140, 1)}
        return curve_run({"BAOCalibration": {"data": bao}}, params, model=curve) | {"debug": logging.ERROR}
    return {
        "theory": {"ladder_likelihoods.Background": None},
        "likelihood": {"ladder_likelihoods.Supernovae": {"model": curve}, "ladder_likelihoods.BAO": {"data": bao}},
        "params": {name: _PRIORS[name] for name in case.truth}
        | {"rdrag": gaussian(_RDRAG + pull * _RDRAG_ERROR, _RDRAG_ERROR)},
        "debug": logging.ERROR,
    }


def report(results: Results) -> StudyReport:
    rows = []
    for name in dict.fromkeys(name for name, _ in results):
        found, truth = results[name, None], CASES[name].truth
        fits = np.vstack(
            [each["best"] for (case, batch), each in results.items() if case == name and batch is not None]
        )
        for index, (parameter, value) in enumerate(truth.items()):
            sigma, scatter = found["sigma"][index], fits[:, index].std(ddof=1)
            offsets = [f"{(found[kind][index] - value) / sigma:+z.2f}" for kind in ("mean", "best")]
            rows.append([name, parameter, f"{value:g}", f"{sigma:.2g}", *offsets, f"{sigma / scatter:.2f}"])
    headings = ["fiducial", "parameter", "truth", "sigma", "mean", "best fit", "sigma / scatter"]
    note = (
        "The mean and the best fit are those of the forecast, less the truth, in its sigma. The scatter is that of the "
        f"best fits to {len(fits)} noisy mocks, and is itself uncertain by {(2 * len(fits) - 2) ** -0.5:.0%}."
    )
    return StudyReport([TextTable("Forecasts from noiseless mocks", headings, rows, note)])
