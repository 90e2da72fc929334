"""Adaptive against mcmc and nautilus, and whole commands against release 0.2.0, which is taken from git."""

import io
import logging
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import cobaya
import numpy as np
from cobaya.yaml import yaml_load_file
from timing import LADDER, command, compare, once

import ladder_likelihoods as ll
from ladder_likelihoods.inference.unit_prior import UnitPrior
from ladder_likelihoods.validation.runs import model_of, shipped_run

RELEASE = "a54cfca"
SEEDS = range(3)
QUIET = {"debug": logging.ERROR}
RUNS = ("bao_calibration", "sn_bao_cmb_w0wa", "cc_grb_wcdm", "gp_dark_energy", "planck_fast")


def tuned_mcmc(release, name):
    """The options that release 0.2.0 gave mcmc in this run."""
    return {"sampler": yaml_load_file(str(release / "yaml" / f"{name}.yaml"))["sampler"]}


def timed_run(name, changes, seed):
    start = time.perf_counter()
    result = ll.run(name, changes | QUIET, seed=seed)
    return time.perf_counter() - start, result.evaluations / result.posterior.effective_samples


def evaluations(release):
    print(f"{'Medians over seeds':20}{'evaluations for each effective sample':>44}{'seconds in ll.run':>33}")
    print(f"{'':20}{'mcmc':>11}{'Adaptive':>11}{'(range)':>14}{'ratio':>8}{'mcmc':>11}{'Adaptive':>11}{'ratio':>11}")
    for name in RUNS:
        ours = np.array([timed_run(name, {}, seed) for seed in SEEDS])
        theirs = np.array([timed_run(name, tuned_mcmc(release, name), seed) for seed in SEEDS])
        (seconds, cost), (chain_seconds, chain_cost) = np.median(ours, axis=0), np.median(theirs, axis=0)
        spread = f"{ours[:, 1].min():.1f}-{ours[:, 1].max():.1f}"
        print(
            f"{name:20}{chain_cost:11.0f}{cost:11.1f}{spread:>14}{chain_cost / cost:8.1f}"
            f"{chain_seconds:11.1f}{seconds:11.1f}{chain_seconds / seconds:11.1f}",
            flush=True,
        )


def nested(release):
    from nautilus import Sampler
    from scipy.special import ndtri

    model = model_of(shipped_run("bao_calibration"))
    prior = UnitPrior(model)
    sampler = Sampler(
        lambda shares: prior.parameters(ndtri(shares)[None])[0],
        model.log_likelihood,
        n_dim=len(model.sampled),
        seed=0,
    )
    times = {"nautilus": once(lambda: sampler.run(n_eff=2000, discard_exploration=True))}
    results = []
    times["Adaptive"] = once(lambda: results.append(ll.run("bao_calibration", seed=0)))
    compare("2000 effective samples and ln Z of bao_calibration", times, "Adaptive")
    print(f"  ln Z: nautilus {sampler.log_z:.3f}, Adaptive {results[0].log_evidence:.3f}")


def commands(release):
    old = ["env", f"PYTHONPATH={release}", *LADDER]
    for name in ("bao_calibration", "planck_fast"):
        times = [[command(*start, "run", name, "--seed", seed)[0] for start in (LADDER, old)] for seed in SEEDS]
        compare(
            f"ladder run {name}, to the plot", dict(zip(("now", "0.2.0"), np.median(times, axis=0), strict=True)), "now"
        )


def overhead(release):
    """The same chain through either interface, with files and without."""
    info = shipped_run("bao_calibration") | tuned_mcmc(release, "bao_calibration") | QUIET
    info["sampler"]["mcmc"] |= {"seed": 0, "Rminus1_stop": 0, "max_samples": 30_000}
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            "cobaya.run": lambda: cobaya.run(info, output=False),
            "ll.run": lambda: ll.run(info),
            "cobaya.run, with files": lambda: cobaya.run(info, output=f"{folder}/a", force=True),
            "ll.run, with files and the summary": lambda: ll.run(info, output=folder, force=True),
        }
        times = np.min([[once(call) for call in calls.values()] for _ in range(3)], axis=0)
    compare("30,000 samples of bao_calibration by mcmc", dict(zip(calls, times, strict=True)), "cobaya.run")


if __name__ == "__main__":
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True, check=True
    )
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(scratch, filter="data")
        parts = {part.__name__: part for part in (evaluations, nested, commands, overhead)}
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
