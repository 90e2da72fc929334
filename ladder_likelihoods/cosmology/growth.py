"""The linear growth of structure, in general relativity with smooth dark energy.

With D the growth factor and x = ln a, the equation is d/dx (a^2 H dD/dx) = (3/2) (Omega_b + Omega_c) H0^2 D / (a H).
Neutrinos do not cluster on the scale of sigma8. This form holds no slope of H, so H may have steps.
"""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.cosmology import neutrinos
from ladder_likelihoods.cosmology.expansion import Cosmology

HIGHEST_REDSHIFT = 10.0  # at which the growth is given. By then its start is forgotten
MOST_MNU = 0.12  # eV. Heavier neutrinos make the growth depend on scale
# ln a, from z = 50 to today. The steps shorten towards today, and H is needed at their ends and their middles.
_ENDS = -np.log(51) * np.linspace(1, 0, 61) ** 1.5
_MIDDLES, _STEPS = (_ENDS[1:] + _ENDS[:-1]) / 2, np.diff(_ENDS)
_A = np.exp(np.append(_ENDS, _MIDDLES))
GROWTH_Z: Array = 1 / _A - 1


def clustering(cosmology: Cosmology, sigma8: float, hubble: Array, z: Array) -> tuple[Array, Array]:
    """sigma8(z) and f sigma8(z) as CAMB defines them, from `sigma8` today, and H in km/s/Mpc at GROWTH_Z."""
    factors, rates = _growing_mode(cosmology, hubble)
    log_a = -np.log1p(z)
    # D / a changes slowly, and so is the better one to interpolate.
    amplitudes = sigma8 * np.interp(log_a, _ENDS, factors / _A[: len(_ENDS)]) * np.exp(log_a)
    # sigma8 counts the neutrinos among the matter. Velocities follow the rest, whose contrast is so much greater.
    contrast = cosmology.omegam * cosmology.h2 / cosmology.ombch2
    return amplitudes, contrast * amplitudes * np.interp(log_a, _ENDS, rates)


def _growing_mode(cosmology: Cosmology, hubble: Array) -> tuple[Array, Array]:
    """D, which is 1 today, and f = d ln D / d ln a, at the ends of some leapfrog steps."""
    rate, count = hubble / 100, len(_ENDS)
    inertia, pulls = _A**2 * rate, (1.5 * cosmology.ombch2 / (_A * rate))[:count].tolist()
    # Among matter and radiation, D is in proportion to a + (2/3) a_eq (Meszaros 1974).
    factor = _A.item(0) + 2 / 3 * neutrinos.radiation_density(cosmology.nnu) / cosmology.ombch2
    momentum = inertia.item(0) * _A.item(0)
    factors, momenta = [factor], [momentum]
    steps = zip((_STEPS / 2).tolist(), (_STEPS / inertia[count:]).tolist(), pulls, pulls[1:], strict=False)
    for half_step, drift, pull_before, pull_after in steps:
        momentum += half_step * pull_before * factor
        factor += drift * momentum
        momentum += half_step * pull_after * factor
        factors.append(factor)
        momenta.append(momentum)
    return np.divide(factors, factor), np.divide(momenta, factors) / inertia[:count]
