"""An emulator's P(k) as Cobaya's interpolator, however few redshifts the emulator holds."""

from typing import Any

import numpy as np

from ladder_likelihoods.adapter.logs import refusing
from ladder_likelihoods.adapter.parts import PowerInterpolator
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.requests import require_power_redshifts

_SPLINE_NODES = 4


class _Interpolator(PowerInterpolator):
    """Refuses the redshifts between those that the emulator holds, if they are too far apart for a spline."""

    config: Config

    def check_ranges(self, z: Any, k: Any) -> None:
        super().check_ranges(z, k)
        with refusing(__name__):
            require_power_redshifts(self.config, np.ravel(z))


def power_interpolator(config: Config, log_power: Array, k_min: float | None, k_max: float | None) -> Any:
    """From ln P at all the emulator's own redshifts. It is extrapolated to `k_min` and `k_max` if they are given."""
    # A spline passes through its nodes, so those that only make up the number change no value that is given out.
    filling = np.arange(1, 1 + _SPLINE_NODES - len(log_power))
    z, log_power = (
        np.append(config.power_z, config.power_z[-1] + filling),
        np.pad(log_power, ((0, len(filling)), (0, 0)), "edge"),
    )
    interpolator = _Interpolator(z, config.k, log_power, k_min, k_max, logP=True)
    interpolator.config = config
    return interpolator
