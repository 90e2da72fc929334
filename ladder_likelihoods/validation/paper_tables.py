"""Tables 2 to 5 of Shah et al. 2024, sampled with our Cobaya components, beside the published values."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.curve.reconstruction import load
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.learn import train
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.runs import curve_run, flat, gaussian, on_background, posterior_moments
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport

Published = dict[str, tuple[float, float]]
_TITLES = {
    2: "Table 2: supernovae alone",
    3: "Table 3: BAO calibrated on Pantheon",
    4: "Table 4: the Amati relation below z = 1.5, on Pantheon",
    5: "Table 5: chronometers and GRBs, on Pantheon",
}
_MODELS = {
    "LCDM": {"omegam": flat(0.01, 0.99, 0.3, 0.02)},
    "wCDM": {"omegam": flat(0.01, 0.99, 0.3, 0.02), "w": flat(-3, 0, -1, 0.05)},
}
_PRIORS = {
    "Mb": {"Mb": gaussian(-19.2478, 0.0294), "rdrag": flat(100, 200, 140, 1)},
    "r_d": {"Mb": flat(-20, -18.5, -19.3, 0.01), "rdrag": gaussian(147.09, 0.26)},
}
_BAO = {"SDSS DR12 D_M": {"data": "sdss_dr12", "observables": "DM"}, "theta": {"data": "theta_bao"}}
# The paper's values, with the mean of its two error bars. Its a' is for fluence in 1e-5 erg/cm^2, so 5 is taken off.
_SUPERNOVAE: dict[tuple[str, str], Published] = {
    ("pantheon", "LCDM"): {"omegam": (0.299, 0.022)},
    ("pantheon", "wCDM"): {"omegam": (0.316, 0.075), "w": (-1.049, 0.21)},
    ("pantheonplus", "LCDM"): {"omegam": (0.332, 0.018)},
    ("pantheonplus", "wCDM"): {"omegam": (0.292, 0.073), "w": (-0.902, 0.16)},
    ("curve", "LCDM"): {"omegam": (0.301, 0.021)},
    ("curve", "wCDM"): {"omegam": (0.308, 0.076), "w": (-1.015, 0.20)},
}
_CALIBRATIONS: dict[tuple[str, str], Published] = {
    ("SDSS DR12 D_M", "Mb"): {"rdrag": (137.65, 2.16)},
    ("theta", "Mb"): {"rdrag": (146.42, 2.63)},
    ("SDSS DR12 D_M", "r_d"): {"Mb": (-19.394, 0.018)},
    ("theta", "r_d"): {"Mb": (-19.257, 0.028)},
}
_AMATI: Published = {
    "amati_a": (4.915, 0.042),
    "amati_b": (1.599, 0.089),
    "amati_sigma_x": (0.157, 0.083),
    "amati_sigma_y": (0.274, 0.13),
}
_BURSTS: dict[str, Published] = {
    "LCDM": {"H0": (69.2, 4.1), "omegam": (0.313, 0.06)},
    "wCDM": {"H0": (71.2, 7.7), "omegam": (0.289, 0.071), "w": (-1.257, 0.75)},
}


def _cases(plan: Plan) -> dict[tuple[int, str], tuple[Job, Published]]:
    cases = {}
    for (data, model), published in _SUPERNOVAE.items():
        label = "the Pantheon curve at Pantheon+ redshifts" if data == "curve" else data
        job = (
            partial(_fit_predictions, plan.packages, model)
            if data == "curve"
            else partial(_fit_supernovae, data, model)
        )
        cases[2, f"{label}, {model}"] = job, published
    for (data, prior), published in _CALIBRATIONS.items():
        for modes, label in ((0, "mean curve"), ("auto", "with its error")):
            info = curve_run({"BAOCalibration": _BAO[data]}, _PRIORS[prior], model="pantheon", modes=modes)
            cases[3, f"{data}, prior on {prior}, {label}"] = partial(posterior_moments, info), published
    info = curve_run({"GRBAmati": {"data": "a118", "method": "reichart"}}, {"Mb": -19.2478}, model="pantheon")
    cases[4, "A118, Reichart"] = partial(posterior_moments, info), _AMATI
    for model, published in _BURSTS.items():
        params = {"H0": flat(40, 100, 68, 2), **_MODELS[model]}
        info = curve_run(
            {"Chronometers": {}, "GRBAmati": {"data": "a118", "high_z": True}}, params, model="pantheon", anchor="H0"
        )
        cases[5, model] = partial(posterior_moments, on_background(info)), published
    return cases


def jobs(plan: Plan) -> dict[Any, Job]:
    """Each key carries the published values. A quick plan keeps the runs with one or two parameters."""
    return {
        (*key, tuple(published.items())): job
        for key, (job, published) in _cases(plan).items()
        if not plan.quick or key[1].endswith("mean curve") or (key[0] == 2 and key[1].endswith("LCDM"))
    }


def _fit_supernovae(name: str, model: str) -> JobResult:
    likelihood = {"ladder_likelihoods.Supernovae": {"model": name}}
    return posterior_moments(on_background({"likelihood": likelihood, "params": {"H0": 70, **_MODELS[model]}}))


def _fit_predictions(packages: Packages, model: str) -> JobResult:
    """The curve's magnitudes as a catalogue: each with the scatter of a supernova, and all with the curve's error."""
    curve, z = load("pantheon"), packages.catalogue("pantheonplus").z
    catalogue = train(z, curve.magnitude(z), curve.covariance(z) + np.diag(curve.scatter(z) ** 2), method="gp")
    with tempfile.TemporaryDirectory() as folder:
        catalogue.save(path := Path(folder) / "predictions.npz")
        return _fit_supernovae(str(path), model)


def report(results: Results) -> StudyReport:
    rows: dict[int, list[list[str]]] = {}
    for (table, label, published), result in results.items():
        for name, (value, sigma) in published:
            shift = f"{(result[name][0] - value) / sigma:+.2f}"
            rows.setdefault(table, []).append([label, name, with_error(*result[name]), with_error(value, sigma), shift])
    headings = ["case", "parameter", "ours", "paper", "difference / paper's error"]
    return StudyReport([TextTable(_TITLES[table], headings, lines) for table, lines in rows.items()])
