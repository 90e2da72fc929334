"""From magnitudes to the inputs of the process: one magnitude, and the colours of neighbouring bands."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG

_POGSON = 0.5 / LOG_DISTANCE_PER_MAG  # mag for each unit of ln(flux)
_ERRORS = (1e-3, 1.0)  # mag. Below, calibration dominates; above, a band is not detected, however large its error


@dataclass(frozen=True)
class Inputs:
    """What the training set fixes. Magnitudes have a column for each band, with NaN where it is not detected."""

    depths: Array  # the magnitude of each band's 1 sigma flux
    mixing: Array  # softened magnitudes @ mixing - centre are the inputs, with zero mean and unit variance
    centre: Array

    @classmethod
    def of(cls, magnitudes: Array, errors: Array) -> "Inputs":
        """For bands in the order of `band_order`."""
        depths = _depths(magnitudes, errors)
        identity, reference = np.eye(len(depths)), log_errors(magnitudes, errors).mean(axis=0).argmin()
        mixing = np.column_stack([identity[:, reference], -np.diff(identity)])
        raw = _softened(magnitudes, depths) @ mixing
        spread = np.maximum(raw.std(axis=0), 1e-3)
        return cls(depths, mixing / spread, raw.mean(axis=0) / spread)

    @property
    def reference(self) -> int:
        """The best measured band, whose magnitude is the first input."""
        return int(self.mixing[:, 0].argmax())

    def softened(self, magnitudes: Array) -> Array:
        return _softened(magnitudes, self.depths)

    def __call__(self, softened: Array) -> Array:
        return softened @ self.mixing - self.centre


def log_errors(magnitudes: Array, errors: Array) -> Array:
    return np.log(np.where(np.isnan(magnitudes), _ERRORS[1], errors).clip(*_ERRORS))


def band_order(magnitudes: Array, errors: Array) -> Indices:
    """The bands as a chain in which each is most like the next: the order of wavelength, found without their names.

    Of the chains that go from some band always to the nearest one left, it is the shortest. The fainter end is first.
    """
    softened = _softened(magnitudes, _depths(magnitudes, errors))
    covariance = np.cov(softened.T)
    colour_variance = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    chains = [[band] for band in range(len(covariance))]
    for chain in chains:
        while left := [band for band in range(len(covariance)) if band not in chain]:
            chain.append(left[int(colour_variance[chain[-1], left].argmin())])
    best = min(chains, key=lambda chain: colour_variance[chain[:-1], chain[1:]].sum())
    return np.array(best if softened[:, best[0]].mean() >= softened[:, best[-1]].mean() else best[::-1])


def _softened(magnitudes: Array, depths: Array) -> Array:
    """Asinh magnitudes (Lupton, Gunn & Szalay 1999): the usual ones well above the noise, and the depth at no flux."""
    signal_to_noise = np.nan_to_num(np.exp((depths - magnitudes) / _POGSON))
    return depths - _POGSON * np.arcsinh(signal_to_noise / 2)


def _depths(magnitudes: Array, errors: Array) -> Array:
    """From the fainter half of each band's detections, where the sky sets the error."""
    faint = magnitudes >= np.nanmedian(magnitudes, axis=0)
    depths = magnitudes + _POGSON * np.log(_POGSON / np.maximum(errors, _ERRORS[0]))
    return np.nanmedian(np.where(faint, depths, np.nan), axis=0)
