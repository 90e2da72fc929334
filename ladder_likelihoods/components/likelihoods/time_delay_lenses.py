"""The likelihood of time-delay lenses."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.components.likelihoods.base import DataLikelihood, Params, cuts_of
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances, require_source
from ladder_likelihoods.datasets.lenses import Lenses, read_lenses
from ladder_likelihoods.declarations import Declaration, RunSamples
from ladder_likelihoods.parameters import Meaning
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

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        parameters = {"lens_lambda": Meaning(r"\lambda_\mathrm{lens}")}
        return replace(super().declare(options), parameters=parameters, notes=_mass_sheet_notes)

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


def _mass_sheet_notes(samples: RunSamples) -> list[str]:
    """What the run takes the lenses' internal mass sheet to be."""
    entry = samples.params.get("lens_lambda", {"value": 1})
    if "prior" in entry:
        return ["The lenses are taken to share one internal mass sheet, lens_lambda. Their H0 is in proportion to it."]
    if entry.get("value") == 1:
        return [
            "The lenses are taken to have no internal mass sheet (lens_lambda = 1). Their H0 is in proportion to "
            "lens_lambda, and its error doubles or more if that is measured from stellar kinematics."
        ]
    return [
        "The lenses are taken to have the internal mass sheet that lens_lambda sets. Their H0 is in proportion to it."
    ]
