"""Adaptive against long mcmc chains on the shipped runs, and against exact answers on hard cases."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.files import shipped
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.moments import mean_and_sigma
from ladder_likelihoods.runs.inputs import ADAPTIVE
from ladder_likelihoods.runs.run import run
from ladder_likelihoods.sampling.adaptive import sample_posterior
from ladder_likelihoods.sampling.target import Target
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.hard_cases import CASES, HardCase
from ladder_likelihoods.validation.held_out_cases import HELD_OUT
from ladder_likelihoods.validation.runs import shipped_run
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport

# The rows of each long chain, which make it worth a few thousand independent samples.
_ROWS = {"gp_dark_energy": 300_000, "cc_grb_wcdm": 250_000, "planck_fast": 120_000}
_USUAL_ROWS = 80_000
_SEEDS = range(100, 103)  # which are not those of the tests
_FEWEST_EXACT = 200_000
_LIMITS = np.array([0.1, 0.07, 0.25])  # for a mean in sigma, an error as a share, and a 95% limit in sigma


def jobs(plan: Plan) -> dict[Any, Job]:
    infos = {name: shipped_run(name) for name in (["sn_bao_lcdm"] if plan.quick else shipped("yaml", ".yaml"))}
    names = [name for name, info in infos.items() if ADAPTIVE in info["sampler"] and "camb" not in info["theory"]]
    seeds = _SEEDS[: 1 if plan.quick else None]
    found: dict[Any, Job] = {}
    for name in names:
        found["mcmc", name] = partial(
            _long_chain, plan.packages, name, 10_000 if plan.quick else _ROWS.get(name, _USUAL_ROWS)
        )
        found |= {(name, seed): partial(_shipped, plan.packages, name, seed) for seed in seeds}
    for kind, cases in ("exact", CASES), ("held out", HELD_OUT):
        for name in list(cases)[: 1 if plan.quick else None]:
            found[kind, name] = partial(_by_name, exact_answer, name)
            found |= {(name, seed): partial(_by_name, hard_case, name, seed) for seed in seeds}
    return found


def _by_name(function: Callable[..., JobResult], name: str, *arguments: int) -> JobResult:
    return function((CASES | HELD_OUT)[name], *arguments)


def summary(values: Array, weights: Array) -> Array:
    """Rows of the means, the standard deviations, and the two 95% limits."""
    weights = weights / weights.sum()
    order = np.argsort(values, axis=0)
    limits = [
        np.interp((0.025, 0.975), np.cumsum(weights[rows]), column[rows])
        for column, rows in zip(values.T, order.T, strict=True)
    ]
    return np.vstack([*mean_and_sigma(values, weights), np.transpose(limits)])


def worst_errors(found: Array, truth: Array) -> Array:
    """Of any mean, any error and any limit, from two summaries."""
    gaps = np.abs(found - truth) / truth[1]
    return np.array([gaps[0].max(), gaps[1].max(), gaps[2:].max()])


def _of_run(packages: Packages, name: str, changes: dict[str, Any], **options: Any) -> tuple[Any, JobResult]:
    result = run(name, changes | {"debug": logging.ERROR}, packages_path=packages.path, **options)
    posterior = result.posterior
    numbers = summary(posterior.table[posterior.shown].to_numpy(), posterior.weights)
    return result, {"summary": numbers, "evaluations": result.evaluations, "worth": posterior.effective_samples}


def _long_chain(packages: Packages, name: str, rows: int) -> JobResult:
    options = {"Rminus1_stop": 0, "learn_every": "200d", "proposal_scale": 1.9}
    options |= {"oversample_power": 0.6} if name == "planck_fast" else {"oversample_power": 0, "measure_speeds": False}
    return _of_run(packages, name, {"sampler": {"mcmc": options}}, seed=0, max_samples=rows)[1]


def _shipped(packages: Packages, name: str, seed: int) -> JobResult:
    result, found = _of_run(packages, name, {}, seed=seed)
    return found | {"evidence": (result.log_evidence, result.log_evidence_error), "problem": bool(result.problems)}


def exact_answer(case: HardCase) -> JobResult:
    """The summary and ln Z, from exact draws."""
    rng, size = np.random.default_rng(0), max(4_000_000 // len(case.low), _FEWEST_EXACT)
    values = case.exact(lambda columns: rng.standard_normal((size, columns)))
    values = values[((values > case.low) & (values < case.high)).all(axis=1)]
    log_evidence = np.log(len(values) / size) - np.log(np.subtract(case.high, case.low)).sum()
    return {"summary": summary(values, np.ones(len(values))), "log_evidence": log_evidence}


def target_of(case: HardCase) -> Target:
    span = np.subtract(case.high, case.low)
    return Target(
        span > 0,
        lambda points: case.low + span * special.ndtr(points),
        lambda values: case.log_density(values)[:, None],
    )


def hard_case(case: HardCase, seed: int) -> JobResult:
    """What Adaptive finds, with its cost."""
    target = target_of(case)
    outcome = sample_posterior(target, 2000, np.random.default_rng(seed))
    return {
        "summary": summary(outcome.draws.at.values, outcome.draws.weights),
        "evaluations": target.evaluations,
        "evidence": tuple(outcome.evidence),
        "problem": bool(outcome.failure),
    }


def _cost(result: JobResult) -> float:
    """Evaluations for each effective sample."""
    return float(result["evaluations"] / result["worth"])


def report(results: Results) -> StudyReport:
    rows: dict[str, list[list[str]]] = {"mcmc": [], "exact": [], "held out": []}
    for (kind, name), truth in results.items():
        if kind not in rows:
            continue
        seeds = [result for key, result in results.items() if key[0] == name]
        trusted = [result for result in seeds if not result["problem"]]
        errors = np.array([worst_errors(result["summary"], truth["summary"]) for result in trusted or seeds])
        evidence, quoted = np.transpose([result["evidence"] for result in trusted or seeds])
        evaluations, (mean, error, limit) = np.median([result["evaluations"] for result in seeds]), errors.max(axis=0)
        row = [name, f"{evaluations:.0f}", f"{mean:.3f}", f"{error:.1%}", f"{limit:.2f}"]
        row += [str(len(seeds) - len(trusted)), str((errors > _LIMITS).any(axis=1).sum() if trusted else 0)]
        if kind == "mcmc":
            scatter = evidence.std(ddof=min(1, len(evidence) - 1))
            saving = _cost(truth) / np.median(list(map(_cost, seeds)))
            row += [f"{evidence.mean():.2f}", f"{scatter:.3f}", f"{quoted.mean():.3f}"]
            row += [f"{truth['worth']:.0f}", f"{saving:.1f}"]
        else:
            gaps = evidence - truth["log_evidence"]
            row += [f"{np.abs(gaps).max():.3f}", f"{np.sqrt(np.mean((gaps / quoted) ** 2)):.1f}"]
        rows[kind].append(row)
    common = ["evaluations", "mean", "error", "95% limit", "problems", "seeds past a target"]
    exact_headings = ["case", *common, "ln Z off by", "r.m.s. pull"]
    note = "The worst of any parameter at any seed with no problem. Means and limits are in sigma."
    return StudyReport(
        [
            TextTable(
                "Adaptive against long mcmc chains",
                ["run", *common, "ln Z", "its scatter", "quoted", "chain's worth", "times fewer"],
                rows["mcmc"],
                note,
            ),
            TextTable("Adaptive against exact answers", exact_headings, rows["exact"], note),
            TextTable(
                "Adaptive against exact answers that it was not tuned on", exact_headings, rows["held out"], note
            ),
        ]
    )
