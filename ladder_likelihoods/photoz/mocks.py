"""Mock galaxies with known redshifts, for trials and tests. Their spectra are sketches, and not a model of a survey."""

import numpy as np
import pandas as pd
from scipy import special

from ladder_likelihoods.arrays import Array, whole_number
from ladder_likelihoods.errors import require_choice

# Each filter's central wavelength in nm, and the magnitude of its 1 sigma flux.
_FILTERS = {
    "u": (365, 25.5),
    "g": (480, 27.0),
    "r": (620, 27.0),
    "i": (755, 26.5),
    "z": (870, 25.8),
    "y": (1000, 25.0),
    "j": (1250, 25.5),
    "h": (1650, 25.3),
    "k": (2150, 25.0),
}
_WRONG = 0.005  # the share of galaxies whose listed redshift is another galaxy's


def mock(size: int = 5000, bands: str = "ugriz", seed: int = 0) -> pd.DataFrame:
    """Draw galaxies down to i = 24, with redshifts up to about 2.

    Args:
        size: How many.
        bands: Some of the letters ugrizyjhk.
        seed: The same seed gives the same galaxies, whatever the bands.

    Returns:
        A pandas table with `id`, `redshift`, and `mag_X` and `mag_X_err` for each band X. A non-detection is 99.
    """
    for band in bands:
        require_choice("band", band, _FILTERS)
    size, rng = whole_number(size, "size", 1), np.random.default_rng(whole_number(seed, "seed", 0))
    brightness = 24 - rng.exponential(1.3, size).clip(0, 8)
    z = rng.gamma(4, 0.17 * np.exp(0.2 * (brightness - 23))) + 0.005
    age, dust, wiggle = rng.beta(0.8, 1.1, size), rng.gamma(2, 0.1, size), rng.normal(0, 0.04, size)
    listed = np.where(rng.random(size) < _WRONG, rng.permutation(z), z)

    def spectrum(wavelength: float) -> Array:
        """In magnitudes: a slope, the 4000 A and Lyman breaks, a bump, and what else differs between galaxies."""
        x = np.log(wavelength / (1 + z) / 400)
        slope = -(0.2 + 1.5 * age + dust) * np.tanh(x)
        breaks = (0.35 + 0.7 * age) * special.expit(-x / 0.05) + 4 * special.expit(-(x + 1.35) / 0.05)
        return slope + breaks - 0.25 * (1 - age) * np.exp(-0.5 * ((x - 0.48) / 0.08) ** 2) + wiggle * np.sin(5 * x)

    columns, level = {"id": np.arange(size), "redshift": listed.round(5)}, brightness - spectrum(_FILTERS["i"][0])
    for band, (wavelength, depth) in _FILTERS.items():
        draws = rng.standard_normal(size)
        if band in bands:
            signal = 10 ** (0.4 * (depth - level - spectrum(wavelength)))  # in units of the sky's noise
            noise = np.hypot(1, 0.01 * signal)
            flux = np.maximum(signal + noise * draws, 1e-9)
            magnitude, error = depth - 2.5 * np.log10(flux), 2.5 / np.log(10) * noise / flux
            columns[f"mag_{band}"] = np.where(flux > 1, magnitude, 99).round(4)
            columns[f"mag_{band}_err"] = np.where(flux > 1, error, 99).round(4)
    return pd.DataFrame(columns)
