"""Relic neutrinos as CAMB has them by default: one massive species, and the rest massless."""

from functools import lru_cache

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import CMB_ENERGY, PHOTON_DENSITY

STANDARD_NNU = 3.044
STANDARD_MNU = 0.06  # eV
_MASSIVE_SHARE = STANDARD_NNU / 3
_PER_SPECIES = 7 / 8 * (4 / 11) ** (4 / 3) * PHOTON_DENSITY
_TEMPERATURE = (4 / 11) ** (1 / 3) * _MASSIVE_SHARE**0.25 * CMB_ENERGY  # eV

# Gauss-Laguerre nodes for the Fermi-Dirac integral over momentum, normalised to a massless species.
_MOMENTA, _WEIGHTS = np.polynomial.laguerre.laggauss(24)
_WEIGHTS = _WEIGHTS * _MOMENTA**2 / (1 + np.exp(-_MOMENTA))
_WEIGHTS /= _WEIGHTS @ _MOMENTA


def radiation_density(nnu: float) -> float:
    """Omega h^2 today of photons and the massless neutrinos."""
    return PHOTON_DENSITY + (nnu - _MASSIVE_SHARE) * _PER_SPECIES


def massive_density(a: Array, mnu: float) -> Array:
    """The density of the massive species at scale factors `a`, in units of the critical density at h = 1."""
    energies = np.sqrt(_MOMENTA**2 + (a[:, None] * (mnu / _TEMPERATURE)) ** 2)
    return _MASSIVE_SHARE * _PER_SPECIES * (energies @ _WEIGHTS) / a**4


@lru_cache(maxsize=4)
def massive_density_today(mnu: float) -> float:
    return massive_density(np.ones(1), mnu).item()


def matter_density(mnu: float) -> float:
    """CAMB's omnuh2: what the massive species adds to Omega_m h^2, which is nothing if it has no mass."""
    return massive_density_today(mnu) if mnu else 0.0
