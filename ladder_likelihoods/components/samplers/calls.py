"""Calls of a slow theory: made on every core or MPI process, and each saved as soon as it ends."""

from collections.abc import Iterator
from concurrent.futures import as_completed
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components import internals
from ladder_likelihoods.components.samplers.evaluation import AcrossMPI, in_worker, model_pool, rows_agree, rows_at
from ladder_likelihoods.components.samplers.journal import RowFile
from ladder_likelihoods.components.samplers.slow_theories import SlowTheories
from ladder_likelihoods.emulator.local import Call
from ladder_likelihoods.emulator.products import Layout

CALLS = ".calls"  # the ending of the file
MARK = b"ladder-likelihoods theory calls 1"


def call_theories(names: list[str], layout: Layout, model: Any, point: Array) -> Call:
    internals.forget_states(model)
    row = rows_at(model, point[None])[0]
    states = internals.states_of(model, names)
    return Call(point, row, None if states is None else layout.vector(states))


class Calls(ExitStack):
    """`made` starts with the `first` call, which this process made, or else with those of an earlier attempt.

    Those are used only if their first gave the same products as it does now, so never after the theory has changed.
    """

    def __init__(self, model: Any, theories: SlowTheories, path: Path | None, ranks: AcrossMPI | None):
        super().__init__()
        names, layout, first, _ = theories
        self._model, self._ranks, self._first = model, ranks, first
        self._function = partial(call_theories, names, layout)
        self._sizes = len(first.point), len(first.row), layout.size
        self._file = RowFile(path, MARK, sum(self._sizes)) if path else None
        self.made = [self._call_of(row) for row in self._file.rows] if self._file else []
        if not (self.made and _agree(self.made[0], first)):
            self.made = []
            if self._file:
                self._file.clear()
            self._keep(first)
        self.repeats = 0  # calls that only checked a copy of the model
        self._pool: Any = None
        self._is_tried = bool(ranks) or cpu_count() == 1

    def __call__(self, points: Array) -> list[Call]:
        """In the order of the points, whichever ends first. No point is computed twice."""
        start, known = len(self.made), {call.point.tobytes(): call for call in self.made}
        new = {key: point for point in points if (key := point.tobytes()) not in known}
        for call in self._computed(list(new.values())):
            self._keep(known.setdefault(call.point.tobytes(), call))
        self.made[start:] = [known[key] for key in new]
        return [known[point.tobytes()] for point in points]

    def _computed(self, points: list[Array]) -> Iterator[Call]:
        if not self._is_tried and points:
            self._start_workers()
        if self._pool:
            yield from (
                done.result()
                for done in as_completed(self._pool.submit(in_worker, self._function, point) for point in points)
            )
        elif self._ranks:
            for start in range(0, len(points), self._ranks.size):
                yield from self._ranks.map(self._function, points[start : start + self._ranks.size])
        else:
            yield from (self._function(self._model, point) for point in points)

    def _start_workers(self) -> None:
        """They help only if their copy gives this model's numbers, which one changed since it was built may not."""
        self._is_tried, pool = True, self.enter_context(model_pool(self._model, cpu_count(), idle=3600))
        with suppress(Exception):  # the model's input cannot be pickled, or not built again
            self.repeats += 1
            if _agree(pool.submit(in_worker, self._function, self._first.point).result(), self._first):
                self._pool = pool

    def _keep(self, call: Call) -> None:
        self.made.append(call)
        if self._file:
            products = np.full(self._sizes[2], -np.inf) if call.products is None else call.products
            self._file.append(np.concatenate([call.point, call.row, products])[None])

    def _call_of(self, row: Array) -> Call:
        point, own, products = np.split(row, np.cumsum(self._sizes[:2]))
        return Call(point, own, None if np.isneginf(products).all() else products)


def _agree(one: Call, other: Call) -> bool:
    if one.products is None or other.products is None or not np.array_equal(one.point, other.point):
        return False
    same_products = np.isclose(one.products, other.products, 1e-5, 0, equal_nan=True).mean() > 0.99
    return rows_agree(one.row, other.row) and bool(same_products)
