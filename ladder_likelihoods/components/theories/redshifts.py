"""The redshifts that a theory has been asked for, and its answers at them in the shapes that CAMB gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, Indices, finite_array
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.errors import InputError


class RedshiftPool:
    def __init__(self) -> None:
        self.z: Array = np.empty(0)
        self._found: dict[bytes, Indices] = {}

    def add(self, product: str, options: Any) -> Array:
        """Take in the redshifts of one requirement, and return them."""
        key = "z_pairs" if product.endswith("_2") else "z"
        if not isinstance(options, Mapping) or key not in options:
            raise InputError(f"The requirement {product} needs its redshifts: {{'{product}': {{'{key}': [...]}}}}.")
        z = finite_array(options[key], f"{key} for {product}").ravel()
        self.z = np.union1d(self.z, z)
        self._found.clear()
        return z

    def find(self, z: ArrayLike) -> Indices:
        """Where these redshifts are in the pool. Like CAMB, a scalar gives shape (1,), which stock BAO needs."""
        wanted = np.asarray(z, dtype=float)
        key = wanted.tobytes()
        if key not in self._found:
            self._found[key] = self._search(wanted.ravel())
        return self._found[key]

    def _search(self, wanted: Array) -> Indices:
        nearest = np.searchsorted((self.z[1:] + self.z[:-1]) / 2, wanted)
        missing = ~np.isclose(self.z[nearest], wanted, rtol=1e-7, atol=0) if self.z.size else wanted == wanted
        if missing.any():
            # Cobaya stops on a KeyError, where it would take other errors for a rejected point.
            raise KeyError(f"z = {wanted[missing][0]:g} was not among the redshifts in get_requirements.")
        return nearest


def hubble_rate(hubble: Array, units: str) -> Array:
    """H from km/s/Mpc to either of Cobaya's units."""
    if units == "km/s/Mpc":
        return hubble
    if units != "1/Mpc":
        raise KeyError(f"H comes in km/s/Mpc or 1/Mpc, not in '{units}'.")
    return hubble / SPEED_OF_LIGHT
