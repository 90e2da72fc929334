"""What is known of each galaxy's redshift."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.datasets.supernovae import MAX_REDSHIFT
from ladder_likelihoods.photoz.noise import log_density

LEVELS = {"68": float(special.erf(0.5**0.5)), "95": 0.95}


class Redshifts(NamedTuple):
    """For each galaxy, ln(1+z) follows Student's t with this centre, scale and number of degrees of freedom.

    The methods take one redshift for each galaxy; or a column of redshifts, for a row of results at each.
    """

    centre: Array
    scale: Array
    freedom: Array
    outside: Mask  # the training set has no galaxies like this one

    @property
    def median(self) -> Array:
        return _redshift(self.centre)

    def take(self, rows: Indices) -> "Redshifts":
        return Redshifts(self.centre[rows], self.scale[rows], self.freedom[rows], self.outside[rows])

    def log_density(self, z: ArrayLike) -> Array:
        """ln p(z), for a density in z."""
        return log_density(np.log1p(z) - self.centre, self.scale, self.freedom) - np.log1p(z)

    def cdf(self, z: ArrayLike) -> Array:
        """The probability of a redshift below z."""
        return special.stdtr(self.freedom, (np.log1p(z) - self.centre) / self.scale)

    def columns(self) -> dict[str, Array | Mask]:
        """The median and the equal-tailed intervals, kept between z = 0 and 10.

        `z_phot_err` is the width of the Gaussian with the same 95% interval, so that it counts the tails.
        """
        columns: dict[str, Array | Mask] = {"z_phot": self.median}
        for name, level in LEVELS.items():
            reach = self.scale * special.stdtrit(self.freedom, (1 + level) / 2)
            columns |= {f"z_lo{name}": _redshift(self.centre - reach), f"z_hi{name}": _redshift(self.centre + reach)}
        error = (1 + self.median) * reach / special.ndtri(0.975)
        return columns | {"z_phot_err": error, "outside": self.outside}


def _redshift(x: Array) -> Array:
    return np.expm1(x.clip(0, np.log1p(MAX_REDSHIFT)))
