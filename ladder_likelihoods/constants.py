"""Physical constants, in the package's units: Mpc, km/s and erg."""

import math

# The same CODATA values as astropy's, whose import would add a third to the time of `ladder predict`.
from scipy import constants

SPEED_OF_LIGHT: float = constants.c / 1e3  # km/s
CM_PER_MPC: float = constants.parsec * 1e8
HUBBLE_TIME: float = constants.parsec * 10 / (1e9 * constants.Julian_year)  # 1 / H, in Gyr, at 100 km/s/Mpc
LOG_DISTANCE_PER_MAG = math.log(10) / 5  # d ln(distance) / d magnitude

CMB_TEMPERATURE = 2.7255  # K (Fixsen 2009)
CMB_ENERGY: float = constants.k / constants.e * CMB_TEMPERATURE  # k T, in eV
_CRITICAL_DENSITY = 3 * (1e7 / CM_PER_MPC) ** 2 / (8 * math.pi * constants.G)  # at h = 1, in kg/m^3
PHOTON_DENSITY: float = 4 * constants.sigma * CMB_TEMPERATURE**4 / constants.c**3 / _CRITICAL_DENSITY  # Omega_gamma h^2

# Riess et al. 2022, arXiv:2112.04510. Only ever a zero point: no posterior depends on it.
FIDUCIAL_MB = -19.253
