"""Checks that a catalogue can give a curve with honest errors, made before any training."""

import numpy as np
from scipy import special

from ladder_likelihoods.curve.compression import Statistics
from ladder_likelihoods.data.supernovae import Catalogue
from ladder_likelihoods.errors import InputError

_LEAST_SUPERNOVAE = 10
_LEAST_SPAN = 0.03  # in ln(1+z)
_LARGEST_ERROR = 2.0  # mag, for the median supernova
_LARGEST_REDUCED_CHI2 = 1.5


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


def require_credible_errors(catalogue: Catalogue, statistics: Statistics) -> None:
    """Refuse data that scatter far more than their covariance allows about even the best-fitting spline."""
    freedom = statistics.count - statistics.basis.size
    if freedom < 1 or statistics.floor < _LARGEST_REDUCED_CHI2 * freedom:
        return
    if special.chdtrc(freedom, statistics.floor) < 1e-5:
        raise InputError(
            f"No smooth curve fits {catalogue.label}: the best has chi2 = {statistics.floor:.0f} for {freedom} "
            "degrees of freedom, so the curve's errors would be too small. Check that the errors include the "
            "intrinsic scatter, that a covariance is the total one and in the order of the rows, and that "
            "no outliers remain."
        )
