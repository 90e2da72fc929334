"""Adaptive's emulation of CAMB and CLASS during a run, against the real codes. This needs both, and Planck's data."""

import logging
import math
import tempfile
import time
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.emulator.local import LocalEmulator, Region
from ladder_likelihoods.emulator.verdict import EmulatedPosterior, judge_emulator
from ladder_likelihoods.inference.emulation import calls_in
from ladder_likelihoods.inference.emulator_test import real_log_posteriors
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.inference.slow_theories import find_slow_theories
from ladder_likelihoods.inference.solve import Goal
from ladder_likelihoods.inference.store import EvaluationStore
from ladder_likelihoods.results import result as results
from ladder_likelihoods.run_files import CALLS, MARKS
from ladder_likelihoods.runs.inputs import read_input
from ladder_likelihoods.runs.run import run
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.runs import flat, sample
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport

_FURTHER, _CHAIN = 100, 2000  # samples by the real theory; accepted slow steps of mcmc
_SEEDS = 3
_FAST = ("logA", "ns")  # these need no new transfer functions
_SHIPPED = [f"planck_{name}" for name in ("w0wa", "mnu", "nnu", "omk", "bao_grb", "inverse_ladder")]
_PLANCK_ALONE = {"likelihood.BAO": None, "likelihood.Supernovae": None}
# 5 sigma from the peak in each parameter, with no hint of their widths.
_FAR = {"theta_MC_100": 1.0425, "ombh2": 0.0219, "omch2": 0.1215, "logA": 3.13, "ns": 0.952, "tau": 0.1}
_CLASS = {
    "theory": {"classy": {"path": "global", "extra_args": {"N_ncdm": 1, "m_ncdm": 0.06, "N_ur": 2.0308}}},
    "params": {
        "H0": flat(40, 100, 67.5, 0.2),
        "omega_b": flat(0.005, 0.1, 0.0224, 1e-4),
        "omega_cdm": flat(0.01, 0.99, 0.119, 5e-4),
        "ln_A_s_1e10": flat(1.61, 3.91, 3.05, 0.005),
        "n_s": flat(0.8, 1.2, 0.965, 0.002),
        "tau_reio": flat(0.01, 0.8, 0.055, 0.003),
        "Omega_m": None,
    },
}
CASES: dict[str, tuple[str, Info]] = {name: (name, {}) for name in _SHIPPED} | {
    "a start 5 sigma away": (
        "planck_bao_grb",
        {
            f"params.{name}.{key}": value
            for name, ref in _FAR.items()
            for key, value in (("ref", ref), ("proposal", None))
        },
    ),
    "CLASS, in H0": ("planck_nnu", _CLASS),
    "curvature from Planck alone": ("planck_omk", _PLANCK_ALONE),
    # CAMB fails where H0 would pass 100, which cuts this posterior near its peak.
    "w from Planck alone": ("planck_w0wa", _PLANCK_ALONE | {"params.wa": 0}),
}


def jobs(plan: Plan) -> dict[Any, Job]:
    """Each run uses every core, so give `ladder validate` -j 1."""
    names, seeds = (["planck_bao_grb"], 1) if plan.quick else (list(CASES), _SEEDS)
    found = {(name, seed): partial(case, plan.packages, name, seed) for seed in range(seeds) for name in names}
    return found | {("planck_fast", 0): partial(_shipped_emulator, plan.packages)}


def case(packages: Packages, name: str, seed: int) -> JobResult:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        info = read_input(*CASES[name], {"debug": logging.ERROR})[1]
        result = run(info, seed=seed, output=folder, packages_path=packages.path)
        return {"seconds": time.perf_counter() - started} | checked(result, with_mcmc=name in _SHIPPED and seed == 0)


def checked(result: results.Result, with_mcmc: bool) -> JobResult:
    """Further calls of the real theory at the run's samples, and the calls that mcmc would need."""
    model, posterior = result.record.model(), result.posterior
    rows, started = posterior.draw_rows(_FURTHER), time.perf_counter()
    real = real_log_posteriors(model, posterior.points[rows])
    each = (time.perf_counter() - started) / _FURTHER
    log_p = -posterior.table["minuslogpost"].to_numpy()
    further = judge_emulator(EmulatedPosterior(model.sampled, posterior.points, posterior.weights, log_p), rows, real)
    assert further is not None
    failed = [f"the theory failed at {len(rows) - further.samples} of those samples"] * (further.samples < len(rows))
    return _moments(result) | {
        "calls": result.theory_calls,
        "theory_seconds": each * (result.theory_calls or 0),
        "own": result.emulator_test.rms if result.emulator_test else math.nan,
        "rms": further.rms,
        "shift": max(map(abs, further.shifts.values())),
        "problems": "; ".join([*result.marks, *failed]),
        "mcmc": _mcmc_calls(result) if with_mcmc else math.nan,
    }


def _mcmc_calls(result: results.Result) -> float:
    """Those of Cobaya's mcmc for 2000 effective samples, on the emulated posterior.

    It is given the true covariance and a start at the peak, and steps in CAMB's fast parameters are free.
    """
    model, posterior, names = result.record.model(), result.posterior, result.record.sampled
    with silence():
        theories, points = find_slow_theories(model, Goal(2000), np.random.default_rng(1), True), posterior.points
    assert theories and result.files
    store = EvaluationStore(result.files.file(CALLS), MARKS[CALLS], len(names), model.row_length + theories.layout.size)
    learnt = calls_in(store, store.points, model.row_length)
    slow = model.depends_on(theories.names)
    region = Region.of(slow, model.periods[slow], points, posterior.weights)
    emulator = LocalEmulator.of(learnt, region, theories.layout.quantities, np.random.default_rng(0))
    costly, calls = region.slow & ~np.isin(names, _FAST), set()

    def log_p(**values: float) -> float:
        point = np.array([values[name] for name in names])
        calls.add(point[costly].tobytes())
        return float(theories.rows_with(emulator, model, point[None])[0, : model.terms].sum())

    start, rows = points[posterior.weights.argmax()], round(_CHAIN * (1 + 2 * (~costly).sum() / costly.sum()))
    reach = 20 * np.sqrt(posterior.covariance.diagonal())  # the real priors are in log_p
    params = {name: flat(at - far, at + far, at, far) for name, at, far in zip(names, start, reach, strict=True)}
    chain = sample(
        {"likelihood": {"emulated": {"external": log_p, "input_params": names}}, "params": params},
        blocking=[[1, list(compress(names, costly))], [2, list(compress(names, ~costly))]],
        covmat=posterior.covariance,
        covmat_params=names,
        max_samples=rows,
        oversample_thin=False,
        learn_proposal=False,
        Rminus1_stop=0,
    ).samples
    effective = min(chain.getEffectiveSamples(chain.index[name]) for name in compress(names, region.slow))
    return 2000 / effective * len(calls) * chain.numrows / rows  # less the burn-in


def _moments(result: results.Result) -> JobResult:
    columns = filter(None, map(result.posterior.column, (*_FAR, "H0", "omegam", "rdrag")))
    return {"moments": list(map(result.posterior.moments, columns))}


def _shipped_emulator(packages: Packages) -> JobResult:
    return _moments(
        run("planck_fast", {"sampler.Adaptive.effective_samples": 8000}, seed=0, packages_path=packages.path)
    )


def report(results: Results) -> StudyReport:
    rows, gaps = [], []
    reference, sigma = results["planck_fast", 0]["moments"].T
    for name, (shipped, _) in CASES.items():
        if not (runs := [result for (case, _), result in results.items() if case == name]):
            continue
        cells = [", ".join(filter(None, column)) for column in zip(*map(_cells, runs), strict=True)]
        mcmc = runs[0]["mcmc"] / max(result["calls"] for result in runs)
        rows.append([name, cells[0], "" if math.isnan(mcmc) else f"{mcmc:.0f}", *cells[1:]])
        if shipped == "planck_bao_grb":
            gap = max(np.abs((result["moments"][:, 0] - reference) / sigma).max() for result in runs)
            gaps.append(f"{gap:.2f} sigma in {name}")
    headings = ["run", "calls", "times fewer than mcmc", "seconds", "over those of its calls", "its own test"]
    headings += [f"r.m.s. at {_FURTHER} more", "largest shift", "problems"]
    note = "A value for each seed; mcmc is set against the costliest. Errors are in chi2, and shifts in sigma. "
    note += f"The means differ from planck_fast's by at most {', '.join(gaps)}."
    return StudyReport([TextTable("Slow theories, emulated during the run", headings, rows, note)])


def _cells(r: JobResult) -> list[str]:
    costs = [str(r["calls"]), f"{r['seconds']:.0f}", f"{r['seconds'] / r['theory_seconds']:.2f}"]
    return [*costs, f"{r['own']:.2f}", f"{r['rms']:.2f}", f"{r['shift']:.3f}", r["problems"]]
