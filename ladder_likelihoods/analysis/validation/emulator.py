"""The shipped emulator against CAMB, and the calibration test of Habib 2010. These need CAMB and Planck's data."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.analysis.emulation import emulate
from ladder_likelihoods.analysis.text_tables import TextTable, with_error
from ladder_likelihoods.analysis.validation.runs import flat, shipped_run
from ladder_likelihoods.analysis.validation.study import Packages, Plan, Report, Results
from ladder_likelihoods.components.driver import model_of, sample
from ladder_likelihoods.components.theory_runs import run_theory
from ladder_likelihoods.cosmology.emulator.config import Config
from ladder_likelihoods.cosmology.emulator.model import load_emulator
from ladder_likelihoods.jobs import Job, Result

_EMULATOR, _PLIK = "ladder_likelihoods.Emulator", "planck_2018_highl_plik.TTTEEE_lite_native"
_SIX = ("theta_MC_100", "ombh2", "omch2", "logA", "ns", "tau")
_WIDE = {
    "H0": (60, 76),
    "ombh2": (0.02, 0.025),
    "omch2": (0.1, 0.14),
    "As": (1.7e-9, 2.6e-9),
    "ns": (0.9, 1.05),
    "tau": (0.02, 0.14),
}
_HIDDEN = {"H0": 71.3, "ombh2": 0.0217, "omch2": 0.1145, "As": 2.25e-9, "ns": 0.982, "tau": 0.085}
_SAMPLED = {"H0": 1, "ombh2": 1, "omch2": 1, "As_1e9": 1e9, "ns": 1, "tau": 1}
_CALIBRATION = {
    "theory": {"camb": {"path": "global"}},
    "params": {name: {"min": low, "max": high} for name, (low, high) in _WIDE.items()},
    "products": {"Cl": {"tt": 1000, "ee": 1000}, "Pk_grid": {"z": [0], "k_max": 0.2, "nonlinear": False}},
    "runs": 128,
    "hold_out": 12,
}


def jobs(plan: Plan) -> dict[Any, Job]:
    checksum, count = load_emulator("lcdm").checksum, 3 if plan.quick else 120
    found: dict[Any, Job] = {
        ("posterior", seed): partial(_on_chain, plan.packages, checksum, seed, count)
        for seed in range(1 if plan.quick else 2)
    }
    found["box", 0] = partial(_on_box, plan.packages, checksum, min(count, 24))
    return ({} if plan.quick else {("calibration", 0): partial(_calibrate)}) | found


def _run(packages: Packages) -> dict[str, Any]:
    info = shipped_run("planck_fast")
    # Asked for sigma8, CAMB changes its own sampling, and Plik-lite's chi-squared with it.
    del info["params"]["sigma8"]
    return info | ({"packages_path": packages.path} if packages.path else {})


def _compare(info: dict[str, Any], points: list[dict[str, float]]) -> Result:
    """Plik-lite's chi-squared and the log-posterior, with the emulator and with the theory that it was built from."""
    theories = load_emulator("lcdm").config.theory | {
        name: block for name, block in info["theory"].items() if name != _EMULATOR
    }
    results = [
        [model.logposterior(point, as_dict=True) for point in points]
        for model in (model_of(info), model_of(info | {"theory": theories}))
    ]
    return {
        "chi2": [[-2 * result["loglikes"][_PLIK] for result in row] for row in results],
        "logpost": [[result["logpost"] for result in row] for row in results],
        "points": [[point[name] for name in _SIX] for point in points],
    }


def _on_chain(packages: Packages, checksum: str, seed: int, count: int) -> Result:
    info = _run(packages)
    samples = sample(info, seed=seed, max_samples=100 * count)
    rows = np.random.default_rng(seed).choice(samples.numrows, count, p=samples.weights / samples.norm)
    names = list(model_of(info).parameterization.sampled_params())
    return _compare(info, [{name: samples[name][row] for name in names} for row in rows])


def _on_box(packages: Packages, checksum: str, count: int) -> Result:
    info, rng = _run(packages), np.random.default_rng(0)
    model = model_of(info)
    names = list(model.parameterization.sampled_params())
    draws = [dict(zip(names, row, strict=True)) for row in model.prior.sample(count, random_state=rng)]
    others = dict(zip(names, model.prior.reference(random_state=rng), strict=True))
    return _compare(info, [others | {name: draw[name] for name in _SIX} for draw in draws])


def _calibrate() -> Result:
    """Mock TT and EE with cosmic variance over half the sky, and P(k) with 3% errors, from a point off the design."""
    config, rng = Config.of(_CALIBRATION), np.random.default_rng(0)
    truth = run_theory(json.dumps(_CALIBRATION), "", tuple(config.box.coordinates(_HIDDEN)))
    bands = np.flatnonzero(config.k > 0.01)[::4]

    def vector(tt: Any, ee: Any, power: Any) -> Any:
        return np.log(np.concatenate([tt[2:1001], ee[2:1001], power[0, bands]]))

    errors = np.concatenate([*[np.sqrt(4 / (2 * np.arange(2, 1001) + 1))] * 2, np.full(len(bands), 0.03)])
    exact = vector(truth["tt"], truth["ee"], truth["linear"])

    def recover(path: Path, data: Any) -> Any:
        def loglike(_self: Any = None) -> float:
            spectra, power = _self.provider.get_Cl(ell_factor=True), _self.provider.get_Pk_grid(nonlinear=False)[2]
            return -0.5 * (((vector(spectra["tt"], spectra["ee"], power) - data) / errors) ** 2).sum()

        # Cobaya cannot learn a proposal whose scales are as far apart as those of As and H0.
        ranges = {name: np.multiply(_WIDE[name.removesuffix("_1e9")], scale) for name, scale in _SAMPLED.items()}
        params: Any = {
            name: flat(low, high, (low + high) / 2, (high - low) / 200) for name, (low, high) in ranges.items()
        }
        params |= {"As_1e9": params["As_1e9"] | {"drop": True}, "As": "lambda As_1e9: 1e-9 * As_1e9"}
        likelihood = {"mock": {"external": loglike, "requires": _CALIBRATION["products"]}}
        samples = sample(
            {"theory": {_EMULATOR: {"model": str(path)}}, "likelihood": likelihood, "params": params},
            max_samples=12_000,
        )
        return [(samples.mean(name), samples.std(name)) for name in _SAMPLED]

    with tempfile.TemporaryDirectory() as scratch:
        emulate(config, Path(scratch), 1, progress=False).model.save(path := Path(scratch) / "wide.npz")  # type: ignore[union-attr]
        return {"noiseless": recover(path, exact), "noisy": recover(path, rng.normal(exact, errors))}


def report(results: Results) -> Report:
    def joined(kind: str, name: str, axis: int) -> Any:
        return np.concatenate([result[name] for key, result in results.items() if key[0] == kind], axis=axis)

    rows = []
    for kind, label in (("posterior", "the posterior of planck_fast"), ("box", "the whole box")):
        ours, camb = joined(kind, "chi2", 1)
        rows.append(
            [
                label,
                str(len(camb)),
                f"{np.median(camb):.0f}",
                f"{np.sqrt(np.mean((ours - camb) ** 2)):.3f}",
                f"{np.abs(ours - camb).max():.3f}",
            ]
        )
    points, (ours, camb) = joined("posterior", "points", 0), joined("posterior", "logpost", 1)
    shifts = (np.average(points, axis=0, weights=np.exp(camb - ours)) - points.mean(axis=0)) / points.std(axis=0)
    tables = [
        TextTable(
            "Plik-lite's chi2, emulator less CAMB", ["points from", "count", "median chi2", "r.m.s.", "largest"], rows
        ),
        TextTable(
            f"Reweighting {len(points)} samples with CAMB",
            ["", *_SIX],
            [["shift of the mean, in sigma", *(f"{shift:+.3f}" for shift in shifts)]],
        ),
    ]
    if found := results.get(("calibration", 0)):
        lines = []
        for (name, scale), exact, noisy in zip(_SAMPLED.items(), found["noiseless"], found["noisy"], strict=True):
            true = scale * _HIDDEN[name.removesuffix("_1e9")]
            pulls = (f"{(mean - true) / sigma:+.2f}" for mean, sigma in (exact, noisy))
            lines.append([name, f"{true:g}", with_error(*exact), *pulls])
        headings = ["parameter", "hidden", "found without noise", "difference in sigma", "the same with noise"]
        tables.append(TextTable("Calibration from 128 runs, on mock spectra", headings, lines))
    return Report(tables)
