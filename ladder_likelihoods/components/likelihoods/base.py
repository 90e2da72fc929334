"""What the likelihoods share: their distances, their cuts, and the Gaussian form that most of them have."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from cobaya.likelihood import Likelihood

from ladder_likelihoods.adapter.inputs import free_on_resume
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Component, Options, as_list
from ladder_likelihoods.components.likelihoods.distances import Distances
from ladder_likelihoods.datasets.dataset import Dataset
from ladder_likelihoods.declarations import Declaration
from ladder_likelihoods.probes.gaussian import Gaussian, Misfit

Params = dict[str, float]


@free_on_resume("independent_of", "eiso")  # which do not change the posterior, or else the checksum sees that they do
class DataLikelihood(Component, Likelihood):
    """A likelihood whose `_prepare` lists, in `sources`, the distances that it needs.

    It is no ABC, since Cobaya takes a class as `external` only if it has no metaclass.
    """

    sources: tuple[Distances, ...]
    _source = "cosmology"  # of its distances, if it has no option `source`
    _paths: ClassVar[tuple[str, ...]] = ("data", "covariance")

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        declaration = Declaration(source=options.get("source", cls._source))
        if "sources" in options:  # it has been built, and they show where its distances really come from
            used = {distances.source for distances in options["sources"]}
            declaration = Declaration(source="both" if len(used) > 1 else next(iter(used), ""))
        if "source" in options:
            advice = f"{declaration.without_curve.rstrip('.')}, or give that likelihood `source: cosmology`."
            return replace(declaration, without_curve=advice)
        return declaration

    @property
    def count(self) -> int:
        """How many numbers were measured."""
        return len(self.content)

    @abstractmethod
    def misfit(self, chi2: float) -> Misfit:
        """How well the point that was last computed fits. `chi2` is its -2 ln L."""

    def get_requirements(self) -> dict[str, Any]:
        return {name: options for source in self.sources for name, options in source.requirements.items()}

    def initialize_with_provider(self, provider: Any) -> None:
        for source in self.sources:
            source.connect(provider)
        super().initialize_with_provider(provider)

    def _log_kept(self, *sets: Dataset) -> None:
        """Log each set's summary. What was taken from a user's file is a warning, so that even a quiet run shows it."""
        for data in sets:
            line = replace(data, cuts={**data.cuts, **cuts_of(vars(self)), **self._own_cuts}).summary
            log = self.mpi_warning if data.origin.source else self.mpi_info
            log("%s", line)

    @property
    def _own_cuts(self) -> dict[str, Any]:
        """Further options that leave rows out, for the log."""
        return {}


class GaussianLikelihood(DataLikelihood):
    """Its `_prepare` also sets `gaussian`, and its `_predict` gives the values that the data should have."""

    gaussian: Gaussian

    @abstractmethod
    def _predict(self, params: Params) -> Array | None:
        """None rejects the point."""

    def logp(self, **params: Any) -> float:
        prediction = self._predict(params)
        return -math.inf if prediction is None else -0.5 * self.gaussian.chi2(prediction)

    def whitened_prediction(self) -> Array:
        """At the point that was last computed, in coordinates where the data's errors are independent, and 1."""
        return self.gaussian.whitening @ np.asarray(self._predict(self.current_state["params"]))

    def misfit(self, chi2: float) -> Misfit:
        return Misfit(chi2 - self.gaussian.floor, min(self.count, len(self.gaussian.target)))


def cuts_of(options: Options) -> dict[str, Any]:
    """Those of `z_min`, `z_max` and `exclude` that a likelihood's options set, as arguments of `Dataset.select`."""
    cuts = {"z_min": options.get("z_min"), "z_max": options.get("z_max"), "exclude": as_list(options.get("exclude"))}
    return {name: value for name, value in cuts.items() if value not in (None, [])}
