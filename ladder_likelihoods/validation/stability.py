"""How the Pantheon+ curve and its r_d move with the knots, the prior and the method."""

from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.probes.calibration import calibrate
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.study import METHOD_NAMES, Packages, Plan, Results, StudyReport, learn

_Z = np.geomspace(0.01, 2.33, 60)
_CHANGES: dict[str, list[dict[str, Any]]] = {
    "ladder": [{"seed": 1}],
    "spline": [{}, {"knots": 16}, {"knots": 32}, {"roughness": 6.5}, {"roughness": 26}],
    "gp": [{}, {"kernel": "matern52"}, {"kernel": "squared_exponential"}, {"kernel": "compact"}, {"mean": "quadratic"}],
}


def jobs(plan: Plan) -> dict[Any, Job]:
    return {
        ", ".join([METHOD_NAMES[method], *(f"{name} {value}" for name, value in change.items())]): partial(
            _retrain, plan.packages, method, **change
        )
        for method in plan.methods
        for change in _CHANGES[method][: 1 if plan.quick else None]
    }


def _retrain(packages: Packages, method: str, **settings: Any) -> JobResult:
    return _summary(learn(packages.catalogue("pantheonplus"), method, **settings))


def _summary(curve: Reconstruction) -> JobResult:
    fit = calibrate(curve, BAOProbe.of(read_bao("desi_dr2")), FIDUCIAL_MB)
    return {
        "r_d": np.array([fit.rdrag, fit.rdrag_error]),
        "m": np.array([curve.magnitude(_Z), curve.error(_Z)]),
        "H": np.array([curve.hubble(_Z, FIDUCIAL_MB), curve.hubble_error(_Z, FIDUCIAL_MB)]),
    }


def report(results: Results) -> StudyReport:
    shipped, rows = _summary(load("pantheonplus")), []
    for name, result in {"the shipped model": shipped, **results}.items():
        shifts = [np.abs((result[q][0] - shipped[q][0]) / shipped[q][1]).max() for q in ("r_d", "m", "H")]
        ratios = result["H"][1] / shipped["H"][1]
        rdrag = "{:.2f} +/- {:.2f}".format(*result["r_d"])
        rows.append([name, rdrag, *(f"{shift:.2f}" for shift in shifts), f"{ratios.min():.2f} to {ratios.max():.2f}"])
    headings = ["curve", "r_d", "shift of r_d", "of m", "of H", "ratio of errors on H"]
    note = f"r_d is in Mpc, from DESI DR2 at Mb = {FIDUCIAL_MB}. Shifts are in sigma, at the worst redshift."
    return StudyReport([TextTable("Stability of the Pantheon+ curve", headings, rows, note)])
