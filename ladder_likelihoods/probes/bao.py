"""Baryon acoustic oscillations: distances in units of the sound horizon r_d, with a Gaussian likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.data.bao import BAOData
from ladder_likelihoods.data.bao_observables import power_laws
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.gaussian import Gaussian


@dataclass(frozen=True)
class Observables:
    """ln(observables) = exponents @ ln[D_A at each row, H at each row, r_d, e]."""

    exponents: Array

    @classmethod
    def of(cls, z: Array, names: Labels, rs_fid: Array | float = 1.0) -> "Observables":
        """For rows at `z` with these observables, whose values count r_d in units of `rs_fid` Mpc."""
        factor, a, b = power_laws(z, names, rs_fid)
        constant = factor * (1 + z) ** a * SPEED_OF_LIGHT**b
        return cls(np.column_stack([np.diag(a), np.diag(-b), -a - b, np.log(constant)]))

    def predict(self, angular: Array, hubble: Array, sound_horizon: float) -> Array:
        """From D_A in Mpc and H in km/s/Mpc at each row's redshift, and from r_d in Mpc."""
        return np.exp(self.exponents.dot(np.log(np.concatenate((angular, hubble, (sound_horizon, math.e))))))


@dataclass(frozen=True)
class BAOProbe:
    """BAO data, prepared for fast evaluation."""

    data: BAOData
    predict: Callable[[Array, Array, float], Array]
    gaussian: Gaussian

    @classmethod
    def of(cls, data: BAOData) -> "BAOProbe":
        """Refuses growth rates."""
        if "f_sigma8" in data.observables:
            raise InputError(
                f"{data.label} holds f_sigma8, which distances cannot predict. Keep the other rows, for "
                "example with observables: [DM, DH]."
            )
        predict = Observables.of(data.z, data.observables, data.rs_fid).predict
        return cls(data, predict, Gaussian.of(data.values, data.covariance))
