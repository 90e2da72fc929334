"""What a built emulator's errors do to the posterior of the likelihoods that its configuration names."""

from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.adapter.inputs import with_defaults
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.verdict import TEST_SAMPLES, TOLERANCE, EmulatedPosterior, judge_emulator
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.pool import Pool
from ladder_likelihoods.inference.shared_model import SharedModel, WorkersDisagree
from ladder_likelihoods.inference.solve import Goal, solve

_GOAL = Goal(600)


def model_with(config: Config, theory: dict[str, Any]) -> ModelView:
    """The configuration's likelihoods on this theory, with flat priors over the box."""
    priors = {
        name: {"prior": {"dist": "loguniform", "a": low, "b": high} if name in config.box.logarithmic else [low, high]}
        for name, (low, high) in config.box.ranges.items()
    }
    info = {"theory": theory, "likelihood": config.source["likelihood"], "params": priors | config.fixed}
    with advising(info), building(), silence():
        return ModelView.built_from(with_defaults(info))


def verdict_on(config: Config, file: Path, workers: int | None) -> str:
    """A sentence on the emulator in this file, from fresh calls of the real theory at samples of its posterior."""
    rng = np.random.default_rng(config.seed)
    try:
        emulated = model_with(config, {"ladder_likelihoods.Emulator": {"model": str(file), "error_modes": 0}})
        with silence():
            weights, points, rows, *_ = solve(emulated, emulated.rows_at, _GOAL, rng, is_rough=True)
    except InputError as error:
        return f"PROBLEM: The emulator cannot serve these likelihoods. {error}"
    real, chosen = model_with(config, config.theory), rng.choice(len(points), TEST_SAMPLES, p=weights / weights.sum())
    posterior = EmulatedPosterior(real.sampled, points, weights, rows[:, : real.terms].sum(axis=1))
    verdict = judge_emulator(posterior, chosen, real_log_posteriors(real, points[chosen], workers))
    if verdict is None or verdict.samples < len(chosen):
        return "PROBLEM: The real theory fails at some samples of the emulated posterior. Narrow the ranges."
    failure = f" PROBLEM: It fails the test of {TOLERANCE} r.m.s. Give it more runs, or narrower ranges."
    likelihoods = ", ".join(like.name for like in real.likelihoods)
    return f"On the posterior of {likelihoods}: {verdict}{'' if verdict.passes() else failure}"


def real_log_posteriors(model: ModelView, points: Array, workers: int | None = None) -> Array:
    """ln p of a slow model at each point, on this machine's cores."""
    with silence(), Pool(workers) as pool, SharedModel(model, pool) as shared:
        shared.start_workers(points[0], model.row_at(points[0]))
        try:
            rows = np.vstack([rows for _, rows in shared.slow_rows_at(points, ModelView.rows_at)])
        except WorkersDisagree:
            shared.go_on_alone()
            rows = model.rows_at(points)
    return rows[:, : model.terms].sum(axis=1)
