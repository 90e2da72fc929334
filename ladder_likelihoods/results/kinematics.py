"""The functions of redshift that follow from H and its slopes, and the redshifts at which they change sign."""

from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band

_NOISE = 2e-3  # in q or w. A smaller departure from 0 or -1 has no sign


class Ordinary(NamedTuple):
    """What is not dark energy, as its part of (H/H0)^2 with a row for each draw.

    Attributes:
        density: At each redshift, with dark matter as if it were uncoupled.
        slope: Of that, with ln(1+z).
        today: One column.
        gained: What a coupling adds to the dark matter.
    """

    density: Array
    slope: Array
    today: Array
    gained: Array | float = 0.0

    @classmethod
    def of_matter(cls, z: Array, omegam: Array, omk: Array) -> "Ordinary":
        """Matter and curvature alone, from a value of each for every draw."""
        matter, curvature = np.outer(omegam, (1 + z) ** 3), np.outer(omk, (1 + z) ** 2)
        return cls(matter + curvature, 3 * matter + 2 * curvature, (omegam + omk)[:, None])


@np.errstate(divide="ignore", invalid="ignore")
def dark_energy(rate: Array, q: Array, ordinary: Ordinary) -> dict[str, Array]:
    """f_de, which is its density over that today, and its w. `rate` is H/H0.

    The pressure follows from the conservation of all that is dark, p = -rho + (1/3) d rho / d ln(1+z).
    """
    dark, slope = rate**2 - ordinary.density, 2 * rate**2 * (1 + q) - ordinary.slope
    density = dark - ordinary.gained
    w = np.where(np.isfinite(rate), (slope / 3 - dark) / density, np.inf)
    return {"w": w, "f_de": density / (1 - ordinary.today)}


class Crossing(NamedTuple):
    """The redshift at which something happens: its median and intervals, among the `share` of draws in which it does.

    They are NaN if it never does. `draws` has a redshift for every draw, or NaN.
    """

    median: float
    low68: float
    high68: float
    low95: float
    high95: float
    share: float
    draws: Array

    @classmethod
    def of(cls, draws: Array) -> "Crossing":
        found = draws[np.isfinite(draws)]
        band = Band.of(found if len(found) else np.array([np.nan]))
        limits = band.median, band.low68, band.high68, band.low95, band.high95
        return cls(*map(float, limits), len(found) / len(draws), draws)  # type: ignore[call-arg, arg-type]

    def __repr__(self) -> str:
        if not self.share:
            return "in none of the draws"
        where = f"at z = {self.median:.2f} (68%: {self.low68:.2f} to {self.high68:.2f})"
        return where if self.share > 0.995 else f"{where}, in {self.share:.0%} of the draws"


def first_crossings(z: Array, values: Array, is_upward: bool) -> Array:
    """For each row of `values` on the rising grid `z`, the lowest redshift at which it changes sign, or else NaN.

    With `is_upward`, only a change from negative to positive counts.
    """
    values = np.nan_to_num(values, posinf=1e30, neginf=-1e30)
    signs, rows, columns = np.sign(values) * (np.abs(values) > _NOISE), np.arange(len(values)), np.arange(len(z))
    # For each redshift, the last one at which the sign was clear.
    latest = np.maximum.accumulate(np.where(signs != 0, columns, 0), axis=1)
    has_changed = signs[:, 1:] * signs[rows[:, None], latest[:, :-1]] < 0
    if is_upward:
        has_changed &= signs[:, 1:] > 0
    after = 1 + has_changed.argmax(axis=1)
    before = latest[rows, after - 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = values[rows, before] / (values[rows, before] - values[rows, after])
        return np.where(has_changed.any(axis=1), z[before] + share * (z[after] - z[before]), np.nan)
