"""Cobaya's standard background products, in CAMB's shapes and units, for Background and Emulator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Component
from ladder_likelihoods.components.theories.redshifts import RedshiftPool, hubble_rate
from ladder_likelihoods.cosmology import neutrinos
from ladder_likelihoods.cosmology.expansion import MAX_REDSHIFT, Cosmology, ExpansionSolver, transverse_distance
from ladder_likelihoods.cosmology.formulas import W0WA, DarkEnergy
from ladder_likelihoods.errors import InputError

DENSITIES = ("omegam", "omega_de", "omnuh2", "omch2")
_RATES = ("Hubble", "Omega_b", "Omega_cdm", "Omega_nu_massive")
_DISTANCES = ("angular_diameter_distance", "comoving_radial_distance", "angular_diameter_distance_2")
PRODUCTS = (*_RATES, *_DISTANCES, *DENSITIES)


class DistanceTheory(Component):
    """A subclass calls `_plan` at set-up, and `_expand` with the cosmology of each point."""

    @property
    def footprint(self) -> None:
        return None

    def _prepare(self, content: Any) -> None:
        self._hubble_pool, self._distance_pool = RedshiftPool(), RedshiftPool()
        self._asked: set[str] = set()

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        with self._reporting():
            for product, options in requirements.items():
                self._asked.add(product)
                self._admit(product, options)

    def _admit(self, product: str, options: Any) -> None:
        """Note what a requirement needs, or refuse it."""
        if product in (*_RATES, *_DISTANCES):
            z = (self._hubble_pool if product in _RATES else self._distance_pool).add(product, options)
            if ((z < 0) | (z > MAX_REDSHIFT)).any():
                raise InputError(f"{product} is known from z = 0 to {MAX_REDSHIFT:g} only. Ask within that.")

    def _plan(self, more_hubble_z: ArrayLike = (), more_distance_z: ArrayLike = (), model: DarkEnergy = W0WA) -> None:
        """Prepare for the redshifts that were asked for, and then these."""
        distance_z = np.append(self._distance_pool.z, more_distance_z)
        self._expansion = ExpansionSolver(np.append(self._hubble_pool.z, more_hubble_z), distance_z, model)
        self._scale_factor = 1 / (1 + distance_z)
        self._dilution = 1e4 * (1 + self._hubble_pool.z) ** 3
        self._wants_densities = not self._asked.isdisjoint(DENSITIES)

    def _expand(self, state: dict[str, Any], cosmology: Cosmology) -> bool:
        """Put the background into the state. False if the universe has no such past."""
        solution = self._expansion.solve(cosmology)
        if solution is None:
            return False
        hubble, radial, coupling = solution
        transverse = transverse_distance(radial, cosmology)
        state.update(cosmology=cosmology, hubble=hubble, radial=radial, transverse=transverse, coupling=coupling)
        state["angular"], state["derived"] = transverse * self._scale_factor, {}
        if self._wants_densities:
            values = cosmology.omegam, cosmology.omega_de, neutrinos.matter_density(cosmology.mnu), cosmology.omch2
            state["derived"].update(zip(DENSITIES, values, strict=True))
        return True

    def get_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Array:
        return hubble_rate(self.current_state["hubble"][self._hubble_pool.find(z)], units)

    def get_angular_diameter_distance(self, z: ArrayLike) -> Array:
        return self.current_state["angular"][self._distance_pool.find(z)]

    def get_comoving_radial_distance(self, z: ArrayLike) -> Array:
        return self.current_state["radial"][self._distance_pool.find(z)]

    def get_angular_diameter_distance_2(self, z_pairs: ArrayLike) -> Array:
        """Between each pair of redshifts, and 0 where the second is the nearer, as in CAMB."""
        rows, state = self._distance_pool.find(z_pairs), self.current_state
        radial = state["radial"][rows]
        between = transverse_distance(np.maximum(radial[1::2] - radial[::2], 0), state["cosmology"])
        return between * self._scale_factor[rows[1::2]]

    def get_Omega_b(self, z: ArrayLike) -> Array:
        return self._fraction(z, self.current_state["cosmology"].ombh2)

    def get_Omega_cdm(self, z: ArrayLike) -> Array:
        coupling, uncoupled = self.current_state["coupling"], self.current_state["cosmology"].omch2
        return self._fraction(z, uncoupled if coupling is None else uncoupled * coupling[self._hubble_pool.find(z)])

    def get_Omega_nu_massive(self, z: ArrayLike) -> Array:
        mnu, a = self.current_state["cosmology"].mnu, 1 / (1 + np.atleast_1d(np.asarray(z, dtype=float)))
        return self._fraction(z, a**3 * neutrinos.massive_density(a, mnu) if mnu else 0.0)

    def _fraction(self, z: ArrayLike, comoving_density: Array | float) -> Array:
        """Omega(z) of a species whose density times a^3 is this, in units of the critical density at h = 1."""
        rows = self._hubble_pool.find(z)
        return comoving_density * self._dilution[rows] / self.current_state["hubble"][rows] ** 2
