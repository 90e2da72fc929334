"""The quantities in published summaries of the CMB, each computed so as to reproduce its paper."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import PHOTON_DENSITY, SPEED_OF_LIGHT
from ladder_likelihoods.cosmology.recombination import acoustic_scales, distance_to, sound_horizons

# Chen et al. count massive neutrinos as matter at all times. At Planck's densities, their D_M and r_s are these
# multiples of the true ones, and the multiples move by under 1e-5 within its errors.
_CHEN_DISTANCE = 0.999765
_CHEN_HORIZON = 1.000779
# This baryon loading, 3e4 omega_b a, is tuned: it is 1.1% below the true one, which their paper states, but it is
# the one with which Planck's parameters give back their l_A.
_CHEN_LOADING = 3e4 / (0.75 / PHOTON_DENSITY)


class EarlyUniverse(NamedTuple):
    """Densities; H in km/s/Mpc at HUBBLE_Z; and D_M in Mpc at DISTANCE_Z.

    A density is the Omega h^2 that it would have today, had it diluted as matter since recombination. `matter` is
    baryons and cold dark matter.
    """

    baryons: float
    matter: float
    hubble: Array
    transverse: Array
    neutrinos: float = 0.0


def early_parameters(universe: EarlyUniverse) -> dict[str, float]:
    """theta* in radians, at an optical depth of 1 as in CAMB, and the densities (Lemos & Lewis 2023)."""
    return {
        "theta_star": acoustic_scales(universe.baryons, universe.hubble, universe.transverse)["thetastar"] / 100,
        "omega_b": universe.baryons,
        "omega_c": universe.matter - universe.baryons,
        "omega_bc": universe.matter,
    }


def shift_parameters(universe: EarlyUniverse) -> dict[str, float]:
    """R = sqrt(Omega_m) H0 D_M / c and l_A = pi D_M / r_s, at the fitted z* (Chen, Huang & Wang 2019)."""
    matter = universe.matter + universe.neutrinos
    z = hu_sugiyama_redshift(universe.baryons, matter)
    distance = _CHEN_DISTANCE * distance_to(z, universe.transverse)
    horizon = _CHEN_HORIZON * sound_horizons(_CHEN_LOADING * universe.baryons, universe.hubble, z)[0]
    return {
        "R": 100 * math.sqrt(matter) * distance / SPEED_OF_LIGHT,
        "l_A": math.pi * distance / horizon,
        "omega_b": universe.baryons,
    }


def summaries_for(quantities: Sequence[str]) -> list[Callable[[EarlyUniverse], dict[str, float]]]:
    """Those of the two functions above that are needed for these quantities."""
    shifts = [name for name in quantities if name in ("R", "l_A")]
    if not shifts:
        return [early_parameters]
    return [shift_parameters, early_parameters] if set(quantities) - {*shifts, "omega_b"} else [shift_parameters]


def hu_sugiyama_redshift(baryons: float, matter: float) -> float:
    """The fit to the redshift of last scattering by Hu & Sugiyama 1996, from Omega_b h^2 and Omega_m h^2."""
    g1 = 0.0783 * baryons**-0.238 / (1 + 39.5 * baryons**0.763)
    g2 = 0.560 / (1 + 21.1 * baryons**1.81)
    return 1048 * (1 + 0.00124 * baryons**-0.738) * (1 + g1 * matter**g2)
