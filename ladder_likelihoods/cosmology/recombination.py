"""The sound horizon at last scattering and at the drag epoch, from any code's H(z) before recombination.

The horizons are integrals of c_s / H. Only the two redshifts at which they stop come from a fit, which
`scripts/fit_recombination.py` makes to CAMB's recombination, with helium from nucleosynthesis.
"""

import json
import math
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import PHOTON_DENSITY, SPEED_OF_LIGHT
from ladder_likelihoods.cosmology.expansion import Cosmology, FormulaGrid
from ladder_likelihoods.cosmology.quadrature import antiderivative_matrix, legendre_matrix
from ladder_likelihoods.files import shipped
from ladder_likelihoods.polynomials import monomials_at

# Where the fit was made and checked. `early_strain` says what dark energy it allows.
CHECKED_RANGES = {
    "ombh2": (0.005, 0.1),
    "omch2": (0.001, 0.99),
    "mnu": (0.0, 5.0),
    "nnu": (2.0, 4.5),
    "omk": (-0.5, 0.5),
    "H0": (20.0, 150.0),
}
_MATTER_RANGES = CHECKED_RANGES["ombh2"], CHECKED_RANGES["omch2"]
# Beside the ordinary components, it allows this share of the density before recombination, if that is smooth to within
MOST_EARLY_SHARE, _MOST_ROUGHNESS = 0.01, 1e-3  # the second number;
# or any amount of a fluid whose w is under the first of these, and varies by less than the second.
_MOST_EARLY_W, _MOST_EARLY_CHANGE = 0.12, 0.1

# The integrand is nearly constant in s = sqrt(a + _SHIFT), for a shift near matter-radiation equality.
_SHIFT = 2e-4
_FIRST, _LAST = math.sqrt(_SHIFT), math.sqrt(1 / 900 + _SHIFT)
_NODES = legendre.leggauss(12)[0]
_S = _FIRST + (_LAST - _FIRST) * (_NODES + 1) / 2
_A = _S**2 - _SHIFT
_MEASURE = SPEED_OF_LIGHT / math.sqrt(3) * _S * (_LAST - _FIRST) / _A**2
_BARYON_LOADING = 0.75 / PHOTON_DENSITY * _A
_TO_POWERS = np.array([legendre.leg2poly(column) for column in antiderivative_matrix(_NODES).T]).T[::-1].copy()

# The redshifts at which H is needed, and those at which D_M is.
HUBBLE_Z: Array = 1 / _A - 1
DISTANCE_Z = np.array([1000.0, 1130.0, 1300.0])
_ROOT_A = ((1 + DISTANCE_Z) ** -0.5).tolist()
_EXPONENTS = np.array([row for row in product(range(8), repeat=4) if np.dot(row, (1, 1, 3, 3)) <= 7], float)
_EARLY_REDSHIFTS = FormulaGrid(HUBBLE_Z.copy())
# From the shares at the nodes to each of them, and to the last two terms of their polynomial, over their limits.
_TO_STRAINS = np.vstack([np.eye(len(_NODES)) / MOST_EARLY_SHARE, legendre_matrix(_NODES)[-2:] / _MOST_ROUGHNESS])
_LOG_SPAN = math.log(_A[11] / _A[7])


class Recombination(NamedTuple):
    """Under CAMB's names. The horizons are in Mpc."""

    zstar: float
    rstar: float
    zdrag: float
    rdrag: float


def recombination(ombh2: float, hubble: Array) -> Recombination:
    """From the baryon density, and H in km/s/Mpc at HUBBLE_Z."""
    # Background and CompressedCMB each ask at every step, with densities that differ by rounding.
    return _recombination(round(float(ombh2), 14), np.asarray(hubble, dtype=float).tobytes())


@lru_cache(maxsize=1)
def _recombination(ombh2: float, hubble_bytes: bytes) -> Recombination:
    hubble = np.frombuffer(hubble_bytes)
    zstar, zdrag = np.exp(_coefficients().dot(fit_terms(ombh2, hubble))).tolist()
    rstar, rdrag = sound_horizons(ombh2, hubble, zstar, zdrag)
    return Recombination(zstar, rstar, zdrag, rdrag)


def acoustic_scales(ombh2: float, hubble: Array, transverse: Array) -> dict[str, float]:
    """CAMB's derived parameters, from H and D_M whose last entries are at HUBBLE_Z and DISTANCE_Z."""
    surface = recombination(ombh2, hubble[-len(HUBBLE_Z) :])
    distance = distance_to(surface.zstar, transverse[-len(DISTANCE_Z) :])
    return {**surface._asdict(), "thetastar": 100 * surface.rstar / distance, "DAstar": distance / 1000}


def unchecked_parameter(cosmology: Cosmology) -> str | None:
    """The name of a parameter that lies outside CHECKED_RANGES, if there is one."""
    for name, (low, high) in CHECKED_RANGES.items():
        value = getattr(cosmology, name)
        if value < low or value > high:  # and so not if it is NaN, as ombh2 is in a run without it
            return name
    return None


def early_strain(cosmology: Cosmology, hubble: Array) -> float:
    """How far H at HUBBLE_Z departs from that of the ordinary components, with 1 the most for which the fit holds."""
    shares = 1 - 1e4 * _EARLY_REDSHIFTS.ordinary(cosmology) / hubble**2
    strain = float(np.abs(_TO_STRAINS.dot(shares)).max())
    if strain < 0.5 or not (shares * shares[0] > 0).all():
        return strain
    as_matter = shares * (hubble / 100) ** 2 * _A**3
    matter = cosmology.ombch2 + as_matter[-1]
    if not sum(low for low, _ in _MATTER_RANGES) <= matter <= sum(high for _, high in _MATTER_RANGES):
        return strain
    w = -np.diff(np.log(np.abs(as_matter))) / np.diff(np.log(_A)) / 3
    return min(strain, float(max(w.max() / _MOST_EARLY_W, np.ptp(w) / _MOST_EARLY_CHANGE)))


def sound_horizons(ombh2: float, hubble: Array, *redshifts: float) -> list[float]:
    """The comoving distance in Mpc that sound has travelled by each of these redshifts, all above 900."""
    powers = _TO_POWERS.dot(_MEASURE / (hubble * np.sqrt(1 + ombh2 * _BARYON_LOADING))).tolist()
    return [_horizon(powers, z) for z in redshifts]


def fit_terms(ombh2: float, hubble: Array) -> Array:
    """Monomials in what recombination depends on: baryons, H and its slope at the time, and radiation (for helium)."""
    H, a = hubble.tolist(), _A[:2].tolist()
    first, second = ((H[i] * a[i] ** 2 / 100) ** 2 for i in (0, 1))
    radiation = (first * a[1] - second * a[0]) / (a[1] - a[0])
    slope = math.log(H[7] / H[11]) / _LOG_SPAN
    variables = (math.log(ombh2 / 0.022), math.log(H[9] / 1.6e6), radiation / 4.2e-5 - 1, slope - 1.62)
    return monomials_at(variables, _EXPONENTS)


def distance_to(z: float, transverse: Array) -> float:
    """D_M at a redshift near recombination, from its values at DISTANCE_Z. It is nearly linear in sqrt(a)."""
    (u0, u1, u2), (d0, d1, d2), u = _ROOT_A, transverse.tolist(), (1 + z) ** -0.5
    first, second = (d1 - d0) / (u1 - u0), (d2 - d1) / (u2 - u1)
    return d0 + (u - u0) * (first + (u - u1) * (second - first) / (u2 - u0))


def _horizon(powers: list[float], z: float) -> float:
    t = 2 * (math.sqrt(1 / (1 + z) + _SHIFT) - _FIRST) / (_LAST - _FIRST) - 1
    total = 0.0
    for coefficient in powers:
        total = total * t + coefficient
    return total


@cache
def _coefficients() -> Array:
    fit = json.loads(shipped("trained", ".json")["recombination"].read_text(encoding="utf-8"))
    return np.array([fit["ln_zstar"], fit["ln_zdrag"]])
