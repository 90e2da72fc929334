"""The likelihood of the Amati relation."""

import math
from typing import Any

import numpy as np

from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.candles import CandleLikelihood, select_candles
from ladder_likelihoods.data.grb import read_bursts
from ladder_likelihoods.errors import require_choice
from ladder_likelihoods.probes.amati import amati_plane, isotropic_intercept, observed_plane
from ladder_likelihoods.probes.relation import Candles, dagostini_loglike, reichart_loglike


def _scatter(latex: str, start: float) -> dict[str, Any]:
    ref = {"dist": "norm", "loc": start, "scale": 0.02}
    return {"prior": {"min": 0, "max": 2}, "ref": ref, "proposal": 0.05, "latex": latex}


class GRBAmati(CandleLikelihood):
    r"""The Amati relation \cite{Amati:2002ny} of gamma-ray bursts, calibrated on supernovae \cite{Shah:2024slr}."""

    file_base_name = "grb_amati"
    method: str
    fluence_unit: float

    @classmethod
    def _read(cls, options: Options) -> Candles:
        bursts = read_bursts(options["data"], options["fluence_unit"])
        return select_candles(options, bursts.label, bursts.names, bursts.z, observed_plane(bursts))

    @classmethod
    def _parameters(cls, options: Options, content: Candles) -> dict[str, Any]:
        require_choice("method", options["method"], ("dagostini", "reichart"))
        if options["method"] == "dagostini":
            return {"amati_sigma": _scatter(r"\sigma_\mathrm{int}", 0.45)}
        return {
            "amati_sigma_x": _scatter(r"\sigma_x", 0.2),
            "amati_sigma_y": _scatter(r"\sigma_y", 0.35),
            "amati_sigma": {"derived": True, "latex": r"\sigma_\mathrm{int}"},
        }

    def get_can_support_params(self) -> list[str]:
        return [*super().get_can_support_params(), "amati_a_z", "amati_b_z"]

    def logp(self, _derived: dict[str, float] | None = None, **params: Any) -> float:
        Mb = self._absolute_magnitude(params)
        points = amati_plane(self.candles.observed, self._luminosity_distances(params), Mb)
        intercept, slope = (
            params[name] + params[f"{name}_z"] * np.log1p(self.candles.z) if f"{name}_z" in params else params[name]
            for name in ("amati_a", "amati_b")
        )
        derived = {} if _derived is None else _derived
        derived["amati_a_iso"] = isotropic_intercept(params["amati_a"], Mb)
        if self.method == "dagostini":
            return dagostini_loglike(points, intercept, slope, params["amati_sigma"])
        scatter_x, scatter_y = params["amati_sigma_x"], params["amati_sigma_y"]
        derived["amati_sigma"] = math.hypot(scatter_y, params["amati_b"] * scatter_x)
        return reichart_loglike(points, intercept, slope, scatter_x, scatter_y)
