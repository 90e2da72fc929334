"""The likelihood of a Gaussian summary of the CMB."""

import math
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood

from ladder_likelihoods.components.base import Component, Options
from ladder_likelihoods.components.theories.redshifts import fraction_today
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology.neutrinos import STANDARD_NNU
from ladder_likelihoods.cosmology.recombination import CHECKED_RANGES, DISTANCE_Z, HUBBLE_Z
from ladder_likelihoods.data.cmb import CMBSummary, read_cmb
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.cmb import EarlyUniverse, early_parameters, shift_parameters
from ladder_likelihoods.probes.gaussian import Gaussian

_TODAY = np.zeros(1)
_HUBBLE_Z = np.append(_TODAY, HUBBLE_Z)
# The early universe that the summaries assume, under CAMB's and CLASS's names.
_STANDARD = {
    "TCMB": CMB_TEMPERATURE,
    "T_cmb": CMB_TEMPERATURE,
    "nnu": STANDARD_NNU,
    "YHe": 0.2457,
    "varying_me": 1.0,
    "varying_alpha": 1.0,
}


class CompressedCMB(Component, Likelihood):
    r"""Planck 2018 as the early-universe prior \cite{Lemos:2023xhs} or as shift parameters \cite{Chen:2018dbv}."""

    file_base_name = "compressed_cmb"
    data: str

    @classmethod
    def read(cls, options: Options) -> CMBSummary:
        return read_cmb(options["data"])

    def _prepare(self, content: CMBSummary) -> None:
        self._gaussian = Gaussian.of(content.mean, content.covariance)
        self._shift = "R" in content.quantities
        self._species = ["Omega_b", "Omega_cdm", *(["Omega_nu_massive"] if self._shift else [])]

    def get_requirements(self) -> dict[str, Any]:
        distances = {"Hubble": {"z": _HUBBLE_Z}, "angular_diameter_distance": {"z": DISTANCE_Z}}
        return distances | {name: {"z": _TODAY} for name in self._species}

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        # To CLASS these names are parameters too, and Cobaya would fail to fetch them as such.
        self.input_params_extra.difference_update(self._species)
        self._fractions = [fraction_today(provider, name) for name in self._species]
        self._hubble, self._angular = provider.get_Hubble, provider.get_angular_diameter_distance
        with self._reporting():
            _require_standard_early_universe(provider.model, self.data)

    def logp(self, **params: Any) -> float:
        hubble = self._hubble(_HUBBLE_Z)
        baryons, *others = (fraction() * (hubble.item(0) / 100) ** 2 for fraction in self._fractions)
        # This is over 100 sigma from Planck, and past the range of the fit to recombination.
        if not (CHECKED_RANGES["ombh2"][0] <= baryons <= CHECKED_RANGES["ombh2"][1] and others[0] <= 1):
            return -math.inf
        universe = EarlyUniverse(
            baryons, baryons + sum(others), hubble[1:], self._angular(DISTANCE_Z) * (1 + DISTANCE_Z)
        )
        values = (shift_parameters if self._shift else early_parameters)(universe)
        return -0.5 * self._gaussian.chi2(np.array([values[name] for name in self.content.quantities]))


def _require_standard_early_universe(model: Any, summary: str) -> None:
    settings = dict.fromkeys(model.input_params) | model.parameterization.constant_params()
    for theory in model.theory.values():
        settings |= getattr(theory, "extra_args", None) or {}
    for name, standard in _STANDARD.items():
        value = settings.get(name, standard)
        if value != "BBN" and not (isinstance(value, int | float) and math.isclose(value, standard, rel_tol=3e-3)):
            raise InputError(
                f"The run changes {name}, but {summary} holds only for the standard early universe, where it is "
                f"{standard:g}. Remove {name}, or use the full Planck likelihood."
            )
