"""A surrogate whose axes follow the directions in which a theory changes fastest.

Those are seldom the parameters themselves. The wiggles of P(k), for one, move with the sound horizon, which is a mix
of several. A process needs a short length in that direction alone, and would need many more calls to have it in all.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.emulator.surrogate import Surrogate, beyond_quadratics, correlations, supports_processes

# Lengths are in the units of a whitened design. A shorter one than this is the sign of a jump. A process would mimic
# that but for a thin band of gross errors, which a test may miss. A smooth fit fails its test, as it should.
_SHORTEST = 0.75

# These only tune the cost.
_FIRST_LENGTHS = np.array([2.0, 0.8])  # times the root of the number of coordinates
_LONGEST = 100.0
_FIRST_NUGGET, _NUGGETS = 1e-3, (1e-9, 1.0)  # as shares of the process's variance
_MOST_STEPS = 40
_MOST_RUNS = 250  # beyond those that a quadratic takes up. The cost grows as their cube


class AlignedSurrogate(NamedTuple):
    """A `surrogate` in coordinates that are turned to these orthonormal `axes`, one in each column.

    Along each, what is beyond a quadratic changes over one of the `lengths`.
    """

    axes: Array
    lengths: Array
    surrogate: Surrogate

    @classmethod
    def of(cls, design: Array, outputs: Array, quantities: Indices) -> "AlignedSurrogate":
        """Fit `outputs` at the points of a whitened `design`. Both have a row for each run."""
        tolerances = tolerances_of(outputs, quantities)
        axes, lengths = principal_lengths(design, (outputs - outputs[0]) / tolerances)
        surrogate = Surrogate.of(design @ axes, outputs, tolerances, np.zeros_like(quantities), lengths=lengths)
        return cls(axes, lengths, surrogate)

    def __call__(self, coordinates: Array) -> Array:
        """The outputs at one point, as a new array."""
        return self.surrogate(coordinates @ self.axes)


def tolerances_of(outputs: Array, quantities: Indices) -> Array:
    """Units for the outputs in which each of the `quantities` counts alike, however many numbers it has."""
    return np.sqrt(np.bincount(quantities, outputs.var(axis=0)))[quantities] + 1e-300


def principal_lengths(design: Array, outputs: Array) -> tuple[Array, Array]:
    """The axes, and the length along each, of the one process that best explains what quadratics leave of all outputs.

    They maximise its marginal likelihood. With too few runs, nothing left to explain, or a jump, all lengths are equal.
    """
    size = design.shape[1]
    first_lengths = _FIRST_LENGTHS * np.sqrt(size)
    isotropic = np.eye(size), np.full(size, first_lengths[0])
    if not supports_processes(design):
        return isotropic
    latest = slice(-_MOST_RUNS - (size + 1) * (size + 2) // 2, None)
    contrasts = beyond_quadratics(design[latest])
    residuals = contrasts.T @ outputs[latest]
    if not residuals.any():
        return isotropic
    climb = partial(
        optimize.minimize,
        _misfit_and_slopes,
        args=(design[latest], contrasts, residuals @ residuals.T),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] * size**2 + [tuple(np.log(_NUGGETS))],
        options={"maxiter": _MOST_STEPS},
    )
    # From a long length alone, it may settle for taking wiggles as noise.
    starts = [np.append(np.eye(size) / length, np.log(_FIRST_NUGGET)) for length in first_lengths]
    best = min(map(climb, starts), key=lambda found: found.fun)
    axes, inverse_lengths, _ = np.linalg.svd(best.x[:-1].reshape(size, size))
    lengths = 1 / np.maximum(inverse_lengths, 1 / _LONGEST)
    return (axes, lengths) if lengths.min() > _SHORTEST else isotropic


def _misfit_and_slopes(settings: Array, design: Array, contrasts: Array, scatter: Array) -> tuple[float, Array]:
    """-2 ln of the marginal likelihood for each datum, at the best amplitude; and its gradient.

    Args:
        settings: A matrix, flattened, that takes the design to where all lengths are 1; and then ln of the nugget.
        contrasts: The combinations of the runs in which every quadratic vanishes.
        scatter: The sum over the outputs of the products of their contrasts.
    """
    size, count = design.shape[1], len(scatter)
    stretch, nugget = settings[:-1].reshape(size, size), np.exp(settings[-1])
    kernel = correlations(design @ stretch, np.ones(size))
    factor = np.linalg.cholesky(contrasts.T @ kernel @ contrasts + nugget * np.eye(count))
    inverse = linalg.cho_solve((factor, True), np.eye(count))
    chi2 = float((inverse * scatter).sum())
    misfit = np.log(chi2) + 2 * np.log(factor.diagonal()).mean()

    by_covariance = inverse / count - inverse @ scatter @ inverse / chi2
    by_log_kernel = contrasts @ by_covariance @ contrasts.T * kernel
    by_stretch = 2 * design.T @ (by_log_kernel - np.diag(by_log_kernel.sum(axis=1))) @ design @ stretch
    return misfit, np.append(by_stretch, nugget * np.trace(by_covariance))
