"""Checks that a catalogue can give a curve with honest errors, made before any training."""

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.datasets.covariance import Whitening
from ladder_likelihoods.datasets.outliers import Outliers, deleted_pulls, find_outliers
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.learn.fit import residuals
from ladder_likelihoods.learn.sample import Sample, in_order
from ladder_likelihoods.learn.settings import SplineSettings
from ladder_likelihoods.learn.spline import solve

_LEAST_SUPERNOVAE = 10
_LEAST_SPAN = 0.03  # in ln(1+z)
_LARGEST_ERROR = 2.0  # mag, for the median supernova
# Outside this range, chi2 per degree of freedom is refused, unless chance can explain it.
_REDUCED_CHI2 = (0.6, 1.2)
_CHANCE = (1e-5, 2e-4)  # stricter below, since errors are often generous: Pantheon+ has 0.62 above z = 0.6
_NOISELESS = 0.005  # mag
_MOST_CLIPPED = 0.1  # as a share of the rows
_MOST_VAGUE = 0.5  # of those with redshift errors


def screen(catalogue: Catalogue, loss: SplineSettings, clip: bool) -> tuple[Sample, list[str]]:
    """The rows to learn from, and a line for each outlier that `clip` leaves out.

    Each row meets the solution of the loss without it, which is the curve that LADDER and the spline deliver.
    """
    catalogue, vague = _without_vague_redshifts(catalogue, clip)
    require_enough_data(catalogue)
    catalogue = in_order(catalogue)
    samples: list[Sample] = []

    def pulls(rows: Indices) -> Array:
        kept = catalogue if len(rows) == len(catalogue) else catalogue.take(rows)
        whitening = Whitening(kept.covariance)
        samples[:] = [Sample.of(kept, loss.knots, whitening)]
        return _pulls(samples[0], whitening, loss)

    gross = _gross_outliers(catalogue)
    most = max(2, int(_MOST_CLIPPED * len(catalogue)))
    fewest = max(len(catalogue) - most, _LEAST_SUPERNOVAE) - 1
    rest = find_outliers(pulls, np.delete(np.arange(len(catalogue)), gross.rows), fewest, deepen=clip)
    found = Outliers(np.append(gross.rows, rest.rows), np.append(gross.pulls, rest.pulls))
    count, rows = len(found.rows), (catalogue.origin, catalogue.names, catalogue.z)
    if count and len(catalogue) - count <= fewest:
        raise InputError(
            f"No smooth curve fits {catalogue.label}: at least {count} of its {len(catalogue)} rows are far from it, "
            f"which is too many to clip. The worst are:\n{found.listed(*rows)}\nCheck that the rows are all magnitudes "
            "or all moduli, and that a covariance is the total one and in the order of the rows."
        )
    if count and not clip:
        raise InputError(
            f"{catalogue.label} has rows that are far from the curve through the others ({count} in all):\n"
            f"{found.listed(*rows)}\nCorrect them, or leave them out with --clip (clip=True in Python)."
        )
    if count:
        require_enough_data(samples[0].catalogue)
    _require_credible_errors(samples[0], loss)
    return samples[0], vague + [line.strip() for line in found.listed(*rows, most=None).splitlines()]


def _without_vague_redshifts(catalogue: Catalogue, clip: bool) -> tuple[Catalogue, list[str]]:
    """The rows whose redshift errors can be carried into the curve, and a line for each of the others."""
    vague = catalogue.vague_rows()
    if not vague:
        return catalogue, []
    uncertain = np.count_nonzero(np.asarray(catalogue.z_scatter))
    if len(vague) == len(catalogue) or len(vague) > max(_MOST_VAGUE * uncertain, _LEAST_SUPERNOVAE):
        catalogue.refuse_vague_rows()
    if not clip:
        catalogue.refuse_vague_rows("Leave them out with --clip (clip=True in Python)")
    return catalogue.take(np.delete(np.arange(len(catalogue)), list(vague))), list(vague.values())


def require_enough_data(catalogue: Catalogue) -> None:
    z, names = catalogue.z, catalogue.names
    distinct = len(np.unique(z))
    if distinct < _LEAST_SUPERNOVAE or np.ptp(np.log1p(z)) < _LEAST_SPAN:
        raise InputError(
            f"{catalogue.label} has {distinct} distinct redshifts from {z.min():g} to {z.max():g}. A curve needs "
            f"at least {_LEAST_SUPERNOVAE}, over a range of at least {_LEAST_SPAN} in ln(1+z). Add "
            "supernovae, or loosen the cuts."
        )
    if (names != "").all() and len(np.unique(names)) < _LEAST_SUPERNOVAE:
        raise InputError(
            f"The rows of {catalogue.label} have only {len(np.unique(names))} different names, and rows with "
            "one name count as one supernova. Give each supernova its own name, or remove that column."
        )
    typical = np.sqrt(np.abs(np.median(catalogue.covariance.variance)))
    if typical > _LARGEST_ERROR:
        raise InputError(
            f"{catalogue.covariance.source} gives the median supernova an error of {typical:.3g} mag. It may "
            "be an inverse covariance, or not in magnitudes. Give the covariance itself, in mag^2."
        )


def _gross_outliers(catalogue: Catalogue) -> Outliers:
    """Rows that fit no universe. Beyond the other rows, two of them could vouch for each other."""
    remainder, x = catalogue.m - leading_term(catalogue.z), np.log1p(catalogue.z)
    offset, errors = remainder - np.median(remainder), np.sqrt(np.abs(catalogue.covariance.variance))
    # Between matter alone and vacuum alone, the remainder moves by under 1.5 mag for each unit of x.
    rows = np.flatnonzero(np.abs(offset) > 1 + 1.5 * np.abs(x - np.median(x)) + 6 * errors)
    rows = rows[np.argsort(-np.abs(offset[rows]))]
    return Outliers(rows, offset[rows] / np.maximum(errors[rows], 1e-3))


def _pulls(sample: Sample, whitening: Whitening, loss: SplineSettings) -> Array:
    catalogue, basis = sample.catalogue, sample.statistics.basis
    values, factor = solve(sample.statistics, loss.roughness)
    residual, x = residuals(catalogue, basis, values), np.log1p(catalogue.z)
    if whitening.independent:  # the same as below, without an array of rows by knots
        variance = catalogue.covariance.variance
        return residual / np.sqrt(np.maximum(variance - basis.variance(factor)(x), 1e-9 * variance))
    columns = basis.spline(np.column_stack([values, factor]))(x)
    columns[:, 0] = residual
    return deleted_pulls(whitening, columns)


def _require_credible_errors(sample: Sample, loss: SplineSettings) -> None:
    """Refuse data that scatter far more, or far less, than their covariance says. Mocks without noise may pass."""
    catalogue, statistics = sample.catalogue, sample.statistics
    values, factor = solve(statistics, loss.roughness)
    chi2, fitted = float(statistics.chi2(values)), ((statistics.root @ factor) ** 2).sum()
    freedom, fewer = statistics.count - fitted, catalogue.typical.sum() - fitted
    fit = f"chi2 = {chi2:.1f} for {freedom:.0f} degrees of freedom"
    if chi2 > _REDUCED_CHI2[1] * freedom and special.chdtrc(freedom, chi2) < _CHANCE[1]:
        raise InputError(
            f"No smooth curve fits {catalogue.label}: the best has {fit}, so the curve's errors would be too small. "
            "Check that the errors include the intrinsic scatter, and that a covariance is the total one and in the "
            "order of the rows. Photometric redshifts need a column of errors, z_err."
        )
    noisy = statistics.floor * np.median(catalogue.covariance.variance) > _NOISELESS**2 * statistics.count
    if noisy and chi2 < _REDUCED_CHI2[0] * fewer and special.chdtr(fewer, chi2) < _CHANCE[0]:
        message = (
            f"{catalogue.label} scatters far less than its errors say: the curve has {fit}. Check that the errors are "
            "1 sigma and are not counted twice, as by --add-errors with a total covariance; and that a matrix is the "
            "covariance in mag^2, and not a correlation matrix or a square root."
        )
        if catalogue.z_scatter is not None:
            message += " If they already hold the redshifts' errors, remove that column."
        raise InputError(message)
