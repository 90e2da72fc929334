"""What a built emulator's errors do to the posterior of the likelihoods that its configuration names."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.verdict import TEST_SAMPLES, TOLERANCE, EmulatedPosterior, judge_emulator
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.evaluation import AcrossCores, rows_at
from ladder_likelihoods.inference.posterior import solve

_EFFECTIVE_SAMPLES = 600


def model_with(config: Config, theory: dict[str, Any]) -> Any:
    """The configuration's likelihoods on this theory, with flat priors over the box."""
    priors = {
        name: {"prior": {"dist": "loguniform", "a": low, "b": high} if name in config.box.logarithmic else [low, high]}
        for name, (low, high) in config.box.ranges.items()
    }
    info = {"theory": theory, "likelihood": config.source["likelihood"], "params": priors | config.fixed}
    with advising(), building(), internals.silence():
        return internals.build_model(internals.with_defaults(info))


def verdict_on(config: Config, file: Path) -> str:
    """From fresh calls of the real theory at samples of the emulated posterior."""
    rng = np.random.default_rng(config.seed)
    try:
        emulated = model_with(config, {"ladder_likelihoods.Emulator": {"model": str(file), "error_modes": 0}})
        with internals.silence():
            weights, points, rows, _, _ = solve(
                emulated, partial(rows_at, emulated), _EFFECTIVE_SAMPLES, rng, rough=True
            )
    except InputError as error:
        return f"PROBLEM: The emulator cannot serve these likelihoods. {error}"
    real, chosen = model_with(config, config.theory), rng.choice(len(points), TEST_SAMPLES, p=weights / weights.sum())
    with internals.silence(), AcrossCores(real) as evaluate:
        truth = evaluate(points[chosen])
    terms = len(real.prior) + len(real.likelihood)
    names, real_log_p = list(real.parameterization.sampled_params()), truth[:, :terms].sum(axis=1)
    posterior = EmulatedPosterior(names, points, weights, rows[:, :terms].sum(axis=1))
    verdict = judge_emulator(posterior, chosen, real_log_p)
    if verdict is None or verdict.samples < len(chosen):
        return "PROBLEM: The real theory fails at some samples of the emulated posterior. Narrow the ranges."
    advice = f" PROBLEM: It fails the test of {TOLERANCE} r.m.s. Give it more runs, or narrower ranges."
    return f"On the posterior of {', '.join(real.likelihood)}: {verdict}{advice * (not verdict.passes())}"
