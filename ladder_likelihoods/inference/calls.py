"""Calls of a slow theory, each saved as soon as it ends."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.local import Call
from ladder_likelihoods.emulator.products import Layout
from ladder_likelihoods.inference.evaluation import rows_agree, rows_at
from ladder_likelihoods.inference.journal import RowFile
from ladder_likelihoods.inference.processes import Processes
from ladder_likelihoods.inference.slow_theories import SlowTheories

CALLS = ".calls"  # the ending of the file
MARK = b"ladder-likelihoods theory calls 1"


def call_theories(names: list[str], layout: Layout, model: Any, point: Array) -> Call:
    internals.forget_states(model)
    row = rows_at(model, point[None])[0]
    states = internals.states_of(model, names)
    return Call(point, row, None if states is None else layout.vector(states))


class Calls:
    """`made` starts with the `first` call, which this process made, or else with those of an earlier attempt.

    Those are used only if their first gave the same products as it does now, so never after the theory has changed.
    """

    def __init__(self, processes: Processes, theories: SlowTheories, path: Path | None):
        names, layout, first, _ = theories
        self._processes, self._first = processes, first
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

    def __call__(self, points: Array) -> list[Call]:
        """In the order of the points, whichever ends first. No point is computed twice."""
        start, known = len(self.made), {call.point.tobytes(): call for call in self.made}
        new = {key: point for point in points if (key := point.tobytes()) not in known}
        if new and self._processes.may_recruit:
            self.repeats += 1
            self._processes.recruit(self._function, self._first.point, partial(_agree, self._first))
        for _, call in self._processes.results(self._function, list(new.values())):
            self._keep(known.setdefault(call.point.tobytes(), call))
        self.made[start:] = [known[key] for key in new]
        return [known[point.tobytes()] for point in points]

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
