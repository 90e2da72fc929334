"""What GRBs and quasars share: a relation calibrated on the curve, and then used to probe the cosmology."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ladder_likelihoods.arrays import Array, Mask, finite_number
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.checks.priors import uniform
from ladder_likelihoods.components.likelihoods.base import DataLikelihood, Params, cuts_of
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances, require_source
from ladder_likelihoods.datasets.dataset import Dataset
from ladder_likelihoods.declarations import Declaration
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.parameters import Meaning, Role
from ladder_likelihoods.probes.gaussian import Misfit
from ladder_likelihoods.probes.relation import (
    Candles,
    Points,
    dagostini_loglike,
    evolving,
    reichart_loglike,
    residual_chi2,
)

_Data = TypeVar("_Data", bound=Dataset)


def select_candles(
    options: Options, data: _Data, plane: Callable[[_Data], Points], eligible: Mask | None = None
) -> Candles:
    """The `eligible` objects that the cuts leave, screened, sorted by z, and split between curve and cosmology.

    `plane` gives the measured coordinates of objects in the plane of their relation.
    """
    require_source(options["source"])
    split = finite_number(options["z_split"], "z_split")
    data = data.select(**cuts_of(options), eligible=eligible).screen()
    data = data.take(np.argsort(data.z, kind="stable"))
    on_curve = (data.z < split) & (options["source"] == "ladder")
    candles = Candles(data.names, data.z, plane(data), on_curve, label=data.label, origin=data.origin)
    if options["source"] != "ladder":
        return candles
    if candles.calibrators < 3:
        raise InputError(
            f"{candles.calibrators} rows of {data.label} lie below z_split = {split:g}, and a calibration "
            "needs at least 3. Raise z_split, or loosen the cuts."
        )
    if not options["high_z"]:
        return candles.take(on_curve)
    if on_curve.all():
        raise InputError(f"high_z is set, but no row lies above z_split = {split:g}. Lower it, or unset high_z.")
    return candles


class CandleLikelihood(DataLikelihood):
    """A straight-line relation whose objects need luminosity distances: from the curve, the cosmology, or both."""

    _names: tuple[str, str, str]  # of the parameters for the intercept, the slope and the scatter
    _scatter: tuple[float, float]  # where the scatter starts, and its step
    method: str
    z_split: float
    high_z: bool
    source: str

    @classmethod
    def _parameters(cls, options: Options, content: Candles) -> dict[str, Any]:
        require_choice("method", options["method"], ("dagostini", "reichart"))
        name, (start, step) = cls._names[2], cls._scatter
        latex = rf"\sigma_\mathrm{{{options['type']}}}"
        if options["method"] == "dagostini":
            return {name: uniform(0, 2, start, step, latex)}
        axes = {f"{name}_{axis}": uniform(0, 2, round(0.6 * start, 2), 0.05, rf"\sigma_{axis}") for axis in "xy"}
        return axes | {name: {"derived": True, "latex": latex}}

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        intercept, slope, scatter = cls._names
        relation = dict.fromkeys([intercept, slope, f"{intercept}_z", f"{slope}_z"], Meaning(role=Role.FITTED))
        scatters = dict.fromkeys(
            [scatter, f"{scatter}_x", f"{scatter}_y"], Meaning("", "dex", role=Role.FITTED, floor=0)
        )
        declaration = replace(super().declare(options), parameters=relation | scatters)
        return (
            replace(declaration, source="both") if options["source"] == "ladder" and options["high_z"] else declaration
        )

    def _prepare(self, content: Candles) -> None:
        near, far = np.split(content.z, [content.calibrators])
        self.sources = tuple(
            Distances(source, z, ANGULAR) for source, z in (("ladder", near), ("cosmology", far)) if z.size
        )
        self._log_redshift = np.log1p(content.z)
        self._log_kept(content)

    @property
    def _own_cuts(self) -> dict[str, Any]:
        return {"z_split": self.z_split} if self.source == "ladder" and not self.high_z else {}

    def get_can_support_params(self) -> list[str]:
        return ["ddr_epsilon", f"{self._names[0]}_z", f"{self._names[1]}_z"]

    @abstractmethod
    def _plane(self, luminosity_distance: Array, params: Params, derived: Params) -> Points:
        """The objects in the plane of the relation, at these D_L in Mpc. It also fills in its own `derived`."""

    def logp(self, _derived: Params | None = None, **params: Any) -> float:
        derived = {} if _derived is None else _derived
        points, intercept, slope = self._relation(params, derived)
        name = self._names[2]
        if self.method == "dagostini":
            return dagostini_loglike(points, intercept, slope, params[name])
        scatter_x, scatter_y = params[f"{name}_x"], params[f"{name}_y"]
        derived[name] = math.hypot(scatter_y, params[self._names[1]] * scatter_x)
        return reichart_loglike(points, intercept, slope, scatter_x, scatter_y)

    def misfit(self, chi2: float) -> Misfit:
        """-2 ln L also holds the logarithms of the variances, so the residuals are summed again without them."""
        params = self.current_state["params"]
        scatter = (params | self.current_derived)[self._names[2]]
        return Misfit(residual_chi2(*self._relation(params, {}), scatter), self.count)

    def _relation(self, params: Params, derived: Params) -> tuple[Points, Array | float, Array | float]:
        """The points, intercept and slope. A breach of distance duality dims these objects as it dims supernovae."""
        ddr_epsilon = params.get("ddr_epsilon", 0.0)
        distances = np.concatenate([source.luminosity(ddr_epsilon) for source in self.sources])
        intercept, slope = (evolving(params, name, self._log_redshift) for name in self._names[:2])
        return self._plane(distances, params, derived), intercept, slope
