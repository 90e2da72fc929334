"""The likelihood of cosmic chronometers."""

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood, Params, kept_rows
from ladder_likelihoods.components.likelihoods.distances import HUBBLE, Distances, require_source
from ladder_likelihoods.datasets.chronometers import HubbleData, read_chronometers
from ladder_likelihoods.datasets.packages import find_file
from ladder_likelihoods.probes.gaussian import Gaussian


class Chronometers(GaussianLikelihood):
    r"""H(z) from the ages of galaxies \cite{Favale:2023lnp}, with their shared systematics \cite{Moresco:2020fbm}."""

    file_base_name = "chronometers"
    source: str

    @classmethod
    def read(cls, options: Options) -> HubbleData:
        require_source(options["source"])
        source = find_file(options["data"], packages_of(options), ["cc32"])
        data = read_chronometers(source, find_file(options["covariance"], packages_of(options)), options["columns"])
        data = data.take(kept_rows(options, data.names, data.z))
        data.screen()
        return data

    def _prepare(self, content: HubbleData) -> None:
        self.gaussian = Gaussian.of(content.hubble, content.covariance)
        self.sources = (Distances(self.source, content.z, HUBBLE),)
        self._log_kept(content)

    def _predict(self, params: Params) -> Array:
        return self.sources[0].hubble()
