"""Errors in supernovae's redshifts, carried into their magnitudes and covariance. Here x = ln(1+z).

An error in x is, to first order, one of dm/dx times as much in the magnitude. That is not enough for photometric
redshifts. Their noise carries more supernovae out of a crowded range than into it, so that those listed at x truly lie
nearer the crowd (Eddington 1913), and the curve would bend wherever the count changes fast.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.datasets.covariance import Covariance

LARGEST_ERROR = 0.04  # as a share of 1 + z. Past it, the curve's bias outgrows its error: `ladder validate photoz`
LARGEST_SHARE = 0.3  # of z itself. Past it, the magnitude's error is far from Gaussian
_PHOTOMETRIC = 0.003  # in x. Smaller errors move no supernova by enough to matter
_ROUNDING = 1.002
_CELLS = 300
_CROWD = 12  # this many rows within half a sigma of an end show that the list was cut there
# What the correction may leave undone, as 1 sigma: of each smooth mode in sigma^2, and of the move's smooth part.
_MODES, _MODE_DOUBT, _MOVE_DOUBT = 6, 2.0, 0.5


def carry_errors(
    z: Array, m: Array, covariance: Covariance, errors: Array, largest: float = LARGEST_ERROR
) -> tuple[Array, Array, Covariance]:
    """The exact redshifts, magnitudes and covariance that say the same about the curve as those with these errors in z.

    Rows past the limits are refused once the cuts are known. Till then they must not disturb the others.
    """
    x, sigma, variance = np.log1p(z), errors / (1 + z), np.abs(covariance.variance)
    broad = (sigma > _PHOTOMETRIC) & (sigma <= largest * _ROUNDING)
    move, doubts = np.zeros(len(x)), np.zeros((0, len(x)))
    if broad.any():
        move[broad] = _eddington_shifts(x[broad], sigma[broad])
    weights = 1 / np.maximum(variance + (_leading(x + move, 1) * sigma) ** 2, 1e-12)
    weights[past_limits(z, sigma, largest)] *= 1e-12
    if broad.any():
        # A redshift may be a noisy measurement, which must move; or the centre of a posterior, as those of
        # `ladder photoz` are, which has moved already. The magnitudes tell which, and the fit may still differ.
        noisy = special.expit(_trend(x + move, m, weights)[1] - _trend(x, m, weights)[1])
        x = x + noisy * move
        doubts = _doubts(x, sigma, move, weights, broad)
        # The curve is concave, so its mean over a redshift's error lies below it.
        z, m = np.where(broad, np.expm1(x), z), np.where(broad, m - _leading(x, 2) * sigma**2 / 2, m)
    slope = _leading(x, 1) + _trend(x, m, weights)[0].deriv()(x)
    return z, m, _with_noise(covariance, (slope * sigma) ** 2, (slope * doubts).T)


def past_limits(z: Array, sigma: Array, largest: float = LARGEST_ERROR) -> Mask:
    """The rows whose errors, given as shares of 1 + z, are too large to carry."""
    return sigma > np.minimum(largest, LARGEST_SHARE * z / (1 + z)) * _ROUNDING


def _eddington_shifts(x: Array, sigma: Array) -> Array:
    """How far the mean true x lies from each listed one, given the distribution of true x that explains the list."""
    step, margin = max(np.ptp(x) / _CELLS, np.median(sigma) / 8), 2 * np.median(sigma)
    # Noise leaves a thin tail at each end. If there is none, the list was cut there, and true redshifts go on past it.
    low_cut, high_cut = ((np.abs(x - end) < sigma / 2).sum() >= _CROWD for end in (x.min(), x.max()))
    low, high = x.min() if low_cut else -np.inf, x.max() if high_cut else np.inf
    start = max(x.min() - margin, x.min() / 2) if low_cut else x.min()
    stop = x.max() + margin if high_cut else x.max()
    grid = np.arange(start, stop + step, step)
    # Rows that are nearly alike share a cell, so that the cost hardly grows with their number.
    rounded = np.round(4 * x / step) * step / 4 + 1j * np.exp(np.round(np.log(np.maximum(sigma, step)), 1))
    cells, member, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    centres, widths = cells.real[:, None], cells.imag[:, None]
    likelihood = np.exp(-0.5 * ((centres - grid) / widths) ** 2)
    listed = counts @ (special.ndtr((high - grid) / widths) - special.ndtr((low - grid) / widths))
    density = np.ones(len(grid))
    # The iteration of Richardson (1972) and Lucy (1974), stopped before it takes chance clumps for real ones.
    for _ in range(int(np.clip(np.sqrt(len(x)) / 5, 5, 100))):
        density *= (counts / (likelihood @ density)) @ likelihood / listed
    shifts = likelihood @ (density * grid) / (likelihood @ density) - cells.real
    return np.maximum((shifts / cells.imag**2)[member] * sigma**2, -x / 2)


def _doubts(x: Array, sigma: Array, move: Array, weights: Array, rows: Mask) -> Array:
    """Systematic shifts of x, as rows. The first is the move itself, whose size the fit may correct.

    The others are smooth, so that no number of supernovae averages them away. They stand for effects of the order of
    sigma^2, such as a median listed for a mean. All depend on the moved x alone, as the curve does: a row's own sigma
    can betray its true redshift, which would then drive them.
    """
    phase = np.pi * (x - x[rows].min()) / max(np.ptp(x[rows]), 0.1)
    waves, root = np.cos(np.arange(_MODES)[:, None] * phase) * rows, np.sqrt(weights)

    def smoothed(values: Array, modes: int) -> Array:
        return np.linalg.lstsq((waves[:modes] * root).T, values * root, rcond=1e-2)[0] @ waves[:modes]

    cell = np.round(phase.clip(0, np.pi) * _CELLS / np.pi).astype(int)
    typical = np.bincount(cell, weights * move)[cell] / np.maximum(np.bincount(cell, weights * rows)[cell], 1e-12)
    return np.vstack(
        [typical * rows, _MODE_DOUBT * smoothed(sigma**2, 3) * waves, _MOVE_DOUBT * smoothed(move, _MODES)]
    )


def _leading(x: Array, order: int = 0) -> Array:
    """5 log10[(1+z) x], which is most of any curve; or its first or second derivative."""
    return (x + np.log(x) if order == 0 else 1 + 1 / x if order == 1 else -1 / x**2) / LOG_DISTANCE_PER_MAG


def _trend(x: Array, m: Array, weights: Array) -> tuple[Polynomial, float]:
    """A rough cubic for the rest of the curve, and its log-likelihood: Student's t, so that outliers do not drag it."""
    design, rest = np.vander(x, 4, increasing=True), m - _leading(x)
    prior, trust = np.diag([0, 0.25, 0.25, 0.25]), np.ones(len(x))
    for _ in range(5):
        weighted = design.T * (weights * trust)
        coefficients = np.linalg.solve(weighted @ design + prior, weighted @ rest)
        trust = 1 / (1 + weights * (rest - design @ coefficients) ** 2 / 9)
    return Polynomial(coefficients), float(5 * np.log(trust).sum())


def _with_noise(covariance: Covariance, variance: Array, shifts: Array) -> Covariance:
    values = covariance.values.copy()
    values[np.diag_indices(len(values), values.ndim)] += variance
    shifts = shifts if covariance.shifts is None else np.column_stack([covariance.shifts, shifts])
    return replace(covariance, values=values, shifts=shifts if shifts.size else None)
