"""Cobaya's view of MPI, and how a worker is made to look like one process with a rank of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from cobaya import mpi

from ladder_likelihoods.errors import InputError

T = TypeVar("T")
_TAG = 1  # of the pool's messages. Cobaya's own tags start at 2.
_MPI_STATE = ("_mpi", "_mpi_size", "_mpi_comm", "_mpi_rank")
_worker_rank: int | None = None


def is_first_process() -> bool:
    """Under MPI, only the first process prints, draws and writes."""
    return bool(mpi.is_main_process())


def process_count() -> int:
    """How many processes mpiexec has started, or 1."""
    return int(mpi.size())


def process_rank() -> int:
    """This process's rank under MPI, or as a worker, or else 0."""
    return int(mpi.rank()) if _worker_rank is None else _worker_rank


def is_worker() -> bool:
    return _worker_rank is not None


def on_first_process(function: Callable[[], T]) -> T:
    """Every process calls this, and gets what the function gave on the first. If it fails there, they all raise."""
    try:
        return mpi.from_root(lambda: function())()
    except mpi.OtherProcessError:
        raise InputError("The first process has failed, and says why.") from None


def from_every_process(value: T) -> list[T]:
    return mpi.allgather(value)


def wait_for_all() -> None:
    mpi.sync_processes()


@contextmanager
def processes_together() -> Iterator[None]:
    """Under MPI, an error in one process ends the others, which would wait for ever."""
    with mpi.ProcessState("ladder"):
        yield


class RankConnection:
    """Messages to and from one other MPI process, with the methods of a connection of `multiprocessing`."""

    def __init__(self, rank: int):
        self._world, self._rank = mpi.get_mpi_comm(), rank

    def send_bytes(self, message: bytes) -> None:
        self._world.Send(message, self._rank, _TAG)

    def poll(self) -> bool:
        return bool(self._world.Iprobe(self._rank, _TAG))

    def recv_bytes(self) -> bytes:
        from mpi4py.MPI import Status

        self._world.Probe(self._rank, _TAG, status := Status())
        self._world.Recv(message := bytearray(status.Get_count()), self._rank, _TAG)
        return bytes(message)


@contextmanager
def as_worker(rank: int) -> Iterator[None]:
    """Inside this, Cobaya sees no MPI, so a whole run takes this process alone. Its model is told the `rank`."""
    global _worker_rank
    before = {name: getattr(mpi, name) for name in _MPI_STATE}
    mpi.set_mpi_disabled()
    mpi.is_main_process, _worker_rank = _is_main_process, rank
    try:
        yield
    finally:
        _worker_rank = None
        vars(mpi).update(before)


def with_own_rank(function: Callable[..., T]) -> Callable[..., T]:
    """In a worker, `function` then sees that worker's rank, as a theory must that keeps one file for each rank.

    Samplers must not see it, since they number their chains by it.
    """
    if _worker_rank is None:
        return function

    def ranked(*arguments: Any, **options: Any) -> T:
        before, mpi._mpi_rank = mpi._mpi_rank, process_rank()
        try:
            return function(*arguments, **options)
        finally:
            mpi._mpi_rank = before

    return ranked


def _is_main_process() -> bool:
    """A worker has nobody to wait for, so whatever its rank, it does what a component leaves to the main process."""
    return is_worker() or not mpi.get_mpi_rank()
