"""The likelihood of time-delay lenses."""

import math
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.components.likelihoods.base import DataLikelihood, Params, cuts_of
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances, require_source
from ladder_likelihoods.datasets.lenses import Lenses, read_lenses
from ladder_likelihoods.probes.gaussian import Misfit
from ladder_likelihoods.probes.lenses import LensProbe, normal_scores


class TimeDelayLenses(DataLikelihood):
    r"""Time-delay distances of lensed quasars \cite{Wong:2019kwg,Birrer:2020tax}."""

    file_base_name = "time_delay_lenses"
    source: str

    @classmethod
    def read(cls, options: Options) -> Lenses:
        require_source(options["source"])
        lenses = read_lenses(options["data"], options["columns"], packages_of(options))
        return lenses.select(**cuts_of(options)).screen()

    def _prepare(self, content: Lenses) -> None:
        self.probe = LensProbe.of(content)
        pairs = np.column_stack([content.z_lens, content.z])
        self.sources = (Distances(self.source, pairs.T.ravel(), ANGULAR, pairs=pairs, names=content.names),)
        self._log_kept(content)

    def get_can_support_params(self) -> list[str]:
        return ["lens_lambda"]

    def logp(self, **params: Any) -> float:
        return -0.5 * self.probe.chi2(self._predict(params)) if params.get("lens_lambda", 1) > 0 else -math.inf

    def misfit(self, chi2: float) -> Misfit:
        """The densities are skewed, so each distance is turned into a unit normal first."""
        scores = normal_scores(self.content.shape, self._predict(self.current_state["params"]))
        return Misfit(float(scores @ scores), self.count)

    def _predict(self, params: Params) -> Array:
        distances = self.sources[0]
        angular, count = distances.angular(), len(self.content.z)
        to_lens, to_source = angular[:count], angular[count:]
        return self.probe.predict(to_lens, to_source, distances.between(), params.get("lens_lambda", 1.0))
