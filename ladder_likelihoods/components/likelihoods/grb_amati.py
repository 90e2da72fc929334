"""The likelihood of the Amati relation."""

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.components.likelihoods.base import Params
from ladder_likelihoods.components.likelihoods.candles import CandleLikelihood, select_candles
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.datasets.grb import read_bursts
from ladder_likelihoods.probes.amati import amati_plane, isotropic_intercept, observed_plane
from ladder_likelihoods.probes.relation import Candles, Points


class GRBAmati(CandleLikelihood):
    r"""The Amati relation \cite{Amati:2002ny} of gamma-ray bursts, calibrated on supernovae \cite{Shah:2024slr}."""

    file_base_name = "grb_amati"
    _names = ("amati_a", "amati_b", "amati_sigma")
    _scatter = (0.45, 0.05)
    fluence_unit: float

    @classmethod
    def read(cls, options: Options) -> Candles:
        bursts = read_bursts(
            options["data"], options["fluence_unit"], options["columns"], options.get("eiso"), packages_of(options)
        )
        return select_candles(options, bursts, observed_plane)

    def get_can_support_params(self) -> list[str]:
        return [*super().get_can_support_params(), *([] if self.content.calibrators else ["Mb"])]

    def _plane(self, luminosity_distance: Array, params: Params, derived: Params) -> Points:
        Mb = self._absolute_magnitude(params)
        derived["amati_a_iso"] = isotropic_intercept(params["amati_a"], Mb)
        return amati_plane(self.content.observed, luminosity_distance, Mb)

    def _absolute_magnitude(self, params: Params) -> float:
        """The M_B that turns distances into supernova magnitudes."""
        if not self.content.calibrators:
            return params.get("Mb", FIDUCIAL_MB)
        theory = self.sources[0].theory
        return theory.draw.Mb + (FIDUCIAL_MB if theory.curve.holds_moduli else 0.0)
