"""From a model to its posterior: on one process or many, emulated or not, anew or from saved work."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.errors import InputError, Outdated
from ladder_likelihoods.inference.component_errors import ErrorWatch, errors_rejected, raise_error_at
from ladder_likelihoods.inference.emulation import Report, calls_in, has_whole_products, solve_emulated
from ladder_likelihoods.inference.findings import Ending
from ladder_likelihoods.inference.reproduction import Checks, require_reproduced, spread_out
from ladder_likelihoods.inference.shared_model import SharedModel, WorkersDisagree
from ladder_likelihoods.inference.slow_theories import find_slow_theories
from ladder_likelihoods.inference.solve import Goal, Solution, solve
from ladder_likelihoods.inference.store import EvaluationStore
from ladder_likelihoods.run_files import CALLS, EVALUATIONS, MARKS, Root

_BLOCK = 256  # points between writes to the store


@dataclass
class PosteriorSearch:
    """One run of the adaptive sampler.

    The same `entropy` asks for the same points, so a run that resumes catches up from its store of evaluations.

    Attributes:
        emulate: True, False, or 'auto' for those theories that are slow.
        root: Where the stores are kept, or None to keep none.
    """

    goal: Goal
    entropy: int
    emulate: bool | str = False
    root: Root | None = None
    report: Report = lambda spent, effective_samples: None
    log: logging.Logger = logging.getLogger(__name__)  # noqa: RUF009

    def run(self, shared: SharedModel) -> Solution:
        """The samples and findings. It raises Outdated if the model does not reproduce what was saved."""
        self._stores: list[EvaluationStore] = []
        self._calls_spent = 0  # on an emulator that was given up
        try:
            return self._emulated(shared) or self._exact(shared)
        except WorkersDisagree:
            shared.go_on_alone()
            for store in self._stores:
                store.take_back()
        self.log.warning(
            "The model does not give the same numbers on several processes, perhaps since they share a scratch file. "
            "Starting again on one."
        )
        return self._emulated(shared) or self._exact(shared)

    def _exact(self, shared: SharedModel) -> Solution:
        model = shared.model
        store = self._open(EVALUATIONS, model, model.row_length)
        effective_samples = 0.0

        def attempt(points: Array) -> Array:
            new = store.missing(points)
            for start in range(0, len(new), _BLOCK):
                store.keep(block := new[start : start + _BLOCK], shared.rows_at(block))
                self.report(f"{len(store)} evaluations", effective_samples)
            return store.rows_at(points)

        def note(effective: float) -> None:
            nonlocal effective_samples
            effective_samples = effective

        watch = ErrorWatch(model, attempt, model.reference_point() if model.has_reference else None)
        goal = self.goal._replace(most_evaluations=max(2, self.goal.most_evaluations - self._calls_spent))
        solution = solve(model, watch.rows_at, goal, np.random.default_rng(self.entropy), note)
        is_whole = solution.findings.ending is not Ending.STOPPED
        if is_whole and (point := watch.error_among(solution.points, solution.weights, solution.rows)) is not None:
            raise_error_at(model, point)
        return solution._replace(findings=replace(solution.findings, checks=_checks_in(store, model)))

    def _emulated(self, shared: SharedModel) -> Solution | None:
        """None if the real theories are to be sampled. With `auto`, a run that resumes goes on as it began."""
        model, rng = shared.model, np.random.default_rng([self.entropy, 1])
        if not self.emulate or (self.emulate == "auto" and self._saved_start(EVALUATIONS, model) is not None):
            return None
        # The grid of a P(k) is that of the first call, so a run that resumes must start at the same point.
        start, store = self._saved_start(CALLS, model), None
        try:
            theories = find_slow_theories(model, self.goal, rng, self.emulate is True or start is not None, start)
            if theories is None:
                return None
            self.log.info("Emulating %s.", ", ".join(theories.names))
            store = self._open(CALLS, model, model.row_length + theories.layout.size)
            saved = calls_in(store, store.points[spread_out(store.points)], model.row_length) if len(store) else []
            if not has_whole_products(model, theories, saved):
                raise Outdated("The theory's products are not those that were saved.")
            solution = solve_emulated(shared, theories, store, self.goal, rng, self.report)
            # The clock chose the emulator as a quicker way to the same answer, and must not be why there is none.
            if (
                self.emulate == "auto"
                and not theories.is_declared
                and solution.findings.ending is Ending.EMULATOR_FAILED
            ):
                raise NotEmulable(solution.failure)
        except NotEmulable as error:
            if self.emulate is True:
                raise InputError(f"The theory cannot be emulated, since {error}. Set `emulate: false`.") from None
            self.log.warning(
                "The theory cannot be emulated, since %s. Sampling the real one, which takes thousands of calls.", error
            )
            self._calls_spent = 0 if store is None else len(store)
            return None
        return solution._replace(findings=replace(solution.findings, checks=_checks_in(store, model)))

    def _open(self, ending: str, model: ModelView, width: int) -> EvaluationStore:
        """The run's store of this name, once the model has reproduced what it holds."""
        path = self.root.file(ending) if self.root else None
        store = EvaluationStore(path, MARKS[ending], len(model.sampled), width)
        if len(store):
            require_reproduced(model, _checks_in(store, model))
        self._stores.append(store)
        return store

    def _saved_start(self, ending: str, model: ModelView) -> Array | None:
        """The first point in the run's store of this name, if it has one."""
        if not (self.root and (path := self.root.file(ending)).exists()):
            return None
        point = np.fromfile(path, count=len(model.sampled), offset=min(len(MARKS[ending]), path.stat().st_size))
        return point if len(point) == len(model.sampled) else None


def _checks_in(store: EvaluationStore, model: ModelView) -> Checks:
    points = store.points
    return Checks.among(model, points, errors_rejected(store.rows_at(points)[:, : model.row_length]))
