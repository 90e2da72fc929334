"""The likelihood of a supernova catalogue, against the cosmology."""

from typing import Any

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood, Params
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances
from ladder_likelihoods.curve.geometry import magnitude_tilt
from ladder_likelihoods.curve.overlap import Trained
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.supernovae import SupernovaProbe


class Supernovae(GaussianLikelihood):
    r"""The full-covariance likelihood of the catalogue that a model was trained on, such as \cite{Brout:2022vxf}."""

    file_base_name = "supernovae"
    model: str
    use_abs_mag: bool

    @classmethod
    def read(cls, options: Options) -> Reconstruction:
        return load(options["model"])

    def _prepare(self, content: Reconstruction) -> None:
        if self.use_abs_mag and content.holds_moduli:
            raise InputError(
                f"{content.label} lists distance moduli with an arbitrary offset, so Mb has no meaning for it. "
                "Remove use_abs_mag."
            )
        self.probe = SupernovaProbe.of(content.statistics, free_offset=not self.use_abs_mag)
        self.gaussian, self.sources = self.probe.gaussian, (Distances("cosmology", self.probe.z, ANGULAR),)
        z = content.trained_z
        self.mpi_info("Using %d rows of %s, from z = %g to %g.", len(z), content.label, z.min(), z.max())

    @property
    def footprint(self) -> Trained:
        return Trained(self.content)

    @property
    def count(self) -> int:
        return self.content.statistics.count

    def get_requirements(self) -> dict[str, Any]:
        return super().get_requirements() | ({"Mb": None} if self.use_abs_mag else {})

    def get_can_support_params(self) -> list[str]:
        return ["ddr_epsilon", "Mb_slope"]

    def _predict(self, params: Params) -> Array:
        tilt = magnitude_tilt(params.get("ddr_epsilon", 0.0), params.get("Mb_slope", 0.0))
        return self.probe.dimming(self.sources[0].angular(), params.get("Mb", 0.0), tilt)
