"""A Cobaya model's posterior at many points at once: in this process, on the other cores, or across MPI."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from cobaya import mpi
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from ladder_likelihoods.adapter.internals import Info, build_model, silence
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.errors import InputError

# Below this many seconds for a point, a run is over before another process has started.
_COSTLY = 6e-4
_TIMED = 8  # points, after which that is judged
_MOST_WORKERS = 15
_IDLE = 120  # seconds, after which a worker ends, as it must if its run was killed
_WORKER_ENVIRONMENT = {"COBAYA_NOMPI": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_worker_model: Any = None
Task = Callable[[Any, Any], Any]  # of a model and one item


@np.errstate(all="ignore")  # far out in the prior, a model may overflow
def rows_at(model: Any, points: Array) -> Array:
    """For each point: the log-priors, the log-likelihoods and the derived parameters. A rejected one has only -inf."""
    rows = np.full((len(points), row_length(model)), -np.inf)
    for row, point in zip(rows, points, strict=True):
        result = model.logposterior(point)
        if result.logpost > -math.inf:
            row[:] = [*result.logpriors, *result.loglikes, *result.derived]
    return rows


def rows_agree(one: Array, other: Array) -> bool:
    """Whether two copies of a model are the same. Threads may add a sum in another order, so its last digits differ."""
    return np.allclose(one, other, 1e-5, 1e-9, equal_nan=True)


def row_length(model: Any) -> int:
    return len(model.prior) + len(model.likelihood) + len(model.parameterization.derived_params())


@contextmanager
def worker_pool(workers: int, cores: int = 1, idle: float = _IDLE, **options: Any) -> Iterator[Any]:
    """New processes that know nothing of MPI, and that each keep to this many cores. They end with the block."""
    environment = _WORKER_ENVIRONMENT | {"LOKY_MAX_CPU_COUNT": str(cores)}
    pool = ProcessPoolExecutor(workers, timeout=idle, env=environment, **options)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def model_pool(model: Any, workers: int, idle: float = _IDLE) -> AbstractContextManager[Any]:
    """Workers that each build the model again, for `in_worker`."""
    return worker_pool(workers, idle=idle, initializer=_start_worker, initargs=(model.info(),))


def in_worker(function: Task, item: Any) -> Any:
    with silence():
        return function(_worker_model, item)


class AcrossMPI(ExitStack):
    """The first process calls this for `rows_at`, and the others `serve` until it exits."""

    def __init__(self, model: Any):
        super().__init__()
        self._model, self.size = model, mpi.size()
        self.callback(mpi.scatter, [None] * self.size)

    def __call__(self, points: Array) -> Array:
        return np.vstack(self.map(rows_at, np.array_split(points, self.size)))

    def map(self, function: Task, items: list[Any]) -> list[Any]:
        """At most one item for each process."""
        tasks = [(function, item) for item in items] + [()] * (self.size - len(items))
        parts = mpi.gather(_attempt(self._model, mpi.scatter(tasks)))[: len(items)]
        for error in (part for part in parts if isinstance(part, Exception)):
            raise error
        return parts


def serve(model: Any) -> None:
    while (task := mpi.scatter()) is not None:
        mpi.gather(_attempt(model, task))


def _attempt(model: Any, task: tuple[Any, ...]) -> Any:
    """An error goes to the first process, since a process that raised it would leave the others waiting."""
    try:
        return task[0](model, task[1]) if task else None
    except NotEmulable as error:
        return error
    except Exception as error:  # a user's component may raise anything
        return InputError(f"A component failed with {type(error).__name__}: {error}. Run without MPI to see where.")


class AcrossCores(ExitStack):
    """Call this for `rows_at`. A costly model is built again on each other core, while this one gets on with it."""

    def __init__(self, model: Any):
        super().__init__()
        self._model, self._pool = model, None
        self._workers, self._helped = min(cpu_count() - 1, _MOST_WORKERS), False
        self._trial: tuple[Future[Array], Array] | None = None
        self._times: list[float] = []
        self.enter_context(threadpool_limits(1, "blas"))  # whose threads only slow matrices this small

    def __call__(self, points: Array) -> Array:
        if self._workers and not self._helped and len(points) > 2 * _TIMED:
            return np.vstack([self(points[: 2 * _TIMED]), *map(self, np.array_split(points[2 * _TIMED :], 2))])
        if self._helped and len(points) > 1:
            mine, *theirs = np.array_split(points, 1 + self._workers)
            waiting = [self._pool.submit(in_worker, rows_at, part) for part in theirs]  # type: ignore[attr-defined]
            return np.vstack([rows_at(self._model, mine), *(part.result() for part in waiting)])
        started = time.perf_counter()
        rows = rows_at(self._model, points)
        if self._workers and not self._helped and (allowed := rows[:, 0] > -np.inf).any():
            self._times.append((time.perf_counter() - started) / allowed.sum())
            self._recruit(points[allowed][:1], rows[allowed][:1])
        return rows

    def _recruit(self, point: Array, row: Array) -> None:
        """Workers help only if their copy gives this model's numbers, which one changed since it was built may not."""
        if self._trial is None and len(self._times) == 3 and min(self._times) < _COSTLY:
            self._workers = 0
        elif self._trial is None and len(self._times) == 3:
            self._pool = pool = self.enter_context(model_pool(self._model, self._workers))
            try:
                self._trial = pool.submit(in_worker, rows_at, point), row
            except Exception:  # the model's input cannot be pickled
                self._workers = 0
        elif self._trial is not None and self._trial[0].done():
            answer, expected = self._trial
            self._helped = not answer.exception() and rows_agree(answer.result(), expected)
            if self._helped:
                self.enter_context(threadpool_limits(1, "openmp"))
            else:
                self._workers = 0


def _start_worker(info: Info) -> None:
    global _worker_model
    with silence(), suppress(Exception):  # which the trial then meets
        _worker_model = build_model(info)
