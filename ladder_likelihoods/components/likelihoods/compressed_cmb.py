"""The likelihood of a Gaussian summary of the CMB."""

from typing import Any

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import fraction_today, keep_as_products
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.checks.settings import require_standard_early_universe
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood, Params
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, HUBBLE, Distances
from ladder_likelihoods.cosmology.recombination import CHECKED_RANGES, DISTANCE_Z, HUBBLE_Z
from ladder_likelihoods.datasets.cmb import CMBSummary, read_cmb
from ladder_likelihoods.probes.cmb import EarlyUniverse, early_parameters, shift_parameters
from ladder_likelihoods.probes.gaussian import Gaussian

_TODAY = np.zeros(1)


class CompressedCMB(GaussianLikelihood):
    r"""Planck PR4 as DESI's early-universe prior \cite{Lemos:2023xhs,DESI:2025zgx}.

    Or Planck 2018 \cite{Planck:2018vyg} as shift parameters \cite{Chen:2018dbv}.
    """

    file_base_name = "compressed_cmb"
    data: str

    @classmethod
    def read(cls, options: Options) -> CMBSummary:
        return read_cmb(options["data"])

    def _prepare(self, content: CMBSummary) -> None:
        self.gaussian = Gaussian.of(content.mean, content.covariance)
        self.sources = (
            Distances("cosmology", np.append(_TODAY, HUBBLE_Z), HUBBLE),
            Distances("cosmology", DISTANCE_Z, ANGULAR),
        )
        self._shift = "R" in content.names
        self._species = ["Omega_b", "Omega_cdm", *(["Omega_nu_massive"] if self._shift else [])]

    def get_requirements(self) -> dict[str, Any]:
        return super().get_requirements() | {name: {"z": _TODAY} for name in self._species}

    def _join(self, model: ModelView) -> None:
        keep_as_products(self, self._species)
        self._fractions = [fraction_today(self.provider, name) for name in self._species]
        require_standard_early_universe(model, self.data)

    def _predict(self, params: Params) -> Array | None:
        rates, distances = self.sources
        hubble = rates.hubble()
        baryons, *others = (fraction() * (hubble.item(0) / 100) ** 2 for fraction in self._fractions)
        # This is over 100 sigma from Planck, and past the range of the fit to recombination.
        if not (CHECKED_RANGES["ombh2"][0] <= baryons <= CHECKED_RANGES["ombh2"][1] and others[0] <= 1):
            return None
        universe = EarlyUniverse(baryons, baryons + sum(others), hubble[1:], distances.angular() * (1 + DISTANCE_Z))
        values = (shift_parameters if self._shift else early_parameters)(universe)
        return np.array([values[name] for name in self.content.names])
