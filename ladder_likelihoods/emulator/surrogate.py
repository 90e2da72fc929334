"""Many outputs as functions of a few coordinates: a quadratic, and Gaussian processes for components of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed
from scipy import linalg

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.gp.kernels import Kernel
from ladder_likelihoods.gp.regression import Observations, fit, monomial_powers, monomials

_DEGREE = 2
_MOST_COMPONENTS = 40  # for each group
_NEGLIGIBLE = 1e-4  # a component's spread, in tolerances
# A weight is the theory's numerical noise if its process leaves this share of the quadratic's hold-out error.
_NOISE = 0.85


@dataclass(frozen=True)
class Surrogate:
    """outputs = mean + weights @ basis, with each weight a quadratic plus a sum of Gaussians about the design."""

    design: Array  # (runs, coordinates)
    mean: Array
    basis: Array  # (components, outputs)
    lengths: Array  # (components, coordinates)
    trend: Array  # (components, terms of the quadratic)
    heights: Array  # (components, runs)

    @classmethod
    def of(
        cls, design: Array, outputs: Array, tolerances: Array, groups: Indices, workers: int, alike: bool = False
    ) -> "Surrogate":
        """Errors count in units of `tolerances`. Outputs with the same number in `groups` share their components.

        Each output has its own quadratic, so that no part of it is lost with the components that are left out.
        Those quadratics are the first rows of the basis. If the coordinates are `alike`, as whitened ones are, each
        process takes its lengths from a few trials, which is far quicker.
        """
        mean, terms = outputs.mean(axis=0), monomials(design, _DEGREE)
        changes = np.where(outputs.std(axis=0) > 1e-9 * np.abs(mean), outputs - mean, 0)
        solver = _solver(design)
        quadratics, leverage = solver @ changes, (terms * solver.T).sum(axis=1)
        rest = (changes - terms @ quadratics) / tolerances
        axes = np.vstack([_components(rest * (groups == group)) for group in np.unique(groups)])
        if alike:
            fits = _fit_alike(design, axes @ rest.T, leverage) if len(design) > 2 * terms.shape[1] else []
        else:
            fits = Parallel(workers)(delayed(_fit_weight)(design, weight, leverage) for weight in axes @ rest.T)
        useful = [index for index, found in enumerate(fits) if found]
        plain = [(np.ones(design.shape[1]), term, np.zeros(len(design))) for term in np.eye(len(quadratics))]
        parts = map(np.array, zip(*plain, *(fits[index] for index in useful), strict=True))
        # Single precision halves the time of the largest product, and its error is a 1e-7 part of the spread.
        return cls(design, mean, np.vstack([quadratics, axes[useful] * tolerances]).astype(np.float32), *parts)

    @property
    def processes(self) -> int:
        return len(self._bumpy)

    def __call__(self, coordinates: Array) -> Array:
        weights = self.trend.dot(np.multiply.reduce(coordinates**self._powers, axis=1))
        decay, heights, design = self._bumps
        weights[self._bumpy] += np.einsum("ij,ij->i", np.exp(decay.dot((design - coordinates[:, None]) ** 2)), heights)
        return self.mean + weights.astype(self.basis.dtype) @ self.basis

    def leading(self, size: int) -> "Surrogate":
        """The first outputs alone, which are faster without the components that do not reach them."""
        used = self.basis[:, :size].any(axis=1)
        parts = (part[used] for part in (self.basis[:, :size], self.lengths, self.trend, self.heights))
        return Surrogate(self.design, self.mean[:size], *parts)

    @cached_property
    def _bumpy(self) -> Indices:
        return np.flatnonzero(self.heights.any(axis=1))

    @cached_property
    def _bumps(self) -> tuple[Array, Array, Array]:
        return -0.5 / self.lengths[self._bumpy] ** 2, self.heights[self._bumpy], self.design.T.copy()

    @cached_property
    def _powers(self) -> Array:
        return monomial_powers(self.design.shape[1], _DEGREE).astype(float)


def quadratic_misses(design: Array, outputs: Array) -> Array:
    """For each output, the mean square of its difference from the quadratic through all the other runs."""
    fitted = monomials(design, _DEGREE) @ _solver(design)
    changes = outputs - outputs.mean(axis=0)
    return np.mean(((changes - fitted @ changes) / (1 + 1e-9 - fitted.diagonal()[:, None])) ** 2, axis=0)


def _solver(design: Array) -> Array:
    """From outputs to their quadratics. With too few runs to fix those, they bend as little as they can."""
    terms, bending = monomials(design, _DEGREE), monomial_powers(design.shape[1], _DEGREE).sum(axis=1) > 1
    stiffness = 0.3 * (len(design) < 1.2 * terms.shape[1])
    return np.linalg.pinv(np.vstack([terms, stiffness * np.diag(bending)]))[:, : len(design)]


def _components(rest: Array) -> Array:
    _, strengths, axes = np.linalg.svd(rest / np.sqrt(len(rest)), full_matrices=False)
    return axes[strengths > _NEGLIGIBLE][:_MOST_COMPONENTS] * rest.any(axis=0)


def _fit_weight(design: Array, weight: Array, leverage: Array) -> tuple[Array, Array, Array] | None:
    """The lengths, trend and heights of a weight from which a quadratic has been taken, or None if it is noise."""
    regression = fit(Observations.of(design, weight), "squared_exponential", _DEGREE, nugget=True)
    if np.std(regression.hold_out()[0]) > _NOISE * np.std(weight / (1 - leverage)):
        return None
    trend, heights = regression.coefficients
    return np.array(regression.kernel.lengths), trend, regression.kernel.amplitude**2 * heights


def _fit_alike(design: Array, weights: Array, leverage: Array) -> list[tuple[Array, Array, Array] | None]:
    """As `_fit_weight`, for all the weights at once. Each takes the lengths and nugget of least hold-out error."""
    free = linalg.null_space(monomials(design, _DEGREE).T)  # what no quadratic can fit
    best: list[tuple[Array, Array, Array] | None] = [None] * len(weights)
    least = _NOISE * np.std(weights / (1 - leverage), axis=1)
    for lengths in _trial_lengths(design.shape[1]):
        kernel = Kernel("squared_exponential", 1.0, tuple(lengths))(design, design)
        strengths, axes = np.linalg.eigh(free.T @ kernel @ free)
        axes = free @ axes
        for nugget in strengths.mean() * np.logspace(-6, 1, 8):
            inverse = axes / (strengths.clip(0) + nugget) @ axes.T
            heights = weights @ inverse
            misses = np.std(heights / inverse.diagonal(), axis=1)
            for index in np.flatnonzero(misses < least):
                least[index], best[index] = misses[index], (lengths, kernel @ heights[index], heights[index])
    solver = _solver(design)
    return [fit and (fit[0], solver @ (weight - fit[1]), fit[2]) for weight, fit in zip(weights, best, strict=True)]


def _trial_lengths(size: int) -> Array:
    """One for all coordinates; or a short one for any single coordinate, as when one parameter is poorly measured."""
    same = np.sqrt(size) * np.outer([0.7, 1.2, 2, 3.5, 6], np.ones(size))
    return np.vstack([same, *(np.where(np.eye(size), short, 12 * np.sqrt(size)) for short in (2, 5))])
