"""A posterior in coordinates where its prior is a unit normal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask

OUTSIDE = 1e3  # a coordinate this large stands for a point outside the prior


class OutOfEvaluations(Exception):
    """A search or a sampler has asked for more evaluations than it may make."""


class Evaluated(NamedTuple):
    """Some points of a target, one in each row.

    Attributes:
        points: In the unit normal coordinates.
        log_densities: ln(prior times likelihood) in those coordinates, which is -inf where a point is rejected.
        values: The parameters.
        rows: All that the target's `evaluate` gave.
    """

    points: Array
    log_densities: Array
    values: Array
    rows: Array

    @classmethod
    def joined(cls, parts: "list[Evaluated]") -> "Evaluated":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: object) -> "Evaluated":
        """The points that this slice, mask or array of indices picks."""
        return Evaluated(*(part[index] for part in self))  # type: ignore[call-overload]


@dataclass
class Target:
    """The posterior to be sampled, which counts its evaluations. A point outside the prior costs none.

    Attributes:
        flat: Which parameters have flat priors.
        parameters: From rows of unit normal coordinates to rows of parameters.
        evaluate: From rows of parameters to rows that start with ln L. The draws keep the whole row.
        pinned: The coordinates in which it is known only near where the search starts.
        periods: Of each parameter whose flat prior spans one period, and 0 for the others.
        turns: The shares of their periods that are added to them, to move the ends of their ranges away from the
            posterior. So `evaluate` must take values up to a period outside the prior, and the draws hold such.
        trail: The points of climbs, which may be places that the draws miss.
    """

    flat: Mask
    parameters: Callable[[Array], Array]
    evaluate: Callable[[Array], Array]
    pinned: Mask | bool = False
    periods: Array | float = 0.0
    most_evaluations: float = math.inf
    turns: Array | float = 0.0
    evaluations: int = 0
    trail: list[Evaluated] = field(default_factory=list)

    @property
    def dimensions(self) -> int:
        return len(self.flat)

    @property
    def evaluations_left(self) -> float:
        return self.most_evaluations - self.evaluations

    def values(self, points: Array) -> Array:
        """The parameters at each row of `points`, with their turns."""
        return self.parameters(points) + self.turns * self.periods

    def at(self, points: Array) -> Evaluated:
        """Evaluate it at each row of `points`. Raises OutOfEvaluations, having made none, if too few are left."""
        values, inside = self.values(points), is_inside(points)
        if inside.sum() > self.evaluations_left:
            raise OutOfEvaluations
        found = self.evaluate(values[inside])
        self.evaluations += len(found)
        rows = np.full((len(points), found.shape[1]), -np.inf)
        rows[inside] = found
        log_likelihoods = np.where(np.isnan(rows[:, 0]), -np.inf, rows[:, 0])
        return Evaluated(points, log_likelihoods + log_prior(points), values, rows)

    def log_density(self, points: Array) -> Array:
        """ln p at the points of a search or a climb, which are added to the `trail`."""
        self.trail.append(self.at(points))
        return self.trail[-1].log_densities


def is_inside(points: Array) -> Mask:
    """Whether each row lies inside the prior."""
    return np.abs(points).max(axis=1) < OUTSIDE


def log_prior(points: Array) -> Array:
    """ln of the unit normal density at each row."""
    return -0.5 * ((points**2).sum(axis=-1) + points.shape[-1] * math.log(2 * math.pi))
