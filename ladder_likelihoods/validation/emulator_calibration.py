"""The calibration test of Habib 2010: build an emulator of CAMB, and recover a hidden point from mock spectra."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.inference.emulator_build import emulate
from ladder_likelihoods.inference.jobs import JobResult
from ladder_likelihoods.inference.pool import Pool
from ladder_likelihoods.inference.theory_runs import TheoryRunner
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.runs import EMULATOR, flat, sample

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


def recover_hidden_point() -> JobResult:
    """Mock TT and EE with cosmic variance over half the sky, and P(k) with 3% errors, from a point off the design."""
    config, rng = Config.of(_CALIBRATION), np.random.default_rng(0)
    truth = TheoryRunner(config).run(np.array([_HIDDEN[name] for name in config.box.ranges]))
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
            {"theory": {EMULATOR: {"model": str(path)}}, "likelihood": likelihood, "params": params},
            max_samples=12_000,
        ).samples
        return [(samples.mean(name), samples.std(name)) for name in _SAMPLED]

    with tempfile.TemporaryDirectory() as scratch:
        emulate(config, Path(scratch), Pool(1)).model.save(path := Path(scratch) / "wide.npz")
        return {"noiseless": recover(path, exact), "noisy": recover(path, rng.normal(exact, errors))}


def recovery_table(found: JobResult) -> TextTable:
    lines = []
    for (name, scale), exact, noisy in zip(_SAMPLED.items(), found["noiseless"], found["noisy"], strict=True):
        true = scale * _HIDDEN[name.removesuffix("_1e9")]
        pulls = (f"{(mean - true) / sigma:+.2f}" for mean, sigma in (exact, noisy))
        lines.append([name, f"{true:g}", with_error(*exact), *pulls])
    headings = ["parameter", "hidden", "found without noise", "difference in sigma", "the same with noise"]
    return TextTable("Calibration from 128 runs, on mock spectra", headings, lines)
