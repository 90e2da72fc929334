"""Which of a Cobaya model's theories are slow, and the model with other products in place of theirs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Component
from ladder_likelihoods.emulator.local import Call
from ladder_likelihoods.emulator.products import Layout
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.evaluation import row_length, rows_at
from ladder_likelihoods.inference.minimize import reference_point

_SLOW = 0.05  # seconds for a call on one core
_MOST_TRIES = 200  # at a first point where the posterior is not zero


class SlowTheories(NamedTuple):
    names: list[str]
    layout: Layout
    first: Call
    calls: int  # that it took to find and time them


def slow_theories(model: Any, whatever_their_speed: bool, rng: np.random.Generator) -> SlowTheories | None:
    """Ours are never slow. If no other is, any other is taken `whatever_their_speed`."""
    others = [name for name, theory in internals.main_theories(model).items() if not isinstance(theory, Component)]
    if not others:
        return None
    point, calls = reference_point(model), 0
    for attempt in range(_MOST_TRIES):
        calls += int(model.logprior(point) > -math.inf)
        row, seconds = _timed(model, others, point)
        if row[0] > -math.inf:
            break
        # Farther and farther from the `ref`, towards random points of the prior.
        drawn, share = model.prior.sample(ignore_external=True, random_state=rng)[0], min(1, 0.01 * 1.3**attempt)
        point = (1 - share) * reference_point(model) + share * drawn
    else:
        if not whatever_their_speed and max(seconds.values()) < _SLOW:
            return None
        raise InputError(f"The posterior is zero at all of {_MOST_TRIES} starting points. Give each parameter a `ref`.")
    if _SLOW < max(seconds.values()) < 10 * _SLOW:  # a first call may load tables
        calls, (row, seconds) = calls + 1, _timed(model, others, point)
    if not (names := [name for name in others if seconds[name] > _SLOW] or others * whatever_their_speed):
        return None
    states = internals.states_of(model, names)
    assert states is not None
    layout = Layout.of(states)
    return SlowTheories(names, layout, Call(point, row, layout.vector(states)), calls)


def _timed(model: Any, names: list[str], point: Array) -> tuple[Array, dict[str, float]]:
    """With one thread, as in a worker. With many, CAMB's spectra would pass for quick."""
    with threadpool_limits(1), internals.timing(model, names) as seconds:
        return rows_at(model, point[None])[0], seconds


@np.errstate(over="ignore")
@internals.silence()  # of likelihoods that reject a wild guess
def rows_with(theories: SlowTheories, products_at: Callable[[Array], Array], model: Any, points: Array) -> Array:
    """As `rows_at`, with these products in place of the slow theories' own."""
    rows = np.empty((len(points), row_length(model)))
    with internals.standing_in(model, theories.names) as states:
        for row, point in zip(rows, points, strict=True):
            states |= theories.layout.products(products_at(point))
            row[:] = rows_at(model, point[None])[0]
    return rows
