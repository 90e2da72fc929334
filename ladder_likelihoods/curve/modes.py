"""The independent ways in which a curve can vary, ranked so that a sampler needs few of them."""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import Basis

# The share of the variance that the default modes hold at the worst redshift: errors are right to 0.25%.
_VARIANCE_KEPT = 0.995


def rank_modes(basis: Basis, factor: Array) -> Array:
    """Rotate the columns of `factor`, where covariance = factor @ factor.T, into order of importance.

    Importance is the effect on m and on its slope relative to the local error. Raw variance would favour
    high redshift, and lose the low-redshift directions that set the scale.
    """
    _, _, rotation = np.linalg.svd(relative_effects(basis, factor), full_matrices=False)
    modes = factor @ rotation[: basis.size].T
    # The sign of a singular vector is arbitrary; this one makes each mode's largest entry positive.
    return modes * np.sign(modes[np.abs(modes).argmax(axis=0), np.arange(modes.shape[1])])


def variance_held(basis: Basis, modes: Array) -> Array:
    """For each n, the share of the variance of m or its slope in the first n+1 modes, at the worst z."""
    return np.cumsum(relative_effects(basis, modes) ** 2, axis=1).min(axis=0)


def modes_needed(basis: Basis, modes: Array) -> int:
    """The fewest leading modes that give the errors of the whole set."""
    return int(np.argmax(variance_held(basis, modes) >= _VARIANCE_KEPT)) + 1


def relative_effects(basis: Basis, modes: Array) -> Array:
    """What each mode (column) does to m and to its slope on a grid (rows), over the error there."""
    spline = basis.spline(modes)
    x = np.linspace(basis.knots[0], basis.knots[-1], 4 * basis.size)
    effects = np.vstack([spline(x), spline(x, 1)])
    return effects / np.linalg.norm(effects, axis=1, keepdims=True)
