"""The likelihood of a supernova catalogue, against the cosmology."""

from dataclasses import replace
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.parts import current_inputs
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.checks.priors import uniform
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood, Params
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances
from ladder_likelihoods.components.supernova_options import OPTIONS, offset_latex, subsample_of
from ladder_likelihoods.components.theories.curve_results import offset_meanings
from ladder_likelihoods.curve.geometry import magnitude_tilt
from ladder_likelihoods.curve.overlap import Trained
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.datasets.offsets import read_offsets
from ladder_likelihoods.declarations import Declaration
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.supernovae import SupernovaProbe

_WIDEST_OFFSET = 0.5  # mag


class Supernovae(GaussianLikelihood):
    r"""The full-covariance likelihood of the catalogue that a model was trained on, such as \cite{Brout:2022vxf}."""

    file_base_name = "supernovae"
    model: str
    use_abs_mag: bool
    _unless_set = OPTIONS
    _paths = ("model", "catalogue")

    @classmethod
    def read(cls, options: Options) -> Reconstruction:
        return load(options["model"])

    @classmethod
    def _parameters(cls, options: Options, content: Reconstruction) -> dict[str, Any]:
        names = [offset.name for offset in read_offsets(options.get("offsets"))]
        return {name: uniform(-_WIDEST_OFFSET, _WIDEST_OFFSET, 0, 0.01, offset_latex(name)) for name in names}

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        return replace(super().declare(options), parameters=offset_meanings(options))

    def _prepare(self, content: Reconstruction) -> None:
        if self.use_abs_mag and content.holds_moduli:
            raise InputError(
                f"{content.label} lists distance moduli with an arbitrary offset, so Mb has no meaning for it. "
                "Remove use_abs_mag."
            )
        self.subsample = subsample_of(vars(self), content)
        self._offsets = [offset.name for offset in self.subsample.offsets]
        self.probe = SupernovaProbe.of(self.subsample.statistics, free_offset=not self.use_abs_mag)
        self.gaussian, self.sources = self.probe.gaussian, (Distances("cosmology", self.probe.z, ANGULAR),)
        z = self.subsample.curve.trained_z
        self.mpi_info("Using %d rows of %s, from z = %g to %g.", len(z), content.label, z.min(), z.max())

    @property
    def footprint(self) -> Trained:
        return Trained(self.subsample.curve)

    @property
    def count(self) -> int:
        return self.subsample.statistics.count

    def get_requirements(self) -> dict[str, Any]:
        return super().get_requirements() | ({"Mb": None} if self.use_abs_mag else {})

    def get_can_support_params(self) -> list[str]:
        return ["ddr_epsilon", "Mb_slope"]

    @property
    def flow_requirements(self) -> dict[str, Any]:
        """What another likelihood must ask for, to call `flow`."""
        return self.get_requirements() | dict.fromkeys(self.input_params)

    def flow(self) -> Array:
        """The remainder r at the knots, and then the offsets, at the sampler's current point."""
        params = current_inputs(self.provider)
        return self._with_offsets(self.probe.remainder(self._dimming(params)), params)

    def _predict(self, params: Params) -> Array:
        return self._with_offsets(self._dimming(params), params)

    def _with_offsets(self, values: Array, params: Params) -> Array:
        return np.concatenate((values, [params[name] for name in self._offsets])) if self._offsets else values

    def _dimming(self, params: Params) -> Array:
        tilt = magnitude_tilt(params.get("ddr_epsilon", 0.0), params.get("Mb_slope", 0.0))
        return self.probe.dimming(self.sources[0].angular(), params.get("Mb", 0.0), tilt)
