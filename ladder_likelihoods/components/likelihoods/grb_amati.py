"""The likelihood of the Amati relation."""

from typing import Any

from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.likelihoods.candles import CandleLikelihood, select_candles
from ladder_likelihoods.components.theories.ladder_distances import CURVE
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.data.grb import read_bursts
from ladder_likelihoods.probes.amati import amati_plane, isotropic_intercept, observed_plane
from ladder_likelihoods.probes.relation import Candles


class GRBAmati(CandleLikelihood):
    r"""The Amati relation \cite{Amati:2002ny} of gamma-ray bursts, calibrated on supernovae \cite{Shah:2024slr}."""

    file_base_name = "grb_amati"
    _names = ("amati_a", "amati_b", "amati_sigma")
    _scatter = (0.45, 0.05)
    fluence_unit: float

    @classmethod
    def read(cls, options: Options) -> Candles:
        bursts = read_bursts(options["data"], options["fluence_unit"], options["columns"])
        return select_candles(options, bursts.label, bursts.names, bursts.z, observed_plane(bursts))

    def get_can_support_params(self) -> list[str]:
        return [*super().get_can_support_params(), *([] if self._near.size else ["Mb"])]

    def logp(self, _derived: dict[str, float] | None = None, **params: Any) -> float:
        Mb = self._absolute_magnitude(params)
        if _derived is not None:
            _derived["amati_a_iso"] = isotropic_intercept(params["amati_a"], Mb)
        points = amati_plane(self.candles.observed, self._luminosity_distances(params), Mb)
        return self._relation_loglike(points, params, _derived)

    def _absolute_magnitude(self, params: dict[str, float]) -> float:
        """The M_B that turns distances into supernova magnitudes."""
        if not self._near.size:
            return params.get("Mb", FIDUCIAL_MB)
        theory = self.provider.requirement_providers[CURVE]
        return theory.get_result(CURVE).Mb + (FIDUCIAL_MB if theory.curve.holds_moduli else 0.0)
