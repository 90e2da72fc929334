"""A Cobaya model's samples, best fit and evidence, with a surrogate in place of its slow theories."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.learning import learn
from ladder_likelihoods.emulator.local import FENCE, Call, LocalEmulator
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.inference.calls import Calls
from ladder_likelihoods.inference.evaluation import AcrossMPI, row_length
from ladder_likelihoods.inference.minimize import first_steps
from ladder_likelihoods.inference.posterior import Solution, solve
from ladder_likelihoods.inference.processes import Processes
from ladder_likelihoods.inference.slow_theories import SlowTheories, rows_with
from ladder_likelihoods.sampling.adaptive import STOPPED

_MOST_PARAMETERS = 16
_ROUGH = 600  # effective samples of a posterior that only chooses the next calls


def solve_emulated(
    model: Any,
    theories: SlowTheories,
    effective_samples: float,
    rng: np.random.Generator,
    most_draws: float,
    report: Callable[[str, float], None],
    path: Path | None,
    ranks: AcrossMPI | None,
) -> Solution:
    """`report` is told what has been spent, and what the samples are worth. Calls are kept at `path`."""
    with Processes(model, ranks) as processes:
        slow = _SlowModel(model, theories, processes, path, (effective_samples, most_draws), rng, report)
        solution, verdict, failure = learn(slow, first_steps(model), rng, most_draws)
    assert isinstance(solution, Solution)
    found: dict[str, Any] = solution.findings | {
        "evaluations": slow.evaluations,
        "theory_calls": slow.count,
        "emulated": theories.names,
    }
    if verdict:
        found["test"] = verdict.plain()
        found["log_evidence"] += verdict.log_ratio
        found["log_evidence_error"] = math.hypot(found["log_evidence_error"], verdict.rms / 2 / verdict.samples**0.5)
    if failure:
        found |= {"failure": failure, "emulator_failed": True}
    elif not verdict:
        found["failure"] = STOPPED
    if found["failure"]:
        found.pop("best_fit", None)
    return solution._replace(findings=found)


class _SlowModel:
    """What `learn` needs of a Cobaya model."""

    def __init__(
        self,
        model: Any,
        theories: SlowTheories,
        processes: Processes,
        path: Path | None,
        goal: tuple[float, float],
        rng: np.random.Generator,
        report: Callable[[str, float], None],
    ):
        self._model, self._theories, self._processes = model, theories, processes
        self._calls = Calls(processes, theories, path)
        self._goal, self._rng, self._report, self._is_checked = goal, rng, report, False
        self.calls, self.quantities, self.evaluations = self._calls.made, theories.layout.quantities, 0
        self.names, self.terms = list(model.parameterization.sampled_params()), len(model.prior) + len(model.likelihood)
        self.slow = np.isin(self.names, internals.sampled_inputs(model, theories.names))
        derived = [not name.startswith("chi2__") for name in model.parameterization.derived_params()]
        self.derived = np.array([False] * self.terms + derived)
        if not 1 <= self.slow.sum() <= _MOST_PARAMETERS:
            raise NotEmulable(f"it depends on {self.slow.sum()} sampled parameters, and not on 1 to {_MOST_PARAMETERS}")

    @property
    def count(self) -> int:
        return len(self.calls) + self._calls.repeats + self._theories.calls - 1

    def allows(self, point: Array) -> bool:
        return bool(self._model.logprior(point) > -math.inf)

    def call(self, points: Array) -> list[Call]:
        calls = self._calls(points)
        self._report(f"{self.count} calls of the theory", 0)
        if calls and not self._is_checked:
            self._require_whole_products([self._theories.first, *calls])
            self._is_checked = True
        return calls

    def sample(self, emulator: LocalEmulator, start: Array, reach: float, final: bool) -> Solution:
        rows_at = self._processes.sharing(partial(rows_with, self._theories, emulator))

        def evaluate(points: Array) -> Array:
            self.evaluations += len(points)
            radii, votes = emulator.region.radius(points), emulator.votes(points)
            allowed = (radii < (FENCE if math.isinf(reach) else math.inf)) & (votes > 0.5 * final)
            rows = np.full((len(points), row_length(self._model)), -np.inf)
            rows[allowed] = rows_at(points[allowed])
            rows[:, self.terms - 1] -= 0.5 * (radii / reach) ** 2
            return rows

        def report(evaluations: int, effective: float) -> None:
            self._report(f"{self.count} calls of the theory", effective * final)

        goal = self._goal if final else (_ROUGH, math.inf)
        found = solve(
            self._model, evaluate, goal[0], self._rng, goal[1], report, near=(start, self.slow), rough=not final
        )
        found.rows[:, self.terms - 1] += 0.5 * (emulator.region.radius(found.points) / reach) ** 2
        return found

    def _require_whole_products(self, calls: list[Call]) -> None:
        """The numbers that were kept of a call must give the likelihoods that the call itself gave."""
        for point, real, products in calls:
            if products is None:
                continue
            try:
                row = rows_with(self._theories, lambda _: products.copy(), self._model, point[None])[0]  # noqa: B023
            except Exception:  # a likelihood that misses a product may raise anything
                row = np.full(len(real), np.nan)
            if not np.allclose(row[: self.terms], real[: self.terms], rtol=1e-3, atol=0.02):
                raise NotEmulable("a likelihood uses more of it than the numbers in its state, such as CAMBdata")
