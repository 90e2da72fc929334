"""The measurements of H(z) that a run was given, to draw beside its expansion history."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.likelihoods.bao import BAO
from ladder_likelihoods.components.likelihoods.chronometers import Chronometers
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.datasets.bao import BAOData, read_bao
from ladder_likelihoods.datasets.bao_observables import power_laws
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.results.expansion import Expansion
from ladder_likelihoods.results.posterior import Posterior

if TYPE_CHECKING:
    from ladder_likelihoods.plots.expansion import Rates

# Cobaya's own likelihoods whose measurements we ship.
_STOCK = {"bao.desi_dr2": "desi_dr2", "bao.desi_dr2.desi_bao_all": "desi_dr2", "bao.desi_2024_bao_all": "desi_dr1"}


def with_rates(bands: Expansion, posterior: Posterior) -> Expansion:
    """Only data that were compared with this history count: with the curve, or with the cosmology."""
    source = "cosmology" if bands.knots is None else "ladder"
    return replace(bands, rates=lambda: list(_rates(posterior, source)))


def _rates(posterior: Posterior, source: str) -> Iterator["Rates"]:
    """Data are left out if their file is gone or has changed, and BAO if the chains do not hold their r_d."""
    from ladder_likelihoods.plots.expansion import Rates

    record, rows = posterior.record, posterior.draw_rows(4000)
    packages = {"packages_path": record.packages_path}
    for options in record.instances("BAOCalibration" if source == "ladder" else "BAO"):
        with suppress(InputError):
            bao, rdrag = BAO.read(options | packages), np.median(posterior.values(options["sound_horizon"], rows))
            if options["checksum"] in (None, bao.checksum):
                yield Rates("BAO", *_radial(bao, float(rdrag)))
    for name in record.blocks("likelihood") if source == "cosmology" else ():
        with suppress(InputError):
            if name in _STOCK:
                yield Rates("BAO", *_radial(read_bao(_STOCK[name]), float(np.median(posterior.values("rdrag", rows)))))
    for options in record.instances("Chronometers"):
        with suppress(InputError):
            data = Chronometers.read(options | packages)
            if options["source"] == source and options["checksum"] in (None, data.checksum):
                yield Rates("Chronometers", data.z, data.hubble, np.sqrt(data.covariance.diagonal()))


def _radial(bao: BAOData, rdrag: float) -> tuple[Array, Array, Array]:
    """z, H and its error, from the rows that measure D_H / r_d or its inverse."""
    bao = bao.take(np.isin(bao.observables, ("DH_over_rs", "Hz_rs")))
    factor, _, power = power_laws(bao.z, bao.observables, bao.rs_fid)
    hubble = SPEED_OF_LIGHT / rdrag / (bao.values / factor) ** power
    return bao.z, hubble, hubble * np.sqrt(bao.covariance.diagonal()) / bao.values
