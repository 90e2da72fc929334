"""Physical constants, in the package's units: Mpc, km/s and erg."""

import math

from astropy import constants

SPEED_OF_LIGHT: float = float(constants.c.value) / 1e3  # km/s
CM_PER_MPC: float = float(constants.pc.value) * 1e8
LOG_DISTANCE_PER_MAG = math.log(10) / 5  # d ln(distance) / d magnitude

CMB_TEMPERATURE = 2.7255  # K (Fixsen 2009)
CMB_ENERGY: float = float(constants.k_B.value / constants.e.value) * CMB_TEMPERATURE  # k T, in eV
_CRITICAL_DENSITY = 3 * (1e7 / CM_PER_MPC) ** 2 / (8 * math.pi * float(constants.G.value))  # at h = 1, in kg/m^3
PHOTON_DENSITY: float = (  # Omega_gamma h^2
    4 * float(constants.sigma_sb.value) * CMB_TEMPERATURE**4 / float(constants.c.value) ** 3 / _CRITICAL_DENSITY
)

# Riess et al. 2022, arXiv:2112.04510. Only ever a zero point: no posterior depends on it.
FIDUCIAL_MB = -19.253
