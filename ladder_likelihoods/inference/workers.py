"""One worker of the pool: a process that this one starts, or another process of MPI. It does one item at a time."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import cloudpickle
from joblib.externals.loky.backend import get_context

from ladder_likelihoods.adapter.processes import RankConnection, as_worker

Task = Callable[[Any], Any]  # of one item
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_STOP = b"stop"
_own_cores: int | None = None


class TaskFailed(Exception):
    """A worker could not do an item: the task raised, or could not be sent."""


class WorkerKilled(Exception):
    """A worker's process has ended in the middle of an item."""


class Connection(Protocol):
    def send_bytes(self, message: bytes, /) -> None: ...
    def recv_bytes(self) -> bytes: ...
    def poll(self) -> bool: ...


def own_cores() -> int | None:
    """How many cores this process was given, if it is a worker."""
    return _own_cores


class Worker:
    """The pool's end of a worker. Each `send` is followed by one `receive`."""

    def __init__(self, connection: Connection):
        self._connection = connection
        self._task: Task | None = None  # which the other end remembers, since it may be large
        self.is_busy = False

    def send(self, task: Task, item: Any) -> None:
        """Raises TaskFailed if they cannot be pickled."""
        try:
            message = cloudpickle.dumps((None if task is self._task else task, item))
        except Exception as error:  # pickling a user's object may raise anything
            raise TaskFailed from error
        with suppress(OSError):  # it has been killed, as `receive` will say
            self._connection.send_bytes(message)
        self._task, self.is_busy = task, True

    def has_answered(self) -> bool:
        return self._connection.poll()

    def receive(self) -> Any:
        """Wait for what the task gave. Raises TaskFailed or WorkerKilled."""
        self.is_busy = False
        try:
            answer = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise WorkerKilled from None
        if not answer:
            self._task = None
            raise TaskFailed
        return cloudpickle.loads(answer)

    def close(self) -> None:
        raise NotImplementedError


class RankWorker(Worker):
    """Another process of MPI, which is in `serve_first_process`."""

    def __init__(self, rank: int):
        super().__init__(RankConnection(rank))

    def close(self) -> None:
        if self.is_busy:
            self._connection.recv_bytes()
        self._connection.send_bytes(_STOP)


class LocalWorker(Worker):
    """A new process that knows nothing of MPI. It ends as soon as this one does, however that ends.

    Args:
        rank: What it tells a component that asks Cobaya for its rank. No two that run at once may share one.
        cores: How many it may use, for threads or for workers of its own.
    """

    def __init__(self, rank: int, cores: int):
        context = get_context("loky")  # which, unlike Python's own, does not run the user's script again
        ours, theirs = context.Pipe()
        environment = {"COBAYA_NOMPI": "1"} | dict.fromkeys(_THREADS, str(cores))
        self.rank, self._pipe = rank, ours
        self._process = context.Process(target=_serve_parent, args=(theirs, rank, cores), env=environment)
        with _ignoring_ctrl_c():
            self._process.start()
        theirs.close()
        super().__init__(ours)

    def close(self) -> None:
        with suppress(ProcessLookupError):
            if self._process.is_alive():
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self._pipe.close()


def serve_first_process(rank: int) -> None:
    """What every process of MPI but the first does, until the pool is closed."""
    connection = RankConnection(0)
    _serve(connection.recv_bytes, connection.send_bytes, rank, 1)


def _serve_parent(connection: Connection, rank: int, cores: int) -> None:
    """A thread listens even during a task, since the pipe's closing is the one sign that the parent was killed."""
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                messages.put(connection.recv_bytes())
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(OSError):
        _serve(messages.get, connection.send_bytes, rank, cores)


def _serve(receive: Callable[[], bytes], send: Callable[[bytes], None], rank: int, cores: int) -> None:
    """Answer each message with what its task gives, or with nothing if that fails."""
    global _own_cores
    task: Any = None
    _own_cores = cores
    with as_worker(rank):
        while (message := receive()) != _STOP:
            try:
                new_task, item = cloudpickle.loads(message)
                task = new_task or task
                answer = cloudpickle.dumps(task(item))
            except (Exception, SystemExit):  # the pool does the item again, and so meets the error itself
                answer = b""
            send(answer)
    _own_cores = None


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that is started inside this ignores Ctrl-C from birth, and leaves it to its parent to stop it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
