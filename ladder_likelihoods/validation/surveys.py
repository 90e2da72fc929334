"""Adaptive on other teams' likelihoods, against the values that they published.

This needs CAMB, Cobaya's data for Planck's lensing and DES Y1, and candl, which holds those of ACT and SPT.
"""

import logging
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.runs.inputs import ADAPTIVE
from ladder_likelihoods.runs.run import run
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.runs import flat, gaussian
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport

_FOREGROUND_REACH = 8  # sigma of its Gaussian prior, at which one of SPT's foreground parameters ends
_AMPLITUDE = {"logA": flat(1.61, 3.91, 3.05, 0.05) | {"drop": True}, "As": {"value": "lambda logA: 1e-10*np.exp(logA)"}}
_GROWTH = {
    "omegam": None,
    "sigma8": None,
    "S8": {"derived": "lambda sigma8, omegam: sigma8 * (omegam / 0.3)**0.5"},
    "S8_lensing": {"derived": "lambda sigma8, omegam: sigma8 * (omegam / 0.3)**0.25"},
    "sigma8_omegam": {"derived": "lambda sigma8, omegam: sigma8 * omegam**0.25"},
}


class PublishedRun(NamedTuple):
    """A function that gives a run's input, and the mean and sigma that its `source` gives for some parameters."""

    info: Callable[[], Info]
    source: str
    published: dict[str, tuple[float, float]]


def _with_camb(likelihood: Info, params: Info, **settings: Any) -> Info:
    camb = {"path": "global", "extra_args": {"num_massive_neutrinos": 1, "nnu": 3.044, **settings}}
    return {"theory": {"camb": camb}, "likelihood": likelihood, "params": params | {"mnu": 0.06} | _GROWTH}


def _from_candl(data: str, **options: Any) -> Info:
    entry = {"class": "candl.interface.CandlCobayaLikelihood", "data_set_file": f"candl.data.{data}", "feedback": False}
    return {data: entry | options}


def _cmb_lensing(likelihood: Info, accuracy: int) -> Info:
    """With the priors of Planck 2018 VIII, for lensing alone."""
    params = _AMPLITUDE | {"ns": gaussian(0.96, 0.02), "H0": flat(40, 100, 68, 1), "ombh2": gaussian(0.0222, 0.0005)}
    params |= {"omch2": flat(0.001, 0.99, 0.12, 0.005), "tau": 0.055}
    return _with_camb(likelihood, params, lens_potential_accuracy=accuracy)


def _des_y1(probes: str) -> Info:
    """With DES's priors, but for a fixed neutrino mass."""
    params = {
        "As_1e9": flat(0.5, 5, 2.2, 0.1) | {"drop": True},
        "ns": flat(0.87, 1.07, 0.965, 0.02),
        "H0": flat(55, 91, 68, 2),
        "Om": flat(0.1, 0.9, 0.3, 0.02) | {"drop": True},
        "Ob": flat(0.03, 0.07, 0.048, 0.004) | {"drop": True},
        "As": {"value": "lambda As_1e9: 1e-9 * As_1e9"},
        "ombh2": {"value": "lambda Ob, H0: Ob * (H0 / 100)**2"},
        "omch2": {"value": "lambda Om, Ob, H0: (Om - Ob) * (H0 / 100)**2 - 0.000644"},  # less the neutrinos
        "tau": 0.055,
    }
    return _with_camb({f"des_y1.{probes}": None}, params, halofit_version="takahashi")


def _spt3g_2018() -> Info:
    """Candl applies the Gaussian priors of tau and of the 33 nuisance parameters, so those here are wide and flat."""
    import candl
    import candl.data

    params = _AMPLITUDE | {
        "logA": flat(1.61, 3.91, 3.05, 0.001) | {"drop": True},
        "ns": flat(0.8, 1.2, 0.965, 0.002),
        "theta_MC_100": flat(0.5, 10, 1.04109, 0.0002) | {"drop": True},
        "cosmomc_theta": {"value": "lambda theta_MC_100: theta_MC_100 / 100", "derived": False},
        "ombh2": flat(0.005, 0.1, 0.0224, 0.0001),
        "omch2": flat(0.001, 0.99, 0.12, 0.0005),
        "tau": flat(0.01, 0.8, 0.055, 0.003),
        "H0": None,
    }
    for prior in candl.Like(candl.data.SPT3G_2018_TTTEEE_multifreq, feedback=False).priors:
        for name, centre, variance in zip(
            prior.par_names, prior.central_value.tolist(), prior.prior_covariance.diagonal().tolist(), strict=True
        ):
            params.setdefault(name, _spt_nuisance(name, centre, variance**0.5))
    likelihood = _from_candl("SPT3G_2018_TTTEEE_multifreq", clear_internal_priors=False)
    return _with_camb(likelihood, params, lens_potential_accuracy=1, theta_H0_range=[20, 100])


def _spt_nuisance(name: str, centre: float, sigma: float) -> Info:
    if name.startswith(("Tcal", "Ecal")):
        return flat(0.8, 1.2, centre, 0.003)
    is_power = "Poisson" in name or (name.endswith("_Amp") and "Corr" not in name)
    low, high = centre - _FOREGROUND_REACH * sigma, centre + _FOREGROUND_REACH * sigma
    return flat(max(low, 0) if is_power else low, high, centre, sigma / 4)


SURVEYS = {
    "planck_lensing_only": PublishedRun(
        partial(_cmb_lensing, {"planck_2018_lensing.CMBMarged": None}, 1),
        "Planck 2018 VIII",
        {"sigma8_omegam": (0.589, 0.020)},
    ),
    "act_dr6_lensing": PublishedRun(
        partial(_cmb_lensing, _from_candl("ACT_DR6_Lens_only", lensing=True), 4),
        "Qu et al., arXiv:2304.05202",
        {"S8_lensing": (0.818, 0.022)},
    ),
    "spt3g_2018": PublishedRun(_spt3g_2018, "SPT-3G 2018 TT/TE/EE", {"H0": (68.3, 1.5), "S8": (0.797, 0.042)}),
    "des_y1_shear": PublishedRun(partial(_des_y1, "shear"), "Troxel et al., arXiv:1708.01538", {"S8": (0.782, 0.027)}),
    "des_y1_joint": PublishedRun(
        partial(_des_y1, "joint"), "DES, arXiv:1708.01530v1", {"S8": (0.783, 0.023), "omegam": (0.264, 0.026)}
    ),
}


def jobs(plan: Plan) -> dict[Any, Job]:
    """A quick plan has only Planck's lensing. SPT and DES take up to an hour of one core each."""
    if not plan.quick and find_spec("candl") is None:
        raise InputError(
            "ACT's and SPT's data come with candl. Install it: pip install 'ladder-likelihoods[validate]'."
        )
    return {name: partial(case, plan.packages, name, 0) for name in list(SURVEYS)[: 1 if plan.quick else None]}


def case(packages: Packages, name: str, seed: int) -> JobResult:
    """One run, with its costs and the mean and sigma of each parameter that was published."""
    survey, started = SURVEYS[name], time.perf_counter()
    info = survey.info() | {"sampler": {ADAPTIVE: None}, "debug": logging.ERROR}
    result = run(info, seed=seed, packages_path=packages.path)
    return {
        "seconds": time.perf_counter() - started,
        "parameters": len(result.record.sampled),
        "calls": result.theory_calls,
        "evaluations": result.evaluations,
        "effective": result.posterior.effective_samples,
        "moments": list(map(result.posterior.moments, survey.published)),
        "problems": "; ".join(result.marks),
    }


def report(results: Results) -> StudyReport:
    costs, values = [], []
    for name, found in results.items():
        counts = [f"{found[key]:.0f}" for key in ("parameters", "calls", "evaluations", "effective", "seconds")]
        costs.append([name, *counts, found["problems"]])
        for (parameter, paper), ours in zip(SURVEYS[name].published.items(), found["moments"], strict=True):
            numbers = [with_error(*ours), with_error(*paper), f"{(ours[0] - paper[0]) / paper[1]:+.2f}"]
            values.append([name, parameter, *numbers, SURVEYS[name].source])
    cost_headings = ["run", "parameters", "calls of CAMB", "evaluations", "effective samples", "seconds", "problems"]
    value_headings = ["run", "parameter", "found", "published", "shift in sigma", "source"]
    note = (
        "S8_lensing is sigma8 (omegam / 0.3)^0.25, and sigma8_omegam is sigma8 omegam^0.25. DES's papers also vary the "
        "neutrino mass, so those values need not agree closely, and their two errors are averaged."
    )
    return StudyReport(
        [
            TextTable("Other teams' likelihoods: the cost", cost_headings, costs),
            TextTable("Other teams' likelihoods: the values", value_headings, values, note),
        ]
    )
