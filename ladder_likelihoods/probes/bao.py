"""Baryon acoustic oscillations: distances in units of the sound horizon r_d, with a Gaussian likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.data.bao import BAOData
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.gaussian import Gaussian

# Every observable is factor(z) (D_M / r_d)^a (D_H / r_d)^b, with D_H = c / H. These are factor, a and b.
_OBSERVABLES: dict[str, tuple[Callable[[float], float], float, float]] = {
    "DM_over_rs": (lambda z: 1, 1, 0),
    "DA_over_rs": (lambda z: 1 / (1 + z), 1, 0),
    "DH_over_rs": (lambda z: 1, 0, 1),
    "Hz_rs": (lambda z: SPEED_OF_LIGHT, 0, -1),
    "DV_over_rs": (lambda z: z ** (1 / 3), 2 / 3, 1 / 3),
    "rs_over_DV": (lambda z: z ** (-1 / 3), -2 / 3, -1 / 3),
    "F_AP": (lambda z: 1, 1, -1),
    "theta_deg": (lambda z: 180 / np.pi, -1, 0),
}


@dataclass(frozen=True)
class Observables:
    """ln(observables) = exponents @ ln[D_A at each row, H at each row, r_d, e]."""

    exponents: Array

    @classmethod
    def of(cls, z: Array, names: Labels, rs_fid: Array | float = 1.0) -> "Observables":
        """For rows at `z` with these observables, whose values count r_d in units of `rs_fid` Mpc."""
        forms = [_OBSERVABLES[name] for name in names]
        factor, a, b = np.array([(f(at), a, b) for (f, a, b), at in zip(forms, z, strict=True)]).T
        constant = factor * rs_fid ** (a + b) * (1 + z) ** a * SPEED_OF_LIGHT**b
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
        """Refuses growth rates, and values that are not in the units of their observable."""
        if "f_sigma8" in data.observables:
            raise InputError(
                f"{data.label} holds f_sigma8, which distances cannot predict. Keep the other rows, for "
                "example with observables: [DM, DH]."
            )
        predict = Observables.of(data.z, data.observables, data.rs_fid).predict
        probe = cls(data, predict, Gaussian.of(data.values, data.covariance))
        probe._require_plausible()
        return probe

    def _require_plausible(self) -> None:
        """Catch other units: every BAO measurement is within a factor of 3 of a coasting universe."""
        data = self.data
        ratio = data.values / self.predict(4300 * np.log1p(data.z) / (1 + data.z), 70 * (1 + data.z), 145.0)
        row = int(np.argmax(np.abs(np.log(ratio))))
        if not 1 / 3 < ratio[row] < 3:
            raise InputError(
                f"{data.label}: {data.observables[row]} = {data.values[row]:g} at z = {data.z[row]:g} should be "
                f"near {data.values[row] / ratio[row]:.3g}. Check its units. If the file is scaled by a "
                "fiducial sound horizon, say so: data: {measurements_file: ..., cov_file: ..., rs_fid: 147.78}"
            )
