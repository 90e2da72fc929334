"""Which of a model's theories are slow, their calls, and the model with other products in place of theirs."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.local import Call
from ladder_likelihoods.emulator.products import Layout
from ladder_likelihoods.errors import InputError

_SLOW = 0.05  # seconds for a call on one core
_MOST_TRIES = 200  # at a first point where the posterior is not zero


class SlowTheories(NamedTuple):
    """Their `names`, the `layout` of their products, and their `first` call, which it took `calls` to find."""

    names: list[str]
    layout: Layout
    first: Call
    calls: int

    def call(self, model: ModelView, points: Array) -> Array:
        """For each point, the model's row and then the products, which are -inf if a theory failed."""
        rows = np.full((len(points), model.row_length + self.layout.size), -np.inf)
        for row, point in zip(rows, points, strict=True):
            model.forget()
            row[: model.row_length] = model.row_at(point)
            if (products := model.products_of(self.names)) is not None:
                row[model.row_length :] = self.layout.vector(products)
        return rows

    @np.errstate(over="ignore")
    @silence()  # of likelihoods that reject a wild guess
    def rows_with(self, products_at: Callable[[Array], Array], model: ModelView, points: Array) -> Array:
        """The model's rows at these points, with the products of this function in place of the theories' own."""
        rows = np.empty((len(points), model.row_length))
        with model.standing_in(self.names) as products:
            for row, point in zip(rows, points, strict=True):
                products |= self.layout.products(products_at(point))
                row[:] = model.row_at(point)
        return rows


def find_slow_theories(
    model: ModelView, rng: np.random.Generator, whatever_their_speed: bool = False, start: Array | None = None
) -> SlowTheories | None:
    """Call the theories that are not ours, at the `start` or the `ref`, or as near to it as the posterior allows.

    Returns:
        Those that are slow, by what they declare or else by the time that they took. If none is: None, or with
        `whatever_their_speed` all of them.
    """
    others = [theory.name for theory in model.theories if not theory.is_ours]
    if not others:
        return None
    declared = [theory.name for theory in model.theories if theory.name in others and theory.is_slow]
    point, calls = model.reference_point() if start is None else start, 0
    for attempt in range(_MOST_TRIES):
        calls += int(model.allows(point))
        row, seconds = _timed(model, others, point)
        if row[0] > -math.inf:
            break
        # Farther and farther from the `ref`, towards random points of the prior.
        share = min(1, 0.01 * 1.3**attempt)
        point = (1 - share) * model.reference_point() + share * model.draw_from_prior(rng, 1)[0]
    else:
        if not (whatever_their_speed or declared or max(seconds.values()) > _SLOW):
            return None
        raise InputError(f"The posterior is zero at all of {_MOST_TRIES} starting points. Give each parameter a `ref`.")
    if any(
        _SLOW < seconds[name] < 10 * _SLOW for name in others if name not in declared
    ):  # a first call may load tables
        row, seconds = _timed(model, others, point)
    names = [name for name in others if name in declared or seconds[name] > _SLOW]
    if not (names or whatever_their_speed):
        return None
    products = model.products_of(names or others)
    assert products is not None
    layout = Layout.of(products)
    return SlowTheories(names or others, layout, Call(point, row, layout.vector(products)), calls)


def _timed(model: ModelView, names: list[str], point: Array) -> tuple[Array, dict[str, float]]:
    """With one thread, as in a worker. With many, CAMB's spectra would pass for quick."""
    with threadpool_limits(1), model.timing(names, time.perf_counter) as seconds:
        return model.row_at(point), seconds
