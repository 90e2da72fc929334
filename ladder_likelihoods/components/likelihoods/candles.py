"""What GRBs and quasars share: a relation calibrated on the curve, and then used to probe the cosmology."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Mask, finite_number
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.checks.priors import uniform
from ladder_likelihoods.components.likelihoods.base import DataLikelihood, Params, kept_rows
from ladder_likelihoods.components.likelihoods.distances import ANGULAR, Distances, require_source
from ladder_likelihoods.datasets.grb import Bursts
from ladder_likelihoods.datasets.quasars import QuasarFluxes
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.probes.gaussian import Misfit
from ladder_likelihoods.probes.relation import (
    Candles,
    Points,
    dagostini_loglike,
    evolving,
    reichart_loglike,
    residual_chi2,
)


def select_candles(
    options: Options, data: Bursts | QuasarFluxes, observed: Points, eligible: Mask | bool = True
) -> Candles:
    """The objects that the cuts leave, split between the curve and the cosmology."""
    require_source(options["source"])
    label, names, z = data.label, data.names, data.z
    split = finite_number(options["z_split"], "z_split")
    on_curve: Mask = (z < split) & (options["source"] == "ladder")
    keep = kept_rows(options, names, z, eligible)
    data.screen(keep)
    if options["source"] == "ladder":
        if (keep & on_curve).sum() < 3:
            raise InputError(
                f"{(keep & on_curve).sum()} rows of {label} lie below z_split = {split:g}, and a calibration "
                "needs at least 3. Raise z_split, or loosen the cuts."
            )
        if options["high_z"] and not (keep & ~on_curve).any():
            raise InputError(f"high_z is set, but no row lies above z_split = {split:g}. Lower it, or unset high_z.")
        keep &= on_curve | bool(options["high_z"])
    rows = np.flatnonzero(keep)[np.argsort(z[keep], kind="stable")]
    points = Points(*(column[rows] for column in vars(observed).values()))
    return Candles(names[rows], z[rows], points, int(on_curve[rows].sum()), label, data.origin.take(rows))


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
