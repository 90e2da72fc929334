"""Break an assumption in noiseless mock data, and see whether its parameter measures the break."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ladder_likelihoods.datasets.grb import read_bursts
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.probes.amati import PIVOT_ENERGY
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.histories import MB, RDRAG, TrueHistory
from ladder_likelihoods.validation.runs import curve_run, flat, posterior_moments
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport, learn, mock_desi, write_bao

_INJECTED = [
    ("omk", 0.25),
    ("omk", -0.25),
    ("ddr_epsilon", 0.1),
    ("Mb_slope", -0.15),
    ("amati_a_z", 1.0),
    ("amati_b_z", -0.8),
]


def jobs(plan: Plan) -> dict[Any, Job]:
    chosen = _INJECTED[2:3] if plan.quick else _INJECTED
    return {case: partial(recover, plan.packages, plan.methods[0], *case) for case in chosen}


def recover(packages: Packages, method: str, name: str, value: float) -> JobResult:
    """Train on the supernovae of a universe with this one departure, and sample it with BAO or bursts."""
    injected = {name: value}
    history, catalogue = TrueHistory(0.3, omk=injected.get("omk", 0.0)), packages.catalogue("pantheonplus")
    dimming = 5 * injected.get("ddr_epsilon", 0) * np.log10(1 + catalogue.z) + injected.get("Mb_slope", 0) * np.log1p(
        catalogue.z
    )
    params = {"Mb": MB, name: flat(-4, 4, 0, 0.02)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        learn(replace(catalogue, m=history.magnitude(catalogue.z) + dimming), method).save(folder / "curve.npz")
        if name.startswith("amati"):
            likelihood = {"GRBAmati": {"data": write_bursts(folder, history, injected), "z_split": 2.4}}
            params["amati_sigma"] = 0.4
        else:
            likelihood = {"BAOCalibration": {"data": write_bao(folder, mock_desi(history))}}
            params["rdrag"] = flat(100, 200, RDRAG, 1)
        return posterior_moments(curve_run(likelihood, params, model=str(folder / "curve.npz")))


def write_bursts(folder: Path, history: TrueHistory, injected: dict[str, float]) -> Any:
    """A118's redshifts and peak energies, with 5% errors, exactly on an evolving relation."""
    bursts = read_bursts("a118")
    z, energy, x = bursts.z, bursts.peak_energy, np.log1p(bursts.z)
    slope = 1.2 - injected.get("amati_b_z", 0) * (0.8 - x)
    plane = 5.1 - injected.get("amati_a_z", 0) * (0.8 - x) + slope * np.log10(energy / PIVOT_ENERGY)
    fluence = (1 + z) * 10 ** (plane - 0.4 * history.magnitude(z))
    columns = {"z": z, "Ep": energy, "Ep_err": 0.05 * energy, "Sbolo": fluence, "Sbolo_err": 0.05 * fluence}
    pd.DataFrame(columns).to_csv(folder / "bursts.csv", index=False)
    return str(folder / "bursts.csv")


def report(results: Results) -> StudyReport:
    rows = [
        [name, f"{value:g}", with_error(*r[name]), f"{(r[name][0] - value) / r[name][1]:+.2f}"]
        for (name, value), r in results.items()
    ]
    return StudyReport(
        [TextTable("Injected departures", ["parameter", "injected", "recovered", "bias in sigma"], rows)]
    )
