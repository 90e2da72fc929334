"""The one rule for saved work: it is used again only if the model still reproduces it.

No checksum of a source sees an imported module, or a file that a class opens. So the model is evaluated again at a
few saved points, spread over the posterior and its tails, and must give the numbers that were saved there.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.errors import Outdated, one_line
from ladder_likelihoods.inference.component_errors import errors_rejected

# These decide what is accepted.
POINTS = 10
_REJECTED_POINTS = 2
_CHI2 = 0.01  # a change that could move no mean by more than 0.005 sigma
_OF_SPREAD = 0.002  # for any other number, as a share of its spread over the saved points
_OF_SIZE = 1e-6  # for every number, since threads may add a sum in another order
_NOISE_TRIALS = 4
CHAIN_ROUNDING = 5e-8  # Cobaya writes 8 digits


class Checks(NamedTuple):
    """Saved evaluations of a model, in the columns of a chain.

    Attributes:
        rounding: The share of its size by which a parameter was rounded when it was saved.
        slack: How many times the usual tolerance they need, if they are an emulator's and not the model's own.
    """

    table: pd.DataFrame
    rounding: float = 0.0
    slack: float = 1.0

    @classmethod
    def among(cls, model: ModelView, points: Array, rows: Array) -> "Checks":
        """From all that a sampler has evaluated: points across the posterior, and the nearest that were rejected."""
        log_p, dimensions = rows[:, : model.terms].sum(axis=1), points.shape[1]
        allowed = np.flatnonzero(log_p > -math.inf)
        if not allowed.size:
            return cls(model.table_of(points[:POINTS], rows[:POINTS]))
        # Past this drop in ln p, a Gaussian has under a 1e-5 part of its mass. Early in a run, few points are so near.
        ranked, drop = np.sort(log_p[allowed])[::-1], dimensions / 2 + 4 * math.sqrt(dimensions) + 6
        near = np.flatnonzero(log_p >= min(ranked[0] - drop, ranked[: 2 * POINTS][-1]))
        chosen = near[spread_out(points[near], int(log_p[near].argmax()))]
        rejected = np.flatnonzero(log_p == -math.inf)
        distances = np.linalg.norm(_pulls(points[rejected], points[near]), axis=1)
        chosen = np.append(chosen, rejected[np.argsort(distances)[:_REJECTED_POINTS]])
        return cls(model.table_of(points[chosen], rows[chosen]))

    @classmethod
    def of_chain(cls, table: pd.DataFrame, sampled: list[str], rounding: float) -> "Checks":
        """From the rows of a chain."""
        chosen = spread_out(table[sampled].to_numpy(), int(table["minuslogpost"].to_numpy().argmin()))
        return cls(table.iloc[chosen], rounding)


def spread_out(points: Array, first: int = 0) -> Indices:
    """The places of a few of the points: the `first`, and those that reach farthest up and down each coordinate."""
    pulls = _pulls(points, points)
    reaches, chosen = np.hstack([pulls, -pulls]), [first]
    while len(chosen) < POINTS:
        gains = np.maximum(reaches - reaches[chosen].max(axis=0), 0).sum(axis=1)
        if not gains.max(initial=0) > 0:
            break
        chosen.append(int(gains.argmax()))
    between = np.linspace(0, len(points) - 1, POINTS).round().astype(int).tolist()
    return np.array(list(dict.fromkeys(chosen + between))[:POINTS])


def require_reproduced(model: ModelView, checks: Checks) -> None:
    """Raise Outdated, with the cause, unless the model gives the saved priors, likelihoods and derived parameters."""
    if lacking := [name for name in model.sampled if name not in checks.table]:
        raise Outdated(f"The saved samples have no parameter {lacking[0]}.")
    columns = model.table_of(np.zeros((1, len(model.sampled))), np.zeros((1, model.row_length))).columns
    names = [name for name in columns if name in checks.table and name not in model.sampled]
    # The likelihoods are named first, since any change that rejects a point shows in every column.
    names.sort(key=lambda name: not name.startswith("chi2__"))
    saved = checks.table[names].to_numpy(float)
    is_log = np.array([name.startswith(("chi2__", "minuslogprior__")) for name in names], dtype=bool)
    points = checks.table[model.sampled].to_numpy(float)
    rejected = {point.tobytes() for point in points[np.isinf(saved[:, is_log]).any(axis=1)]}

    def compute(point: Array) -> Array:
        model.forget()
        with silence():
            if point.tobytes() in rejected:  # perhaps by an error, far from the posterior
                rows = errors_rejected(model.attempted_rows_at(point[None]))
            else:
                rows = model.rows_at(point[None])
        return model.table_of(point[None], rows)[names].to_numpy()[0]

    labels = [name.replace("chi2__", "chi2 of ").replace("minuslogprior__", "-ln of the prior ") for name in names]
    tolerances = checks.slack * np.where(is_log, _CHI2, tolerances_of(saved))
    require_same_numbers(compute, points, saved, labels, tolerances, checks.rounding)


def tolerances_of(saved: Array) -> Array:
    """By how much each column of these rows may change, for numbers that have no natural scale."""
    return _OF_SPREAD * np.ma.masked_invalid(saved).std(axis=0).filled(0)


def require_same_numbers(
    compute: Callable[[Array], Array],
    points: Array,
    saved: Array,
    labels: Sequence[str],
    tolerances: Array,
    rounding: float = 0.0,
) -> None:
    """Raise Outdated, with the cause, unless `compute` gives the `saved` row at each point.

    A difference is no change if rounding the point, or the model's own noise, makes one as large.
    """
    rng = np.random.default_rng(0)
    for point, old in zip(points, saved, strict=True):
        try:
            new = compute(point)
            excess = _gap(old, new) - tolerances - _OF_SIZE * np.abs(np.nan_to_num(old, posinf=0, neginf=0))
            if excess.max(initial=0) > 0:
                nudged = point * (1 + rounding * rng.choice([-1, 1], (_NOISE_TRIALS, len(point))))
                noise = np.max([_gap(new, compute(each)) for each in nudged], axis=0)
                excess = np.where(np.isinf(noise), 0, excess - 5 * np.nan_to_num(noise, posinf=0))
        except (Exception, SystemExit) as error:  # a user's component may raise anything
            raise Outdated(f"The model now fails at a point that was saved, with {one_line(error)}.") from None
        if (changed := np.flatnonzero(excess > 0)).size:
            label, was, now = labels[changed[0]].replace("ladder_likelihoods.", ""), old[changed[0]], new[changed[0]]
            raise Outdated(
                f"The code or data behind the model have changed: at a point that was saved, {label} was {was:.7g}, "
                f"and is now {now:.7g}."
            )


def _gap(one: Array, other: Array) -> Array:
    """It is 0 where both are the same infinity or both NaN, and infinite where only one is a number."""
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf))


def _pulls(points: Array, population: Array) -> Array:
    return (points - population.mean(axis=0)) / (population.std(axis=0) + 1e-300)
