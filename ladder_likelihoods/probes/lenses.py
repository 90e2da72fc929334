"""Time-delay lenses: their distances, and the likelihood that each lens's posterior stands for."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.lenses import Lenses


def time_delay_distance(z_lens: Array, to_lens: Array, to_source: Array, between: Array) -> Array:
    """D_dt = (1 + z_l) D_l D_s / D_ls, from the three angular distances, in Mpc."""
    return (1 + z_lens) * to_lens * to_source / between


def normal_scores(shape: Array, distance: Array) -> Array:
    """How many standard deviations each distance in Mpc lies from its median, under Johnson's S_U density."""
    gamma, delta, xi, scale = shape
    return gamma + delta * np.arcsinh((distance - xi) / scale)


def _minus_two_log_density(shape: tuple[Array, ...], distance: Array) -> Array:
    """Up to a constant for each row."""
    gamma, delta, xi, scale = shape
    reduced = (distance - xi) / scale
    return (gamma + delta * np.arcsinh(reduced)) ** 2 + np.log1p(reduced * reduced)


@dataclass(frozen=True)
class LensProbe:
    """The lenses, prepared for fast evaluation. `floor` makes chi-squared 0 at the peak of every density."""

    data: Lenses
    shape: tuple[Array, ...]  # the rows of data.shape, which cost time to part at each step
    floor: float

    @classmethod
    def of(cls, data: Lenses) -> "LensProbe":
        gamma, delta, xi, scale = shape = tuple(data.shape)
        # With t = asinh((D - xi) / scale), the peak has delta (gamma + delta t) + tanh t = 0.
        peak = optimize.fixed_point(_newton_step, -gamma / delta, (gamma, delta), method="iteration")
        return cls(data, shape, float(_minus_two_log_density(shape, xi + scale * np.sinh(peak)).sum()))

    def predict(self, to_lens: Array, to_source: Array, between: Array, mass_sheet: float = 1.0) -> Array:
        """What each row's lens model should have found, from the true angular distances in Mpc.

        A mass sheet lambda makes the true D_dt the modelled one over lambda, and leaves D_d as it is.
        """
        delays = time_delay_distance(self.data.z_lens, to_lens, to_source, between)
        return np.where(self.data.delay, delays if mass_sheet == 1 else mass_sheet * delays, to_lens)

    def chi2(self, distances: Array) -> float:
        """-2 ln L, over its least value, for the distances of `predict`."""
        return sum(_minus_two_log_density(self.shape, distances).tolist()) - self.floor


def _newton_step(t: Array, gamma: Array, delta: Array) -> Array:
    """With a slope that is never too small, so that it cannot overshoot."""
    return t - (delta * (gamma + delta * t) + np.tanh(t)) / (delta**2 + 1)
