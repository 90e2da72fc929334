"""The likelihood of a supernova catalogue, against the cosmology."""

from typing import Any

from cobaya.likelihood import Likelihood

from ladder_likelihoods.components.base import Component, Options
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.curve.sampling import Assumptions
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.supernovae import SupernovaProbe


class Supernovae(Component, Likelihood):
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
        z = content.trained_z
        self.mpi_info("Using %d rows of %s, from z = %g to %g.", len(z), content.label, z.min(), z.max())

    def get_requirements(self) -> dict[str, Any]:
        return {"angular_diameter_distance": {"z": self.probe.z}} | ({"Mb": None} if self.use_abs_mag else {})

    def get_can_support_params(self) -> list[str]:
        return ["ddr_epsilon", "Mb_slope"]

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._angular = provider.get_angular_diameter_distance

    def logp(self, _derived: dict[str, float] | None = None, Mb: float = 0.0, **departures: float) -> float:
        tilt = Assumptions(**departures).tilt if departures else 0.0
        return -0.5 * self.probe.chi2(self._angular(self.probe.z), Mb, tilt)
