"""A model's samples, best fit and evidence, with an emulator in place of its slow theories."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.learning import learn
from ladder_likelihoods.emulator.local import FENCE, Call, LocalEmulator
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.inference.findings import Ending
from ladder_likelihoods.inference.shared_model import SharedModel
from ladder_likelihoods.inference.slow_theories import SlowTheories
from ladder_likelihoods.inference.solve import Goal, Solution, solve
from ladder_likelihoods.inference.store import EvaluationStore
from ladder_likelihoods.sampling.adaptive import STOPPED

_MOST_PARAMETERS = 16
_ROUGH = Goal(600)  # for a posterior that only chooses the next calls
Report = Callable[[str, float], None]  # is told what has been spent, in words, and the effective sample size


def solve_emulated(
    shared: SharedModel,
    theories: SlowTheories,
    store: EvaluationStore,
    goal: Goal,
    rng: np.random.Generator,
    report: Report,
) -> Solution:
    """Learn the theories where the posterior is, starting from any calls in the `store`, which gets the new ones.

    Raises:
        NotEmulable: With the reason.
    """
    slow = _EmulatedModel(shared, theories, store, goal, rng, report)
    solution, verdict, failure = learn(slow, shared.model.first_steps(), rng, goal.most_draws)
    assert isinstance(solution, Solution)
    found = replace(solution.findings, evaluations=slow.evaluations, emulated=theories.names, theory_calls=slow.count)
    if verdict:
        error = math.hypot(found.log_evidence_error, verdict.rms / 2 / verdict.samples**0.5)
        found = replace(
            found, test=verdict, log_evidence=found.log_evidence + verdict.log_ratio, log_evidence_error=error
        )
    if failure:
        found = replace(found, ending=Ending.EMULATOR_FAILED, failure=failure, best_fit=None)
    elif not verdict:
        found = replace(found, ending=Ending.STOPPED, failure=STOPPED, best_fit=None)
    return solution._replace(findings=found)


def calls_in(store: EvaluationStore, points: Array, row_length: int) -> list[Call]:
    """The calls that the store holds at these points."""
    rows, products = np.hsplit(store.rows_at(points), [row_length])
    return [
        Call(point, row, None if np.isneginf(own).all() else own)
        for point, row, own in zip(points, rows, products, strict=True)
    ]


def has_whole_products(model: ModelView, theories: SlowTheories, calls: list[Call]) -> bool:
    """Whether the products that were kept of each call give the likelihoods that the call itself gave."""
    for point, real, products in calls:
        if products is None:
            continue
        try:
            row = theories.rows_with(lambda _, kept=products: kept.copy(), model, point[None])[0]  # type: ignore[misc]
        except Exception:  # a likelihood that misses a product may raise anything
            return False
        if not np.allclose(row[: model.terms], real[: model.terms], rtol=1e-3, atol=0.02):
            return False
    return True


class _EmulatedModel:
    """The `SlowModel` that `learn` needs. Its attributes and methods are described there."""

    def __init__(
        self,
        shared: SharedModel,
        theories: SlowTheories,
        store: EvaluationStore,
        goal: Goal,
        rng: np.random.Generator,
        report: Report,
    ):
        self._shared, self._model, self._theories, self._store = shared, shared.model, theories, store
        self._goal, self._rng, self._report = goal, rng, report
        model, first = shared.model, theories.first
        self.names, self.terms, self.slow = model.sampled, model.terms, model.depends_on(theories.names)
        self.derived = np.array([False] * model.terms + [not name.startswith("chi2__") for name in model.derived])
        self.quantities, self.evaluations = theories.layout.quantities, 0
        if not 1 <= self.slow.sum() <= _MOST_PARAMETERS:
            raise NotEmulable(f"it depends on {self.slow.sum()} sampled parameters, and not on 1 to {_MOST_PARAMETERS}")
        if not len(store):
            store.keep(first.point[None], np.append(first.row, np.asarray(first.products))[None])
        self.calls = calls_in(store, store.points, model.row_length)
        self._call_theories, self._is_checked = theories.call, False

    @property
    def count(self) -> int:
        """The calls that the emulator took, without those that only check a worker or saved work."""
        return len(self.calls) + self._theories.calls - 1

    def allows(self, point: Array) -> bool:
        return self._model.allows(point)

    def call(self, points: Array) -> list[Call]:
        first, length = self._theories.first, self._model.row_length
        self._shared.start_workers(first.point, first.row)
        for done, rows in self._shared.slow_rows_at(self._store.missing(points), self._call_theories):
            self._store.keep(done, rows)
            self.calls += calls_in(self._store, done, length)
            self._report(f"{self.count} calls of the theory", 0)
        calls = calls_in(self._store, points, length)
        if calls and not self._is_checked:
            self._is_checked = True
            if not has_whole_products(self._model, self._theories, [first, *calls]):
                raise NotEmulable("a likelihood uses more of it than the numbers in its state, such as CAMBdata")
        return calls

    def sample(self, emulator: LocalEmulator, start: Array, reach: float, final: bool) -> Solution:
        emulated = partial(self._theories.rows_with, emulator)
        fence, least_votes = FENCE if math.isinf(reach) else math.inf, 0.5 if final else 0.0

        def damping(points: Array) -> Array:
            """-ln of the Gaussian that keeps a posterior within `reach` of the emulator's region."""
            return 0.5 * (emulator.region.radius(points) / reach) ** 2

        def evaluate(points: Array) -> Array:
            self.evaluations += len(points)
            allowed = (emulator.region.radius(points) < fence) & (emulator.votes(points) > least_votes)
            rows = np.full((len(points), self._model.row_length), -np.inf)
            rows[allowed] = self._shared.rows_at(points[allowed], emulated)
            rows[:, self.terms - 1] -= damping(points)
            return rows

        def report(evaluations: int, effective_samples: float) -> None:
            self._report(f"{self.count} calls of the theory", effective_samples if final else 0)

        goal = self._goal if final else _ROUGH
        found = solve(self._model, evaluate, goal, self._rng, report, near=(start, self.slow), rough=not final)
        found.rows[:, self.terms - 1] += damping(found.points)
        return found
