"""Many outputs as functions of a few coordinates: a quadratic, and Gaussian processes for components of the rest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.gp.kernels import Kernel
from ladder_likelihoods.gp.regression import Observations, fit
from ladder_likelihoods.polynomials import monomial_powers, monomials, monomials_at

# As the builtin `map` for one iterable. The function and the items can be pickled, and the results keep their order.
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_DEGREE = 2
_KERNEL = "squared_exponential"

# What is left out of the fit.
_CONSTANT = 1e-9  # an output whose spread is under this share of its mean
_MOST_COMPONENTS = 40  # for each group
_NEGLIGIBLE = 1e-4  # a component's spread, in tolerances
# A weight is the theory's numerical noise if its process leaves this share of the quadratic's hold-out error.
_NOISE = 0.85

# With few runs for each term of the quadratic, its curvature is penalised, and no lengths are tried for processes.
_RUNS_FOR_FREE_CURVATURE, _CURVATURE_PENALTY = 1.2, 0.3
_RUNS_FOR_PROCESSES = 2

# The hyperparameters that are tried for a whitened design.
_COMMON_LENGTHS = (0.7, 1.2, 2, 3.5, 6)  # times the root of the number of coordinates
_GUESSED_LENGTHS = (1, 1.5, 2.5)  # times the guess
_NUGGETS = np.logspace(-6, 1, 8)  # times the kernel's mean eigenvalue


class _WeightFit(NamedTuple):
    """The weight of one component: a row of each of the `Surrogate`'s arrays with these names."""

    lengths: Array
    trend: Array
    heights: Array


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
        cls,
        design: Array,
        outputs: Array,
        tolerances: Array,
        groups: Indices,
        spread: Spread = map,
        lengths: Array | None = None,
    ) -> "Surrogate":
        """Fit `outputs` at the points of the `design`. Both have a row for each run.

        Errors count in units of `tolerances`, and outputs with the same number in `groups` share their principal
        components. Each output has its own quadratic, so that no part of it is lost with the components that are left
        out. Those quadratics are the first rows of the basis.

        Each process maximises its marginal likelihood, as one item of `spread`. Given a guess at the `lengths` for
        a whitened design, it takes its own from a few trials instead, which is far quicker.
        """
        mean, terms, solver = outputs.mean(axis=0), monomials(design, _DEGREE), _quadratic_solver(design)
        changes = np.where(outputs.std(axis=0) > _CONSTANT * np.abs(mean), outputs - mean, 0)
        quadratics, leverage = solver @ changes, (terms * solver.T).sum(axis=1)

        residuals = (changes - terms @ quadratics) / tolerances
        components = np.vstack([_principal_components(residuals * (groups == group)) for group in np.unique(groups)])
        weights = components @ residuals.T
        if lengths is None:
            fits = list(spread(partial(_fit_by_likelihood, design, leverage), list(weights)))
        elif supports_processes(design):
            fits = _fit_by_trials(design, leverage, weights, lengths)
        else:
            fits = []

        useful = [index for index, found in enumerate(fits) if found is not None]
        # The weight of each quadratic's row is one monomial, with no process.
        rows = [_WeightFit(np.ones(design.shape[1]), term, np.zeros(len(design))) for term in np.eye(len(quadratics))]
        rows += [fits[index] for index in useful]
        # Single precision halves the time of the largest product, and its error is a 1e-7 part of the spread.
        basis: Any = np.vstack([quadratics, components[useful] * tolerances]).astype(np.float32)
        return cls(design, mean, basis, *map(np.array, zip(*rows, strict=True)))

    @property
    def processes(self) -> int:
        """The number of components that have a Gaussian process."""
        return len(self._process_rows)

    def __call__(self, coordinates: Array) -> Array:
        """The outputs at one point, as a new array."""
        weights = self.trend.dot(monomials_at(coordinates, self._powers))
        decay, heights, design = self._process_arrays
        kernel = np.exp(decay.dot((design - coordinates[:, None]) ** 2))
        weights[self._process_rows] += np.einsum("ij,ij->i", kernel, heights)
        return self.mean + weights.astype(self.basis.dtype) @ self.basis

    def leading(self, size: int) -> "Surrogate":
        """A surrogate of the first `size` outputs, which is faster without the components that do not reach them."""
        used = self.basis[:, :size].any(axis=1)
        parts = (part[used] for part in (self.basis[:, :size], self.lengths, self.trend, self.heights))
        return Surrogate(self.design, self.mean[:size], *parts)

    @cached_property
    def _process_rows(self) -> Indices:
        return np.flatnonzero(self.heights.any(axis=1))

    @cached_property
    def _process_arrays(self) -> tuple[Array, Array, Array]:
        """-1 / (2 length^2), the heights and the design, as the kernel's sum reads them fastest."""
        return -0.5 / self.lengths[self._process_rows] ** 2, self.heights[self._process_rows], self.design.T.copy()

    @cached_property
    def _powers(self) -> Array:
        return monomial_powers(self.design.shape[1], _DEGREE).astype(float)


def quadratic_hold_out_errors(design: Array, outputs: Array) -> Array:
    """For each output, the mean square of each run's difference from the quadratic through all the other runs."""
    hat_matrix = monomials(design, _DEGREE) @ _quadratic_solver(design)
    changes = outputs - outputs.mean(axis=0)
    return np.mean(((changes - hat_matrix @ changes) / (1 + 1e-9 - hat_matrix.diagonal()[:, None])) ** 2, axis=0)


def supports_processes(design: Array) -> bool:
    """Whether there are enough runs to learn more than a quadratic."""
    return len(design) > _RUNS_FOR_PROCESSES * len(monomial_powers(design.shape[1], _DEGREE))


def beyond_quadratics(design: Array) -> Array:
    """Orthonormal combinations of the runs, one in each column, in which every quadratic vanishes."""
    return linalg.null_space(monomials(design, _DEGREE).T)


def correlations(design: Array, lengths: Array) -> Array:
    """Of a process with these lengths, between each pair of runs."""
    return Kernel(_KERNEL, 1.0, tuple(lengths))(design, design)


def _quadratic_solver(design: Array) -> Array:
    """The matrix from outputs to their quadratics' coefficients. With too few runs, their curvature is penalised."""
    terms, is_curved = monomials(design, _DEGREE), monomial_powers(design.shape[1], _DEGREE).sum(axis=1) > 1
    penalty = _CURVATURE_PENALTY if len(design) < _RUNS_FOR_FREE_CURVATURE * terms.shape[1] else 0.0
    return np.linalg.pinv(np.vstack([terms, penalty * np.diag(is_curved)]))[:, : len(design)]


def _principal_components(residuals: Array) -> Array:
    """A row for each that is not negligible. It is exactly zero in the columns where all the residuals are."""
    _, strengths, axes = np.linalg.svd(residuals / np.sqrt(len(residuals)), full_matrices=False)
    return axes[strengths > _NEGLIGIBLE][:_MOST_COMPONENTS] * residuals.any(axis=0)


def _fit_by_likelihood(design: Array, leverage: Array, weight: Array) -> _WeightFit | None:
    """The process of one weight, from which a quadratic with this `leverage` has been taken. None if it is noise."""
    regression = fit(Observations.of(design, weight), _KERNEL, _DEGREE, nugget=True)
    if np.std(regression.hold_out()[0]) > _NOISE * np.std(weight / (1 - leverage)):
        return None
    trend, heights = regression.coefficients
    return _WeightFit(np.array(regression.kernel.lengths), trend, regression.kernel.amplitude**2 * heights)


def _fit_by_trials(design: Array, leverage: Array, weights: Array, guess: Array) -> list[_WeightFit | None]:
    """As `_fit_by_likelihood`, for each row of `weights`. Each takes the lengths and nugget of least hold-out error."""
    contrasts = beyond_quadratics(design)
    least_errors = _NOISE * np.std(weights / (1 - leverage), axis=1)
    best: dict[int, tuple[Array, Array, Array]] = {}  # the lengths, the process at the design, and the heights
    for lengths in _trial_lengths(guess):
        kernel = correlations(design, lengths)
        eigenvalues, axes = np.linalg.eigh(contrasts.T @ kernel @ contrasts)
        axes = contrasts @ axes
        for nugget in eigenvalues.mean() * _NUGGETS:
            inverse = axes / (eigenvalues.clip(0) + nugget) @ axes.T
            heights = weights @ inverse
            errors = np.std(heights / inverse.diagonal(), axis=1)
            for index in np.flatnonzero(errors < least_errors).tolist():
                least_errors[index] = errors[index]
                best[index] = lengths, kernel @ heights[index], heights[index]
    solver = _quadratic_solver(design)
    fits: list[_WeightFit | None] = [None] * len(weights)
    for index, (lengths, process, heights) in best.items():
        fits[index] = _WeightFit(lengths, solver @ (weights[index] - process), heights)
    return fits


def _trial_lengths(guess: Array) -> Array:
    """Rows in proportion to the guess; and rows with one length for all coordinates, for a weight that it misjudges."""
    common = np.sqrt(len(guess)) * np.outer(_COMMON_LENGTHS, np.ones(len(guess)))
    return np.vstack([np.outer(_GUESSED_LENGTHS, guess), common])
