"""The likelihood of cosmic chronometers."""

from typing import Any

from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.likelihoods.points import PointLikelihood, kept_rows
from ladder_likelihoods.components.theories.ladder_distances import CURVE
from ladder_likelihoods.data.chronometers import HubbleData, read_chronometers
from ladder_likelihoods.errors import require_choice
from ladder_likelihoods.probes.gaussian import Gaussian


class Chronometers(PointLikelihood):
    r"""H(z) from the ages of galaxies \cite{Favale:2023lnp}, with their shared systematics \cite{Moresco:2020fbm}."""

    file_base_name = "chronometers"
    covariance: str | None
    source: str

    @classmethod
    def read(cls, options: Options) -> HubbleData:
        require_choice("source", options["source"], ("cosmology", "ladder"))
        data = read_chronometers(options["data"], options["covariance"], options["columns"])
        return data.take(kept_rows(options, data.names, data.z))

    def _prepare(self, content: HubbleData) -> None:
        self._z, self._gaussian = content.z, Gaussian.of(content.hubble, content.covariance)
        self._product = "ladder_Hubble" if self.source == "ladder" else "Hubble"
        self._log_kept(content.label, content.names, content.z)

    def get_requirements(self) -> dict[str, Any]:
        return ({CURVE: None} if self.source == "ladder" else {}) | {self._product: {"z": self._z}}

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._hubble = getattr(provider, f"get_{self._product}")

    def logp(self, **params: Any) -> float:
        return -0.5 * self._gaussian.chi2(self._hubble(self._z))
