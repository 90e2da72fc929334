"""A model's samples, best fit and evidence, with an emulator in place of its slow theories."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.examination import OutOfCalls, Samples
from ladder_likelihoods.emulator.learning import learn
from ladder_likelihoods.emulator.local import FENCE, Call, Patchwork, with_common_lengths
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.inference.component_errors import (
    ErrorWatch,
    errors_rejected,
    has_raised,
    least_log_p,
    raise_error_at,
)
from ladder_likelihoods.inference.findings import Ending
from ladder_likelihoods.inference.shared_model import SharedModel
from ladder_likelihoods.inference.slow_theories import SlowTheories
from ladder_likelihoods.inference.solve import Goal, Solution, peaks_in, solve
from ladder_likelihoods.inference.store import EvaluationStore
from ladder_likelihoods.sampling.adaptive import Failure

_MOST_PARAMETERS = 16
_ROUGH = Goal(400)  # for a posterior that only chooses the next calls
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

    The goal's `most_evaluations` is a cap on the calls of the real theories, and not on the emulator's evaluations.

    Raises:
        NotEmulable: With the reason.
    """
    slow = _EmulatedModel(shared, theories, store, goal, rng, report)
    solution, verdict, failure = learn(slow, shared.model.first_steps(), rng)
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
        found = replace(found, ending=Ending.STOPPED, failure=Failure.STOPPED.value, best_fit=None)
    return solution._replace(findings=found)


def calls_in(store: EvaluationStore, points: Array, row_length: int) -> list[Call]:
    """The calls that the store holds at these points. One at which a component raised counts as rejected."""
    rows, products = np.hsplit(store.rows_at(points), [row_length])
    return [
        Call(point, row, None if np.isneginf(own).all() else own)
        for point, row, own in zip(points, errors_rejected(rows), products, strict=True)
    ]


def has_whole_products(model: ModelView, theories: SlowTheories, calls: list[Call]) -> bool:
    """Whether the products that an emulator would keep of these calls give the likelihoods that the calls gave."""
    if not (worked := [call for call in calls if call.products is not None]):
        return True
    for (point, real, _), products in zip(
        worked, with_common_lengths(np.array([call[2] for call in worked])), strict=True
    ):
        rows = theories.rows_with(lambda _, kept=products: kept, model, point[None])  # type: ignore[misc]
        if not np.allclose(errors_rejected(rows)[0, : model.terms], real[: model.terms], rtol=1e-3, atol=0.02):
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
        places = enumerate(model.derived, start=model.terms)
        self.derived = {name: place for place, name in places if not name.startswith("chi2__")}
        self.periods, self.quantities, self.evaluations = model.periods[self.slow], theories.layout.quantities, 0
        self.nuisances = int((~self.slow & ~model.modes).sum())
        if not 1 <= self.slow.sum() <= _MOST_PARAMETERS:
            raise NotEmulable(f"it depends on {self.slow.sum()} sampled parameters, and not on 1 to {_MOST_PARAMETERS}")
        if not len(store):
            store.keep(first.point[None], np.append(first.row, np.asarray(first.products))[None])
        self.calls = calls_in(store, store.points, model.row_length)
        self._call_theories, self._is_checked = theories.call, False
        self._watch: ErrorWatch | None = None  # over the last posterior that was sampled
        self._effective_samples = 0.0

    @property
    def count(self) -> int:
        """The calls that the emulator took, without those that only check a worker or saved work."""
        return len(self.calls) + self._theories.calls - 1

    def wrapped(self, points: Array) -> Array:
        return self._model.wrapped(points)

    def allows(self, point: Array) -> bool:
        return self._model.allows(point)

    def call(self, points: Array) -> list[Call]:
        first, length, new = self._theories.first, self._model.row_length, self._store.missing(points)
        allowed = new[: int(np.clip(self._goal.most_evaluations - self.count, 0, len(new)))]
        if len(allowed):
            self._shared.start_workers(first.point, first.row)
        for done, rows in self._shared.slow_rows_at(allowed, self._call_theories):
            self._store.keep(done, rows)
            self.calls += calls_in(self._store, done, length)
            self._show_progress()
        if len(allowed) < len(new):
            raise OutOfCalls
        calls = calls_in(self._store, points, length)
        if calls and not self._is_checked:
            self._is_checked = True
            if not has_whole_products(self._model, self._theories, [first, *calls]):
                raise NotEmulable(
                    "a likelihood uses more of it than the numbers that every call has in its state, such as CAMBdata"
                )
        return calls

    def rows_with(self, emulator: Patchwork, points: Array) -> Array:
        self.evaluations += len(points)
        return errors_rejected(self._theories.rows_with(emulator, self._model, points))

    def sample(
        self, emulator: Patchwork, starts: Array, reach: float, final: bool, earlier: Samples | None
    ) -> Solution:
        def damping(points: Array) -> Array:
            """-ln of the Gaussian that keeps a posterior within `reach` of the emulator's regions."""
            return 0.5 * (emulator.radius(points) / reach) ** 2

        def evaluate(points: Array) -> Array:
            rows = watch.rows_at(points)
            rows[:, self.terms - 1] -= damping(points)
            return rows

        def report(effective_samples: float) -> None:
            self._effective_samples = effective_samples if final else 0

        self._watch = watch = self._watched(emulator, FENCE if math.isinf(reach) else math.inf, 0.5 if final else 0.0)
        goal = Goal(self._goal.effective_samples) if final else _ROUGH
        assert earlier is None or isinstance(earlier, Solution)
        near = starts, self.slow
        found = solve(self._model, evaluate, goal, self._rng, report, near=near, is_rough=not final, earlier=earlier)
        found.rows[:, self.terms - 1] += damping(found.points)
        return found

    def far_peaks(self, emulator: Patchwork, start: Array) -> list[Array]:
        return peaks_in(self._model, self._watched(emulator, math.inf, 0.0).rows_at, start, self.slow, self._rng)

    def is_clear_of_errors(self, emulator: Patchwork, samples: Samples) -> bool:
        assert self._watch is not None
        suspect = self._watch.error_among(samples.points, samples.weights, samples.rows)
        if suspect is not None:
            self.call(suspect[None])
        # The emulator tells what ln p would have been at each call that raised.
        points = self._store.points
        errors = points[has_raised(self._store.rows_at(points)) & (emulator.radius(points) < FENCE)]
        least = least_log_p(samples.rows[:, : self.terms].sum(axis=1), samples.weights)
        for point, row in zip(errors, self.rows_with(emulator, errors), strict=True):
            if row[: self.terms].sum() >= least or (suspect is not None and np.array_equal(point, suspect)):
                raise_error_at(self._model, point)
        return suspect is None

    def _watched(self, emulator: Patchwork, fence: float, least_votes: float) -> ErrorWatch:
        """The emulated posterior within `fence` sigma, where the theory has more than `least_votes` for working."""
        emulated = partial(self._theories.rows_with, emulator)

        def attempt(points: Array) -> Array:
            allowed = (emulator.radius(points) < fence) & (emulator.votes(points) > least_votes)
            rows = np.full((len(points), self._model.row_length), -np.inf)
            rows[allowed] = self._shared.rows_at(points[allowed], emulated)
            self.evaluations += int(allowed.sum())
            self._show_progress()
            return rows

        return ErrorWatch(self._model, attempt, is_real=False)

    def _show_progress(self) -> None:
        self._report(f"{self.count} calls of the theory, {self.evaluations} evaluations", self._effective_samples)
