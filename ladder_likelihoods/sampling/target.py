"""A posterior in coordinates where its prior is a unit normal, and weighted draws from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.moments import mean_and_sigma

OUTSIDE = 1e3  # a coordinate this large stands for a point outside the prior
# Errors need fewer effective samples than means: 0.64 of 2000 fix a standard deviation to 2%.
_VARIANCE_SHARE = 0.64
# Of a 95% limit from one sample of a Gaussian, in sigma^2, with the density taken over 1% to 4% of the tail.
_LIMIT_VARIANCE = 9.0


@dataclass
class Target:
    """The posterior to be sampled, which counts its evaluations.

    Both functions take a point in each row. The first column from `evaluate` is ln L, and the draws keep the rest.
    """

    flat: Mask  # which parameters have flat priors
    parameters: Callable[[Array], Array]  # from the unit normal coordinates
    evaluate: Callable[[Array], Array]  # from the parameters
    pinned: Mask | None = None  # the coordinates in which it is known only near the start of the search
    evaluations: int = 0
    trail: list[tuple[Array, Array]] = field(default_factory=list)  # the points of climbs, with their ln p

    @property
    def dimensions(self) -> int:
        return len(self.flat)

    def at(self, points: Array) -> tuple[Array, Array, Array]:
        """For each row of `points`: ln(prior times likelihood), the parameters, and all that `evaluate` gave."""
        values, inside = self.parameters(points), np.abs(points).max(axis=1) < OUTSIDE
        found = self.evaluate(values[inside])
        rows = np.full((len(points), found.shape[1]), -np.inf)
        rows[inside] = found
        self.evaluations += len(points)
        return np.nan_to_num(rows[:, 0], nan=-np.inf, neginf=-np.inf) + log_prior(points), values, rows

    def log_density(self, points: Array) -> Array:
        """ln p at the points of a climb. They are kept in `trail`, since they may be places that the draws miss."""
        self.trail.append((points, self.at(points)[0]))
        return self.trail[-1][1]


def log_prior(points: Array) -> Array:
    """ln of the unit normal density at each row."""
    return -0.5 * ((points**2).sum(axis=-1) + points.shape[-1] * math.log(2 * math.pi))


@dataclass(frozen=True)
class Draws:
    """Independent draws from one proposal, with ln(posterior / proposal) for each.

    `points` are in the unit normal coordinates, `values` are the parameters, and `rows` are what `evaluate` gave.
    """

    points: Array
    values: Array
    rows: Array
    log_weights: Array

    @classmethod
    def joined(cls, parts: Sequence["Draws"]) -> "Draws":
        names = ("points", "values", "rows", "log_weights")
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights) - math.log(len(self)))

    @property
    def log_evidence_error(self) -> float:
        return math.sqrt(max(float(self.weights @ self.weights) - 1 / len(self), 0))

    @cached_property
    def weights(self) -> Array:
        """The importance weights, which sum to 1."""
        return np.exp(self.log_weights - self.log_evidence) / len(self)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each parameter."""
        mean, sigma = mean_and_sigma(self.values, self.weights)
        return mean, sigma + 1e-300

    def pulls(self, values: Array) -> Array:
        """How far these values of the parameters are from their means, in sigma."""
        return np.clip(values - self.moments[0], -1e3 * self.moments[1], 1e3 * self.moments[1]) / self.moments[1]

    @cached_property
    def errors(self) -> tuple[Array, Array]:
        """The Monte Carlo error of each mean, in sigma, and of each variance, as a share of it."""
        squares = self.pulls(self.values) ** 2
        return np.sqrt(self.weights**2 @ squares), np.sqrt(self.weights**2 @ (squares - 1) ** 2)

    @property
    def long_tailed(self) -> Mask:
        """The parameters whose kurtosis is over twice that of a Gaussian."""
        return self.weights @ self.pulls(self.values) ** 4 > 6

    @cached_property
    def effective(self) -> float:
        """The effective sample size, by the worst of the evidence and each mean, error and 95% limit.

        It is the number of independent samples of a Gaussian that would fix that quantity as well.
        """
        of_means, of_variances = (error.max() ** 2 for error in self.errors)
        worst = max(self.weights @ self.weights, of_means, _VARIANCE_SHARE * of_variances / 2)
        limit_error = min(self._limit_error, 1e3)  # it has no bound if one draw has all the weight
        # A limit that falls between two modes is never sharp.
        return float(1 / np.clip(limit_error**2 / _LIMIT_VARIANCE, worst, 6 * worst))

    @property
    def _limit_error(self) -> float:
        """The largest Monte Carlo error of a 95% limit, in sigma. It is large where the limit lies in a faint tail."""
        largest = 0.0
        for column, sigma in zip(self.values.T, self.moments[1], strict=True):
            order = np.argsort(column)
            weights = self.weights[order]
            below, squares = np.cumsum(weights) - weights / 2, np.cumsum(weights**2)
            for share in (0.025, 0.975):
                inside = np.interp(share, below, squares)
                # A few heavy draws in a tail are for the test of the variances, which is less noisy.
                variance = inside * (1 - share) ** 2 + (squares[-1] - inside) * share**2
                error = math.sqrt(min(variance, share * (1 - share) * squares[-1]))
                low, high = np.interp((share - 0.015, share + 0.015), below, column[order])
                largest = max(largest, error * (high - low) / 0.03 / sigma)
        # The density comes from few draws, so the worst of many limits is about 2 sigma too high.
        return largest / (1 + 2 * math.sqrt(self.weights @ self.weights / 0.03))
