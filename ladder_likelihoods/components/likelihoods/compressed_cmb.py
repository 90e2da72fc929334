"""The likelihood of a Gaussian summary of the CMB."""

from typing import Any

import numpy as np

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import baryons_and_cdm, fraction_today, keep_as_products
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.checks.settings import require_standard_early_universe
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood, Params
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, HUBBLE, Distances
from ladder_likelihoods.cosmology.recombination import CHECKED_RANGES, DISTANCE_Z, HUBBLE_Z
from ladder_likelihoods.datasets.cmb import CMBSummary, read_cmb
from ladder_likelihoods.probes.cmb import EarlyUniverse, shift_parameters, summaries_for
from ladder_likelihoods.probes.gaussian import Gaussian

_TODAY, _TODAY_AND_THEN = np.zeros(1), np.array([0, 1090.0])


class CompressedCMB(GaussianLikelihood):
    r"""Planck PR4 as DESI's early-universe prior \cite{Lemos:2023xhs,DESI:2025zgx}.

    Or Planck 2018 \cite{Planck:2018vyg} as shift parameters \cite{Chen:2018dbv}, theta* alone, or a user's table.
    """

    file_base_name = "compressed_cmb"
    data: str
    _unless_set = ("covariance",)

    @classmethod
    def read(cls, options: Options) -> CMBSummary:
        return read_cmb(options["data"], options.get("covariance"))

    def _prepare(self, content: CMBSummary) -> None:
        self.gaussian = Gaussian.of(content.mean, content.covariance)
        self.sources = (
            Distances("cosmology", np.append(_TODAY, HUBBLE_Z), HUBBLE),
            Distances("cosmology", DISTANCE_Z, ANGULAR),
        )
        self._quantities = content.names.tolist()
        self._summaries = summaries_for(self._quantities)
        self._species = {name: {"z": _TODAY_AND_THEN} for name in ("Omega_b", "Omega_cdm")}
        if shift_parameters in self._summaries:
            self._species["Omega_nu_massive"] = {"z": _TODAY}
        if content.origin.source:
            self._log_kept(content)

    def get_requirements(self) -> dict[str, Any]:
        return super().get_requirements() | self._species

    def _join(self, model: ModelView) -> None:
        keep_as_products(self, self._species)
        self._neutrinos = fraction_today(self.provider, "Omega_nu_massive") if len(self._species) > 2 else lambda: 0.0
        # Baryons are conserved, but dark matter may be coupled, and the CMB measures it as it was then.
        self._baryons_and_cdm = baryons_and_cdm(self.provider, _TODAY_AND_THEN)
        require_standard_early_universe(model, self.content.label)

    def _predict(self, params: Params) -> Array | None:
        rates, distances = self.sources
        hubble = rates.hubble()
        h2, (omega_b, cdm_for_each_baryon) = (hubble.item(0) / 100) ** 2, self._baryons_and_cdm()
        baryons, cdm = h2 * omega_b, h2 * omega_b * cdm_for_each_baryon
        # This is over 100 sigma from Planck, and past the range of the fit to recombination.
        if not (CHECKED_RANGES["ombh2"][0] <= baryons <= CHECKED_RANGES["ombh2"][1] and 0 <= cdm <= 1):
            return None
        transverse = distances.angular() * (1 + DISTANCE_Z)
        universe = EarlyUniverse(baryons, baryons + cdm, hubble[1:], transverse, h2 * self._neutrinos())
        values: dict[str, float] = {}
        for summary in self._summaries:
            values |= summary(universe)
        return np.array([values[name] for name in self._quantities])
