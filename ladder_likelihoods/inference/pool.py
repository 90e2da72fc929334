"""The one pool of processes, on cores or on MPI, for sampling, emulation, grids and studies."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

from joblib import cpu_count
from tqdm import tqdm

from ladder_likelihoods.adapter import processes
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.workers import (
    LocalWorker,
    RankWorker,
    Task,
    TaskFailed,
    Worker,
    WorkerKilled,
    own_cores,
    serve_first_process,
)

T = TypeVar("T")
# Where Slurm, PBS, Grid Engine and LSF say how many cores a job has, since they do not always enforce it.
_ALLOWANCES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC")
_PAUSE = 0.003  # seconds between looks at the workers
_KILLED = "A worker process was killed, perhaps for lack of memory."


class WorkLost(InputError):
    """An item has killed two workers, so it is not tried again."""


def allowed_cores() -> int:
    """How many cores this process may use: the least of what the system, a batch job and its own pool allow."""
    if processes.process_count() > 1:
        return 1
    given = [int(value) for name in _ALLOWANCES if (value := os.environ.get(name, "")).isdigit()]
    return own_cores() or max(1, min([cpu_count(), *given]))


def with_pool(work: Callable[["Pool"], T], most: int | None = None) -> T:
    """Call `work` with a pool of at `most` processes, and return what it gives.

    Under MPI every process calls this. The first does the work, the others are its pool, and all get the result.
    """
    if not processes.is_first_process():
        serve_first_process(processes.process_rank())

    def lead() -> T:
        with Pool(most, ranks=range(1, processes.process_count())) as pool:
            return work(pool)

    return processes.on_first_process(lead)


class Pool:
    """Workers, which start when they are first needed and end with the `with` block.

    An item that a worker fails at is done again in this process, so an error is met as it would be without a pool.

    Args:
        most: How many processes may work at once. The default is one for each core that is allowed; 1 starts none.
        ranks: The other processes of MPI, if they are serving. They then take the place of the cores.
    """

    def __init__(self, most: int | None = None, ranks: Iterable[int] = ()):
        self.workers: list[Worker] = [RankWorker(rank) for rank in ranks]
        self.uses_mpi = bool(self.workers)
        if self.uses_mpi:
            self.size = 1 + len(self.workers)
        else:
            # A worker's own workers take ranks from its share of them, and so must keep to its cores.
            self.size = min(most, own_cores() or most) if most else allowed_cores()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self.workers:
            worker.close()

    def start(self, rank: int, cores: int = 1) -> Worker:
        """One more worker on this machine. Its rank counts from that of this process."""
        self.workers.append(worker := LocalWorker(processes.process_rank() + rank, cores))
        return worker

    def map(self, task: Task, items: Iterable[Any]) -> list[Any]:
        """What the task gives for each item, in their order."""
        results = dict(self.as_finished(task, list(items)))
        return [results[place] for place in range(len(results))]

    def as_finished(self, task: Task, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """The place of each item with its result, as soon as that is ready. This process only hands them out.

        Raises:
            WorkLost: After the rest are done, if an item has killed two workers.
        """
        if self.size == 1 or not items:
            yield from enumerate(map(task, items))
            return
        cores = max(1, allowed_cores() // self.size)
        # Under MPI too, a worker does this process's share, so that it is free to hand the items out.
        for index in range(len(self.workers), self.size):
            self.start(0 if self.uses_mpi else index * cores, cores)
        waiting, killers, lost = deque(range(len(items))), set(), 0
        busy: dict[Worker, int] = {}
        while waiting or busy:
            for worker in [worker for worker in self.workers if worker not in busy][: len(waiting)]:
                try:
                    worker.send(task, items[place := waiting.popleft()])
                    busy[worker] = place
                except TaskFailed:
                    yield place, self.do_here(task, items[place])
            for worker in _answered(busy):
                place = busy.pop(worker)
                try:
                    yield place, worker.receive()
                except TaskFailed:
                    yield place, self.do_here(task, items[place])
                except WorkerKilled:
                    self._replace(worker, cores)
                    if place in killers:
                        lost += 1
                    else:
                        tqdm.write(f"{_KILLED} Another takes over its work.", nolock=True)
                        killers.add(place)
                        waiting.appendleft(place)
        if lost:
            raise WorkLost(
                "The process was killed twice at the same work, perhaps for lack of memory. The rest is saved. Try "
                "again with fewer processes, or with -j 1 to see an error."
            )

    def in_step(self, workers: list[Worker], task: Task, own: Task, items: Sequence[Any]) -> list[Any]:
        """The result of each item: the first is done in this process, by `own`, and each other by one of the workers.

        A worker that is killed is taken off the list.
        """
        sent, results = {}, {}
        for place, worker in zip(range(1, len(items)), workers, strict=False):
            with suppress(TaskFailed):
                worker.send(task, items[place])
                sent[place] = worker
        with suppress(Exception):  # perhaps only because a worker was at the same files
            results[0] = own(items[0])
        for place, worker in sent.items():
            try:
                results[place] = worker.receive()
            except TaskFailed:
                continue
            except WorkerKilled:
                report_lost_worker()
                workers.remove(worker)
        return [results[place] if place in results else own(item) for place, item in enumerate(items)]

    def do_here(self, task: Task, item: Any) -> Any:
        """One item in this process, which like a worker does not wait for the other processes of MPI."""
        with processes.as_worker(0) if self.uses_mpi else nullcontext():
            return task(item)

    def _replace(self, worker: Worker, cores: int) -> None:
        assert isinstance(worker, LocalWorker)  # the end of an MPI process ends them all
        self.workers.remove(worker)
        worker.close()
        self.start(worker.rank - processes.process_rank(), cores)


def report_lost_worker() -> None:
    """Say that a worker was killed, and that none takes its place."""
    tqdm.write(f"{_KILLED} The run goes on without it.", nolock=True)


def _answered(workers: Iterable[Worker]) -> list[Worker]:
    """Wait until some of these have answered. MPI and pipes have no way to wait in common."""
    while workers and not (ready := [worker for worker in workers if worker.has_answered()]):
        time.sleep(_PAUSE)
    return ready if workers else []
