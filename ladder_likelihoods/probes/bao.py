"""Baryon acoustic oscillations: distances in units of the sound horizon r_d, with a Gaussian likelihood."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.datasets.bao import BAOData
from ladder_likelihoods.datasets.bao_observables import power_laws
from ladder_likelihoods.datasets.covariance import Covariance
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
    def of(cls, data: BAOData, has_growth: bool = False) -> "BAOProbe":
        """Rows of f sigma8 are refused, unless the caller `has_growth` with which to replace their prediction."""
        if "f_sigma8" in data.observables and not has_growth:
            raise InputError(
                f"{data.label} holds f_sigma8, which distances cannot predict. Keep the other rows, for "
                "example with observables: [DM, DH]."
            )
        predict = Observables.of(data.z, data.observables, data.rs_fid).predict
        return cls(data, predict, Gaussian.of(data.values, data.covariance))


@dataclass(frozen=True)
class BinHorizons:
    """A sound horizon for each redshift bin, r_i = r_d exp(shift_i), where r_d is their weighted geometric mean.

    So one shift, that of the best-measured bin, follows from the others, which are those of the `free` bins.
    """

    names: list[str]
    free: list[str]
    errors: Array  # of ln r_i in the free bins, from the BAO alone
    to_bins: Array  # every bin's shift, from the free ones
    to_rows: Array  # what they add to the logarithm of each row's prediction

    @classmethod
    def of(cls, data: BAOData) -> "BinHorizons":
        """The rows at one redshift form a bin. A ratio of distances holds no r_d, so alone it forms none."""
        _, a, b = power_laws(data.z, data.observables, data.rs_fid)
        z, first = np.unique(data.z[a + b != 0], return_index=True)
        if len(z) < 2:
            raise InputError(f"per_bin compares redshift bins, and {data.label} has {len(z)}. Add data, or unset it.")
        labels = data.names[a + b != 0][first].tolist()
        labels = [name if labels.count(name) == 1 else f"{name}_{at:g}" for name, at in zip(labels, z, strict=True)]
        names = [re.sub(r"\W+", "_", name, flags=re.ASCII) for name in labels]
        exponents = -(a + b)[:, None] * (data.z[:, None] == z)
        weights = (Covariance(data.covariance).whiten(data.values[:, None] * exponents) ** 2).sum(axis=0)
        free = np.delete(np.arange(len(z)), best := weights.argmax())
        to_bins = np.eye(len(z))[:, free]
        to_bins[best] = -weights[free] / weights[best]
        return cls(names, [names[row] for row in free], weights[free] ** -0.5, to_bins, exponents @ to_bins)
