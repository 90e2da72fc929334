"""BAO as measurements of H(z), to draw beside an expansion history."""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Rates
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.datasets.bao import BAOData
from ladder_likelihoods.datasets.bao_observables import power_laws


def radial_rates(bao: BAOData, sound_horizons: Array) -> Rates:
    """H in km/s/Mpc from the rows that measure D_H / r_d or its inverse, at the median of these draws of r_d."""
    bao = bao.take(np.isin(bao.observables, ("DH_over_rs", "Hz_rs")))
    factor, _, power = power_laws(bao.z, bao.observables, bao.rs_fid)
    hubble = SPEED_OF_LIGHT / np.median(sound_horizons) / (bao.values / factor) ** power
    return Rates("BAO", bao.z, hubble, hubble * np.sqrt(bao.covariance.diagonal()) / bao.values, takes_scale=True)
