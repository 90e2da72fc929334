"""H(z) and distances with matter, radiation, neutrinos, curvature, and w(a) = w + wa (1 - a) or a spline."""

import math
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.cosmology import neutrinos
from ladder_likelihoods.cosmology.dark_energy import EquationOfState
from ladder_likelihoods.cosmology.quadrature import cumulative_rule

# In ln(1+z). The panels are narrow where dark energy gives way to matter.
_PANELS = np.array([0, 0.2, 0.4, 0.7, 1.25, 2.5, 4.5, 7.25, 10, 13, 16.2])
MAX_REDSHIFT = 1e7


class Cosmology(NamedTuple):
    """Parameters under CAMB's names. `ombch2` is ombh2 + omch2."""

    H0: float
    ombch2: float
    w: float = -1.0
    wa: float = 0.0
    omk: float = 0.0
    mnu: float = neutrinos.STANDARD_MNU
    nnu: float = neutrinos.STANDARD_NNU
    w_nodes: tuple[float, ...] = ()  # in place of w and wa, for a Gaussian process

    @property
    def early_w(self) -> float:
        return self.w_nodes[-1] if self.w_nodes else self.w + self.wa

    @property
    def h2(self) -> float:
        return (self.H0 / 100) ** 2

    @property
    def omegam(self) -> float:
        """Baryons, cold dark matter and massive neutrinos, as in CAMB."""
        return (self.ombch2 + neutrinos.matter_density(self.mnu)) / self.h2

    @property
    def omega_de(self) -> float:
        others = self.ombch2 + neutrinos.radiation_density(self.nnu) + neutrinos.massive_density_today(self.mnu)
        return 1 - self.omk - others / self.h2


class ExpansionSolver:
    """The expansion at fixed redshifts, prepared so that a new cosmology costs a few array operations."""

    def __init__(self, hubble_z: Array, distance_z: Array, process: EquationOfState | None = None):
        # A spline has a panel for every other gap between its nodes.
        panels = (
            _PANELS
            if process is None
            else np.union1d(process.nodes[::-2], [0, *_PANELS[process.nodes[-1] + 0.1 < _PANELS]])
        )
        nodes, weights = cumulative_rule(panels, np.log1p(distance_z))
        # chi = c * integral of (1+z) / H dx, and H is in units of 100 km/s/Mpc until the end.
        self._weights = weights * np.exp(nodes) * (SPEED_OF_LIGHT / 100)
        self._node_count = len(nodes)
        x = np.concatenate([nodes, np.log1p(hubble_z)])
        self._a = a = np.exp(-x)
        self._dark_energy_exponents = 3 * np.array([x, x + a - 1]) if process is None else process.exponents(x)
        # Rows: matter, radiation, curvature, massive neutrinos, dark energy. The last two are set per call.
        self._densities = np.array([a**-3, a**-4, a**-2, a, a])
        self._mnu = math.nan
        self._equation_of_state: tuple[float, ...] = ()

    def solve(self, cosmology: Cosmology) -> tuple[Array, Array] | None:
        """H in km/s/Mpc and the radial comoving distance in Mpc. None if the universe has no such past."""
        if cosmology.mnu != self._mnu:
            self._mnu = cosmology.mnu
            self._densities[3] = neutrinos.massive_density(self._a, cosmology.mnu)
        state = tuple([1 + w for w in cosmology.w_nodes]) or (1 + cosmology.w, cosmology.wa)
        if state != self._equation_of_state:
            self._equation_of_state = state
            self._densities[4] = np.exp(np.dot(state, self._dark_energy_exponents))
        h2 = cosmology.h2
        radiation = neutrinos.radiation_density(cosmology.nnu)
        amounts = (cosmology.ombch2, radiation, cosmology.omk * h2, 1.0, cosmology.omega_de * h2)
        squared = np.dot(amounts, self._densities)
        if not squared.min() > 0:
            return None
        rate = np.sqrt(squared)
        radial = self._weights.dot(1 / rate[: self._node_count])
        # Past the antipode of a closed universe, distances would be negative.
        if cosmology.omk < 0 and radial.max(initial=0) >= math.pi * _curvature_radius(cosmology):
            return None
        return 100 * rate[self._node_count :], radial


def transverse_distance(radial: Array, cosmology: Cosmology) -> Array:
    """D_M from the radial comoving distance."""
    if not cosmology.omk:
        return radial
    radius = _curvature_radius(cosmology)
    return radius * (np.sinh if cosmology.omk > 0 else np.sin)(radial / radius)


def _curvature_radius(cosmology: Cosmology) -> float:
    return SPEED_OF_LIGHT / cosmology.H0 / math.sqrt(abs(cosmology.omk))
