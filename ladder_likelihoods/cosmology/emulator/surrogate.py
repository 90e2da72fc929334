"""Many outputs as functions of a few coordinates: principal components, with a Gaussian process for each weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.gp.regression import Observations, Regression, fit, monomial_powers

_DEGREE = 2
_MOST_COMPONENTS = 40  # for each group
_NEGLIGIBLE = 1e-6  # a component's spread, relative to the first one's
# A weight that the other runs predict no better than this share of its spread is the theory's numerical noise.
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
    def of(cls, design: Array, outputs: Array, groups: Indices, workers: int) -> "Surrogate":
        """Outputs with the same number in `groups` share their components, so they should vary in like ways."""
        mean, spread = outputs.mean(axis=0), outputs.std(axis=0)
        varies = spread > 1e-9 * np.abs(mean)
        standard = np.where(varies, (outputs - mean) / np.where(varies, spread, 1), 0)
        axes = np.vstack([_components(standard * (groups == group)) for group in np.unique(groups)])
        fits = Parallel(workers)(delayed(_fit_weight)(design, weight) for weight in axes @ standard.T)
        useful = [index for index, found in enumerate(fits) if found[0] < _NOISE]
        sizes = (design.shape[1], len(monomial_powers(design.shape[1], _DEGREE)), len(design))
        parts = (
            np.reshape([fits[i][1 + part] for i in useful], (len(useful), size)) for part, size in enumerate(sizes)
        )
        # Single precision halves the time of the largest product, and its error is a 1e-7 part of the spread.
        return cls(design, mean, (axes[useful] * spread).astype(np.float32), *parts)

    def weights(self, coordinates: Array) -> Array:
        bumps = np.exp(self._decay.dot((self._design_rows - coordinates[:, None]) ** 2))
        return self.trend.dot(np.multiply.reduce(coordinates**self._powers, axis=1)) + np.einsum(
            "ij,ij->i", bumps, self.heights
        )

    def outputs(self, weights: Array, rows: slice = slice(None)) -> Array:
        return self.mean[rows] + weights.astype(self.basis.dtype) @ self.basis[:, rows]

    @cached_property
    def _decay(self) -> Array:
        return -0.5 / self.lengths**2

    @cached_property
    def _design_rows(self) -> Array:
        return self.design.T.copy()

    @cached_property
    def _powers(self) -> Array:
        return monomial_powers(self.design.shape[1], _DEGREE).astype(float)


def _components(standard: Array) -> Array:
    _, strengths, axes = np.linalg.svd(standard, full_matrices=False)
    kept = axes[strengths > _NEGLIGIBLE * strengths[0]][: min(_MOST_COMPONENTS, len(standard) // 2)]
    return kept * standard.any(axis=0)


def _fit_weight(design: Array, weight: Array) -> tuple[float, tuple[float, ...], Array, Array]:
    """The share of the weight that a hold-out test leaves unexplained, and the terms of its prediction."""
    regression: Regression = fit(Observations.of(design, weight), "squared_exponential", _DEGREE, nugget=True)
    trend, heights = regression.coefficients
    unexplained = float(np.std(regression.hold_out()[0]) / weight.std())
    return unexplained, regression.kernel.lengths, trend, regression.kernel.amplitude**2 * heights
