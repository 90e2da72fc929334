"""The likelihood of the quasars' relation between X-ray and ultraviolet luminosity."""

from typing import Any

from ladder_likelihoods.arrays import Array, finite_number
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.components.checks.priors import uniform
from ladder_likelihoods.components.likelihoods.base import Params
from ladder_likelihoods.components.likelihoods.candles import CandleLikelihood, select_candles
from ladder_likelihoods.datasets.quasars import read_quasars
from ladder_likelihoods.probes.quasars import centre, flux_plane, luminosity_plane
from ladder_likelihoods.probes.relation import Candles, Points


class Quasars(CandleLikelihood):
    r"""The L_X - L_UV relation of quasars \cite{Lusso:2020pdb}, calibrated on supernovae \cite{Shah:2024slr}."""

    file_base_name = "quasars"
    _names = ("qso_beta", "qso_gamma", "qso_sigma")
    _scatter = (0.23, 0.005)
    authors_cut: bool
    pivot: float | str

    @classmethod
    def read(cls, options: Options) -> Candles:
        quasars = read_quasars(options["data"], options["columns"], packages_of(options))
        eligible = quasars.recommended if options["authors_cut"] else None
        return select_candles(options, quasars, flux_plane, eligible)

    @classmethod
    def _parameters(cls, options: Options, content: Candles) -> dict[str, Any]:
        ultraviolet, x_ray = centre(content)
        start = round(x_ray + 0.6 * (_pivot(options["pivot"], content) - ultraviolet), 2)
        return {"qso_beta": uniform(round(start) - 5, round(start) + 5, start, 0.01, r"\beta")} | super()._parameters(
            options, content
        )

    def _prepare(self, content: Candles) -> None:
        super()._prepare(content)
        self._pivot = _pivot(self.pivot, content)
        self.mpi_info("qso_beta is log10 L_X at log10 L_UV = %g.", self._pivot)

    @property
    def _own_cuts(self) -> dict[str, Any]:
        return super()._own_cuts | {"authors_cut": self.authors_cut}

    def _plane(self, luminosity_distance: Array, params: Params, derived: Params) -> Points:
        derived["qso_beta_0"] = params["qso_beta"] - params["qso_gamma"] * self._pivot
        return luminosity_plane(self.content.observed, luminosity_distance, self._pivot)


def _pivot(option: float | str, quasars: Candles) -> float:
    return centre(quasars)[0] if option == "auto" else finite_number(option, "pivot, unless it is auto,")
