"""The shipped emulator against CAMB. This needs CAMB and Planck's data."""

from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.emulator.file import load_emulator
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.moments import weighted_mean
from ladder_likelihoods.runs.run import run
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.emulator_calibration import recover_hidden_point, recovery_table
from ladder_likelihoods.validation.runs import EMULATOR, model_of, shipped_run
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport

_PLIK = "planck_2018_highl_plik.TTTEEE_lite_native"
_SIX = ("theta_MC_100", "ombh2", "omch2", "logA", "ns", "tau")
_TOLERANCE = 0.2  # in chi-squared
# The box lets As and tau vary apart, so most of it is far from the amplitude As exp(-2 tau) that Planck measures.
_AMPLITUDE, _NEAR = 1.88e-9, 0.04
_FAR_CORNER = {"theta_MC_100": 1.0412, "omch2": 0.1207, "logA": 3.135, "ns": 0.9675, "tau": 0.024}
_REGIONS = {
    "posterior": "the posterior of planck_fast",
    "near": f"the box, with As exp(-2 tau) within {_NEAR:.0%} of Planck's",
    "box": "the whole box",
}


def jobs(plan: Plan) -> dict[Any, Job]:
    count = 3 if plan.quick else 120
    found: dict[Any, Job] = {
        ("posterior", seed): partial(_on_chain, plan.packages, seed, count) for seed in range(1 if plan.quick else 2)
    }
    for seed, (region, width) in enumerate({"near": _NEAR, "box": np.inf}.items()):
        found[region, 0] = partial(_in_box, plan.packages, seed, count, width)
    if plan.quick:
        return found
    return {
        ("calibration", 0): partial(recover_hidden_point),
        **found,
        ("step", 0): partial(_step, plan.packages),
    }


def planck_runs(packages: str | None = None) -> tuple[Info, Info]:
    """planck_fast, and the same with the theory that its emulator was built from."""
    info: Info = shipped_run("planck_fast") | ({"packages_path": packages} if packages else {})
    # Asked for sigma8, CAMB computes P(k) and changes its own sampling, and Plik-lite's chi-squared with it.
    del info["params"]["sigma8"]
    others = {name: block for name, block in info["theory"].items() if name != EMULATOR}
    return info, info | {"theory": load_emulator("lcdm").config.theory | others}


def _models(packages: Packages) -> list[ModelView]:
    return [model_of(info) for info in planck_runs(packages.path)]


def _compare(models: list[ModelView], points: list[dict[str, float]]) -> JobResult:
    """Plik-lite's chi-squared and the log-posterior, with one row for the emulator and one for CAMB."""
    chi2, log_posteriors = [], []
    for model in models:
        values = np.array([[point[name] for name in model.sampled] for point in points])
        rows = model.rows_at(values)
        chi2.append(model.table_of(values, rows)[f"chi2__{_PLIK}"])
        log_posteriors.append(rows[:, : model.terms].sum(axis=1))
    six = [[point[name] for name in _SIX] for point in points]
    return {"chi2": np.array(chi2), "logpost": log_posteriors, "points": six}


def _named(model: ModelView, point: Any) -> dict[str, float]:
    return dict(zip(model.sampled, point, strict=True))


def _on_chain(packages: Packages, seed: int, count: int) -> JobResult:
    models, samples = (
        _models(packages),
        run(planck_runs(packages.path)[0], seed=seed, max_samples=100 * count).samples,
    )
    rows = np.random.default_rng(seed).choice(samples.numrows, count, p=samples.weights / samples.norm)
    names = models[0].sampled
    return _compare(models, [{name: samples[name][row] for name in names} for row in rows])


def _in_box(packages: Packages, seed: int, count: int, width: float) -> JobResult:
    """Uniform points of the box whose amplitude is within this share of Planck's."""
    models, rng = _models(packages), np.random.default_rng(seed)
    others = _named(models[0], models[0].draw_near_reference(rng))
    draws = [_named(models[0], row) for row in models[0].draw_from_prior(rng, 20 * count)]
    kept = [draw for draw in draws if abs(1e-10 * np.exp(draw["logA"] - 2 * draw["tau"]) / _AMPLITUDE - 1) < width]
    return _compare(models, [others | {name: draw[name] for name in _SIX} for draw in kept[:count]])


def _step(packages: Packages) -> JobResult:
    """Close in on the largest jump of CAMB's chi-squared along ombh2, with the emulator as the smooth part."""
    models, (low, high) = _models(packages), load_emulator("lcdm").config.box.ranges["ombh2"]
    others = _named(models[0], models[0].draw_near_reference(np.random.default_rng(0))) | _FAR_CORNER
    for count in (41, *[5] * 6):
        line = np.linspace(low, high, count)
        chi2 = _compare(models, [others | {"ombh2": value} for value in line])["chi2"]
        largest = np.abs(np.diff(chi2[0] - chi2[1])).argmax()
        low, high = line[largest : largest + 2]
    return {"ombh2": [low, high], "chi2": chi2[:, largest : largest + 2]}


def report(results: Results) -> StudyReport:
    def joined(region: str, name: str, axis: int) -> Any:
        return np.concatenate([result[name] for key, result in results.items() if key[0] == region], axis=axis)

    rows = []
    for region, label in _REGIONS.items():
        ours, camb = joined(region, "chi2", 1)
        errors = np.abs(ours - camb)
        sizes = (f"{np.sqrt(np.mean(errors**2)):.3f}", f"{errors.max():.3f}", str((errors > _TOLERANCE).sum()))
        rows.append([label, str(len(camb)), f"{camb.max():.0f}", *sizes])
    points, (ours, camb) = joined("posterior", "points", 0), joined("posterior", "logpost", 1)
    shifts = (weighted_mean(points, np.exp(camb - ours)) - points.mean(axis=0)) / points.std(axis=0)
    headings = ["points from", "count", "highest chi2", "r.m.s.", "largest", f"over {_TOLERANCE}"]
    tables = [
        TextTable("Plik-lite's chi2, emulator less CAMB", headings, rows),
        TextTable(
            f"Reweighting {len(points)} samples with CAMB",
            ["", *_SIX],
            [["shift of the mean, in sigma", *(f"{shift:+.3f}" for shift in shifts)]],
        ),
    ]
    if step := results.get(("step", 0)):
        lines = [
            [f"{at:.9f}", *(f"{x:.2f}" for x in chi2)] for at, chi2 in zip(step["ombh2"], step["chi2"].T, strict=True)
        ]
        tables.append(
            TextTable("A step in CAMB's chi2, at a far corner of the box", ["ombh2", "emulator", "CAMB"], lines)
        )
    if found := results.get(("calibration", 0)):
        tables.append(recovery_table(found))
    return StudyReport(tables)
