"""Weighted samples of a posterior, and their Monte Carlo errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.moments import mean_and_sigma
from ladder_likelihoods.sampling.target import Evaluated

# These decide how many samples are enough.
# Errors need fewer effective samples than means: 0.64 of 2000 fix a standard deviation to 2%.
_VARIANCE_SHARE = 0.64
# Of a 95% limit from one sample of a Gaussian, in sigma^2, with the density taken over 1% to 4% of the tail.
_LIMIT_VARIANCE, _WINDOW = 9.0, 0.03
_MOST_FOR_A_LIMIT = 6  # times the samples that the moments need. A limit that falls between two modes is never sharp
_LONG_TAIL = 6  # a kurtosis, which is twice that of a Gaussian


@dataclass(frozen=True)
class Draws:
    """Weighted samples: either independent draws from a proposal, or the steps of some Markov chains.

    Attributes:
        log_weights: ln(posterior / the density that was sampled). Those of a chain are known only up to a constant.
        walkers: For each row, the number of the chain that it is from; or None if the draws are independent.
    """

    at: Evaluated
    log_weights: Array
    walkers: Indices | None = None

    @classmethod
    def joined(cls, parts: "list[Draws]") -> "Draws":
        """The rows of all the parts, which are of one kind, with their weights as they stand."""
        walkers = [part.walkers for part in parts if part.walkers is not None]
        at, log_weights = Evaluated.joined([part.at for part in parts]), [part.log_weights for part in parts]
        return cls(at, np.concatenate(log_weights), np.concatenate(walkers) if walkers else None)

    def __len__(self) -> int:
        return len(self.log_weights)

    @cached_property
    def weights(self) -> Array:
        """They sum to 1."""
        return special.softmax(self.log_weights)

    @property
    def normalised(self) -> "Draws":
        """The same samples, with the logarithms of weights that sum to 1."""
        return replace(self, log_weights=special.log_softmax(self.log_weights))

    @cached_property
    def log_mean_weight(self) -> float:
        """For independent draws from a normalised proposal, this estimates ln Z."""
        return float(np.logaddexp.reduce(self.log_weights) - math.log(len(self)))

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each parameter."""
        mean, sigma = mean_and_sigma(self.at.values, self.weights)
        return mean, sigma + 1e-300

    def pulls(self, values: Array) -> Array:
        """How far these values of the parameters are from their means, in sigma."""
        mean, sigma = self.moments
        return np.clip(values - mean, -1e3 * sigma, 1e3 * sigma) / sigma

    def variance_of_mean(self, deviations: Array) -> Array:
        """The Monte Carlo variance of the weighted mean of each column, given each sample's deviation from that mean.

        The steps of a chain are correlated, but the chains are not, so their errors come from their scatter.
        """
        terms = self.weights[:, None] * deviations
        if self.walkers is not None:
            terms = np.column_stack([np.bincount(self.walkers, column) for column in terms.T])
        return (terms**2).sum(axis=0)

    @cached_property
    def errors(self) -> tuple[Array, Array]:
        """The Monte Carlo error of each mean, in sigma, and of each variance, as a share of it."""
        pulls = self.pulls(self.at.values)
        return np.sqrt(self.variance_of_mean(pulls)), np.sqrt(self.variance_of_mean(pulls**2 - 1))

    @cached_property
    def skewness(self) -> Array:
        return self.weights @ self.pulls(self.at.values) ** 3

    @cached_property
    def long_tailed(self) -> Mask:
        """The parameters whose kurtosis is far over that of a Gaussian."""
        return self.weights @ self.pulls(self.at.values) ** 4 > _LONG_TAIL

    @cached_property
    def effective(self) -> float:
        """The effective sample size, by the worst of the weights and each mean, error and 95% limit.

        It is the number of independent samples of a Gaussian that would fix that quantity as well.
        """
        of_means, of_variances = (error.max() ** 2 for error in self.errors)
        worst = max(self.weights @ self.weights, of_means, _VARIANCE_SHARE * of_variances / 2)
        limit_error = min(self._limit_errors.max(), 1e3)  # it has no bound if one draw has all the weight
        return float(1 / np.clip(limit_error**2 / _LIMIT_VARIANCE, worst, _MOST_FOR_A_LIMIT * worst))

    @cached_property
    def correlation_lengths(self) -> Array:
        """For each parameter, how many of a chain's rows are worth one independent row, in fixing its mean."""
        if self.walkers is None:
            return np.ones(self.at.values.shape[1])
        independent = self.weights**2 @ self.pulls(self.at.values) ** 2
        return np.maximum(self.errors[0] ** 2 / (independent + 1e-300), 1)

    @property
    def _limit_errors(self) -> Array:
        """The Monte Carlo error of each parameter's 95% limits, in sigma. It is large in a faint tail."""
        values, squares, errors = self.at.values, self.weights @ self.weights, []
        order = np.argsort(values, axis=0)
        ranked, below = np.take_along_axis(values, order, axis=0), np.cumsum(self.weights[order], axis=0)
        below -= self.weights[order] / 2
        for share in (0.025, 0.975):
            shares = share - _WINDOW / 2, share, share + _WINDOW / 2
            low, limit, high = np.transpose([np.interp(shares, *each) for each in zip(below.T, ranked.T, strict=True)])
            variances = self.variance_of_mean((values < limit) - share)
            if (
                self.walkers is None
            ):  # A few heavy draws in a tail are for the test of the variances, which is less noisy.
                variances = np.minimum(variances, share * (1 - share) * squares)
            errors.append(np.sqrt(variances) * (high - low) / _WINDOW)
        # The density comes from few independent samples, so the worst of many limits is about 2 sigma too high.
        in_window = _WINDOW / squares / float(np.median(self.correlation_lengths))
        return np.array(errors) / self.moments[1] / (1 + 2 / math.sqrt(in_window))
