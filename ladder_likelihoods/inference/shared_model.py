"""A model that the pool's processes evaluate together, and the checks that they give its own numbers.

A worker's copy may differ from a model that was changed after it was built, and copies may spoil each other's scratch
files. So each worker first repeats a point that this process has done, and this one repeats some of theirs.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.processes import with_own_rank
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError, one_line
from ladder_likelihoods.inference.component_errors import has_raised
from ladder_likelihoods.inference.pool import Pool, report_lost_worker, with_pool
from ladder_likelihoods.inference.workers import TaskFailed, Worker, WorkerKilled

T = TypeVar("T")
Evaluate = Callable[[ModelView, Array], Array]  # a row for each point, which starts with the model's own

# These decide what is accepted.
_FIRST_CHECKS = 24  # points that are repeated. If a third are spoilt, all pass once in 17,000 runs
_FIRST_SLOW_CHECKS = 2
_CHECK_EVERY = 200  # points, after those
_SAME = {"rtol": 1e-5, "atol": 1e-9}  # threads may add a sum in another order

# These only tune the cost.
_COSTLY = 6e-4  # seconds for a point, below which a run is over before a worker has started
_TIMINGS = 3  # batches, after which that is judged
_SMALL_BATCH = 32  # points between looks at the workers that are starting
_FEWEST_EMULATED = 3  # points of an emulated posterior, that are worth sending to a worker
_MOST_PROCESSES = 16  # by default

_copy: ModelView | None = None  # in a worker


class WorkersDisagree(Exception):
    """The model gives other numbers when several processes evaluate it, so none since they began can be trusted."""


def with_shared_model(work: Callable[["SharedModel"], T], model: ModelView, most: int | None) -> T:
    """Call `work` with the model shared among at `most` processes. Under MPI, every process calls this."""
    global _copy

    def lead(pool: Pool) -> T:
        try:
            with SharedModel(model, pool, most) as shared:
                return work(shared)
        except Exception as error:  # a user's component may raise anything
            if isinstance(error, InputError) or not pool.uses_mpi:
                raise
            raise InputError(f"A component failed with {one_line(error)}. Run without MPI to see where.") from None

    before, _copy = _copy, model
    try:
        return with_pool(lead, most)
    finally:
        _copy = before


class SharedModel(ExitStack):
    """Evaluates the `model` at many points. The rows are the same however many processes there are.

    Any evaluation may raise WorkersDisagree. The caller then drops what it has got, and calls `go_on_alone`.
    """

    def __init__(self, model: ModelView, pool: Pool, most: int | None = None):
        super().__init__()
        self.model, self._pool = model, pool
        self._size = pool.size if pool.uses_mpi else min(pool.size, most or _MOST_PROCESSES)
        self._ready: list[Worker] = list(pool.workers)  # those of MPI have built the model already
        self._starting: dict[Worker, Array] = {}  # with the row that each must give
        self._may_start = self._size > 1 and not pool.uses_mpi
        self._seconds: list[float] = []
        self._tasks: dict[Evaluate, Any] = {}
        self._shared, self._checked = {False: 0, True: 0}, {False: 0, True: 0}  # quick points, and slow ones
        self._one_thread = self.enter_context(ExitStack())
        self.enter_context(threadpool_limits(1, "blas"))  # whose threads only slow matrices this small

    def rows_at(self, points: Array, evaluate: Evaluate = ModelView.attempted_rows_at) -> Array:
        """A row for each point, which is NaN if a component raised. Workers start and share them, if that would pay."""
        parts, done = [], 0
        while (self._may_start or self._starting) and len(points) - done > _SMALL_BATCH:
            parts.append(self._batch(points[done : (done := done + _SMALL_BATCH)], evaluate))
        return np.vstack([*parts, self._batch(points[done:], evaluate)])

    def slow_rows_at(self, points: Array, evaluate: Evaluate) -> Iterator[tuple[Array, Array]]:
        """One point for each process at a time. It gives those points with their rows, as each round ends."""
        while len(points):
            self._admit_workers()
            now, points = np.split(points, [1 + len(self._ready)])
            yield now, self._in_step(evaluate, now, len(now), is_slow=True)

    def start_workers(self, point: Array, row: Array) -> None:
        """Each builds its copy while this process goes on, and helps once it has given this row at this point."""
        if not self._may_start:
            return
        self._may_start, trial = False, partial(_build_copy, self.model.info())
        self._one_thread.enter_context(threadpool_limits(1, "openmp"))
        for rank in range(1, self._size):
            with suppress(TaskFailed):  # the model's input cannot be pickled
                (worker := self._pool.start(rank)).send(trial, point)
                self._starting[worker] = row

    def go_on_alone(self) -> None:
        """Use no worker again. Those that are still at a point are waited for, since they might spoil one here."""
        for worker in (worker for worker in self._pool.workers if worker.is_busy):
            with suppress(TaskFailed, WorkerKilled):
                worker.receive()
        self._ready, self._starting, self._may_start = [], {}, False
        self._one_thread.close()

    def _batch(self, points: Array, evaluate: Evaluate) -> Array:
        self._admit_workers()
        is_real = evaluate is ModelView.attempted_rows_at
        count = max(1, min(1 + len(self._ready), len(points) // (1 if is_real else _FEWEST_EMULATED)))
        started = time.perf_counter()
        rows = self._in_step(evaluate, points, count, is_slow=False)
        allowed = np.flatnonzero(rows[:, 0] > -math.inf)
        if self._may_start and allowed.size and is_real:
            self._seconds.append((time.perf_counter() - started) / len(allowed))
            if len(self._seconds) == _TIMINGS and min(self._seconds) > _COSTLY:
                self.start_workers(points[allowed[0]], rows[allowed[0]])
            self._may_start &= len(self._seconds) < _TIMINGS
        return rows

    def _in_step(self, evaluate: Evaluate, points: Array, count: int, is_slow: bool) -> Array:
        """The rows at these points, from `count` processes."""
        own = partial(evaluate, self.model)
        if count == 1:
            return own(points)
        if evaluate not in self._tasks:  # a worker is sent a task again only if it is another object
            self._tasks = {evaluate: partial(_on_copy, evaluate)}
        rows = np.vstack(self._pool.in_step(self._ready, self._tasks[evaluate], own, np.array_split(points, count)))
        if (raised := has_raised(rows)).any():  # perhaps only because another process was at the same files
            rows[raised] = own(points[raised])
        self._repeat_some(own, points, rows, is_slow)
        return rows

    def _repeat_some(self, own: Callable[[Array], Array], points: Array, rows: Array, is_slow: bool) -> None:
        self._shared[is_slow] += len(points)
        first = _FIRST_SLOW_CHECKS if is_slow else _FIRST_CHECKS
        count = min(len(points), first + self._shared[is_slow] // _CHECK_EVERY - self._checked[is_slow])
        if count > 0:
            self._checked[is_slow] += count
            # Not the batch's last point, by which the other processes have often finished and cannot spoil it.
            chosen, length = ((np.arange(count) + 0.5) * len(points) / count).astype(int), self.model.row_length
            self.model.forget()
            _require_same(own(points[chosen])[:, :length], rows[chosen, :length])

    def _admit_workers(self) -> None:
        for worker in [worker for worker in self._starting if worker.has_answered()]:
            expected = self._starting.pop(worker)
            try:
                _require_same(worker.receive(), expected)
                self._ready.append(worker)
            except TaskFailed:  # the model cannot be built again
                pass
            except WorkerKilled:
                report_lost_worker()
            if not (self._ready or self._starting):
                self._one_thread.close()


def _require_same(one: Array, other: Array) -> None:
    if one.shape != other.shape or not np.allclose(one, other, equal_nan=True, **_SAME):
        raise WorkersDisagree


def _build_copy(info: Info, point: Array) -> Array:
    global _copy
    with silence():
        _copy = ModelView.built_from(info)
        return _copy.row_at(point)


def _on_copy(evaluate: Evaluate, points: Array) -> Array:
    assert _copy
    with silence():
        return with_own_rank(evaluate)(_copy, points)
