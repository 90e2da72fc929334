"""The processes that share an emulated run: those of MPI, or a worker on each core, or this one alone."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from joblib import cpu_count

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.inference.evaluation import AcrossMPI, Task, in_worker, model_pool

_FEWEST = 3  # points, that are worth sending to a process
_held: dict[UUID, Task] = {}


class Processes(ExitStack):
    def __init__(self, model: Any, ranks: AcrossMPI | None):
        super().__init__()
        self._model, self._ranks, self._size = model, ranks, ranks.size if ranks else 1
        self._pool: Any = None
        self.may_recruit = not ranks and cpu_count() > 1

    def recruit(self, task: Task, item: Any, is_right: Callable[[Any], bool]) -> None:
        """Workers help only if their copy gives this model's numbers, which one changed since it was built may not."""
        self.may_recruit, pool = False, self.enter_context(model_pool(self._model, cpu_count(), idle=3600))
        with suppress(Exception):  # the model's input cannot be pickled, or not built again
            if is_right(pool.submit(in_worker, task, item).result()):
                self._pool, self._size = pool, cpu_count()

    def results(self, task: Task, items: list[Any]) -> Iterator[tuple[int, Any]]:
        """The place of each item with its result, as soon as that is ready."""
        if self._pool:
            places = {self._pool.submit(in_worker, task, item): place for place, item in enumerate(items)}
            yield from ((places[done], done.result()) for done in as_completed(places))
        elif self._ranks:
            for start in range(0, len(items), self._size):
                yield from enumerate(self._ranks.map(task, items[start : start + self._size]), start)
        else:
            yield from enumerate(task(self._model, item) for item in items)

    def sharing(self, task: Task) -> Callable[[Array], Array]:
        """From points to the rows that this task gives them. It may be large, so each process is sent it only once."""
        key = uuid4()

        def rows(points: Array) -> Array:
            if (count := min(self._size, len(points) // _FEWEST)) < 2:
                return task(self._model, points)
            parts = np.array_split(points, count)
            found = dict(self.results(partial(_with_held, key, None), parts))
            lacking = [place for place in found if found[place] is None]
            for place, part in self.results(partial(_with_held, key, task), [parts[place] for place in lacking]):
                found[lacking[place]] = part
            return np.vstack([found[place] for place in range(count)])

        return rows


def _with_held(key: UUID, task: Task | None, model: Any, item: Any) -> Any:
    """None if this process has not yet been given the task of that key."""
    if task:
        _held.clear()
        _held[key] = task
    return _held[key](model, item) if key in _held else None
