"""A Cobaya model's samples, best fit and evidence, with a surrogate in place of its slow theories."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components import internals
from ladder_likelihoods.components.base import Component
from ladder_likelihoods.components.samplers.calls import Calls
from ladder_likelihoods.components.samplers.evaluation import AcrossMPI, row_length, rows_at
from ladder_likelihoods.components.samplers.minimize import reference_point
from ladder_likelihoods.components.samplers.posterior import Solution, solve
from ladder_likelihoods.emulator.learning import learn
from ladder_likelihoods.emulator.local import FENCE, Call, LocalEmulator
from ladder_likelihoods.emulator.products import Layout, NotEmulable
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.sampling.adaptive import STOPPED

_SLOW = 0.05  # seconds for a call
_MOST_PARAMETERS = 16
_MOST_TRIES = 200  # at a first point where the posterior is not zero
_ROUGH = 600  # effective samples of a posterior that only chooses the next calls


class SlowTheories(NamedTuple):
    names: list[str]
    layout: Layout
    first: Call
    calls: int  # that it took to find and time them


def slow_theories(model: Any, whatever_their_speed: bool, rng: np.random.Generator) -> SlowTheories | None:
    """Ours are never slow. If no other is, any other is taken `whatever_their_speed`."""
    others = [name for name, theory in internals.main_theories(model).items() if not isinstance(theory, Component)]
    if not others:
        return None
    point, calls = reference_point(model), 0
    for attempt in range(_MOST_TRIES):
        calls += int(model.logprior(point) > -math.inf)
        with internals.timing(model, others) as seconds:
            row = rows_at(model, point[None])[0]
        if row[0] > -math.inf:
            break
        # Farther and farther from the `ref`, towards random points of the prior.
        drawn, share = model.prior.sample(ignore_external=True, random_state=rng)[0], min(1, 0.01 * 1.3**attempt)
        point = (1 - share) * reference_point(model) + share * drawn
    else:
        if not whatever_their_speed and max(seconds.values()) < _SLOW:
            return None
        raise InputError(f"The posterior is zero at all of {_MOST_TRIES} starting points. Give each parameter a `ref`.")
    if _SLOW < max(seconds.values()) < 10 * _SLOW:  # a first call may load tables
        with internals.timing(model, others) as seconds:
            calls, row = calls + 1, rows_at(model, point[None])[0]
    if not (names := [name for name in others if seconds[name] > _SLOW] or others * whatever_their_speed):
        return None
    states = internals.states_of(model, names)
    assert states is not None
    layout = Layout.of(states)
    return SlowTheories(names, layout, Call(point, row, layout.vector(states)), calls)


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
    with Calls(model, theories.names, theories.layout, theories.first, path, ranks) as calls:
        slow = _SlowModel(model, theories, calls, partial(solve, model), (effective_samples, most_draws), rng, report)
        solution, verdict, failure = learn(slow, _first_steps(model), rng, most_draws)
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
    found["failure"] = found["failure"] or failure if verdict or failure else STOPPED
    if failure:
        found |= {"failure": failure, "emulator_failed": True}
    if found["failure"]:
        found.pop("best_fit", None)
    return solution._replace(findings=found)


def rows_with(model: Any, theories: SlowTheories, points: Array, products_at: Callable[[Array], Array]) -> Array:
    """As `rows_at`, with these products in place of the slow theories' own."""
    rows = np.empty((len(points), row_length(model)))
    with internals.standing_in(model, theories.names) as states:
        for row, point in zip(rows, points, strict=True):
            states |= theories.layout.products(products_at(point))
            row[:] = rows_at(model, point[None])[0]
    return rows


class _SlowModel:
    """What `learn` needs of a Cobaya model."""

    def __init__(
        self,
        model: Any,
        theories: SlowTheories,
        calls: Calls,
        solver: Callable[..., Solution],
        goal: tuple[float, float],
        rng: np.random.Generator,
        report: Callable[[str, float], None],
    ):
        self._model, self._theories, self._calls, self._solver = model, theories, calls, solver
        self._goal, self._rng, self._report, self._is_checked = goal, rng, report, False
        self.calls, self.quantities, self.evaluations = calls.made, theories.layout.quantities, 0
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
        def evaluate(points: Array) -> Array:
            self.evaluations += len(points)
            radii, votes = emulator.region.radius(points), emulator.votes(points)
            allowed = (radii < (FENCE if math.isinf(reach) else math.inf)) & (votes > 0.5 * final)
            rows = np.full((len(points), row_length(self._model)), -np.inf)
            with np.errstate(over="ignore"), internals.silence():  # of likelihoods that reject a wild guess
                rows[allowed] = rows_with(self._model, self._theories, points[allowed], emulator)
            rows[:, self.terms - 1] -= 0.5 * (radii / reach) ** 2
            return rows

        def report(evaluations: int, effective: float) -> None:
            self._report(f"{self.count} calls of the theory", effective * final)

        goal = self._goal if final else (_ROUGH, math.inf)
        found = self._solver(evaluate, goal[0], self._rng, goal[1], report, near=(start, self.slow), rough=not final)
        found.rows[:, self.terms - 1] += 0.5 * (emulator.region.radius(found.points) / reach) ** 2
        return found

    def _require_whole_products(self, calls: list[Call]) -> None:
        """The numbers that were kept of a call must give the likelihoods that the call itself gave."""
        for point, real, products in calls:
            if products is None:
                continue
            try:
                with internals.silence():
                    row = rows_with(self._model, self._theories, point[None], lambda _: products.copy())[0]  # noqa: B023
            except Exception:  # a likelihood that misses a product may raise anything
                row = np.full(len(real), np.nan)
            if not np.allclose(row[: self.terms], real[: self.terms], rtol=1e-3, atol=0.02):
                raise NotEmulable("a likelihood uses more of it than the numbers in its state, such as CAMBdata")


def _first_steps(model: Any) -> Array:
    """A parameter's `proposal`, or the width of its `ref`, or a small share of its prior."""
    proposals = model.parameterization.get_sampled_params_proposals().values()
    widths = [ref.std() if hasattr(ref, "std") and not np.isscalar(ref) else 0 for ref in model.prior.ref_pdf]
    priors = [np.ptp(pdf.interval(0.002)) for pdf in model.prior.pdf]
    return np.array([next(filter(None, each)) for each in zip(proposals, widths, priors, strict=True)], dtype=float)
