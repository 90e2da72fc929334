"""Physical constants, in the package's units: Mpc, km/s and erg."""

import math

from astropy import constants

SPEED_OF_LIGHT: float = float(constants.c.value) / 1e3  # km/s
CM_PER_MPC: float = float(constants.pc.value) * 1e8
LOG_DISTANCE_PER_MAG = math.log(10) / 5  # d ln(distance) / d magnitude

# Riess et al. 2022, arXiv:2112.04510. Only ever a zero point: no posterior depends on it.
FIDUCIAL_MB = -19.253
