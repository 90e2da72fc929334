"""BAO likelihoods."""

import math
from typing import Any

import numpy as np

from ladder_likelihoods.components.base import Options, as_list
from ladder_likelihoods.components.likelihoods.points import PointLikelihood, kept_rows
from ladder_likelihoods.components.theories.ladder_distances import CURVE
from ladder_likelihoods.data.bao import BAOData, combine, read_bao
from ladder_likelihoods.data.bao_overlap import Footprint, require_independent
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.bao import BAOProbe


class _BAOLikelihood(PointLikelihood):
    """BAO data against the distances whose product names start with `_prefix`."""

    _prefix = ""
    observables: list[str] | str | None
    sound_horizon: str

    @classmethod
    def read(cls, options: Options) -> BAOData:
        parts = [read_bao(source, options["columns"]) for source in as_list(options["data"])]
        if not parts:
            raise InputError("No BAO data were given. Set `data` to a name, such as desi_dr2, or to a file.")
        data = combine(parts, " + ".join(part.label for part in parts))
        wanted = as_list(options["observables"])
        keep = kept_rows(options, data.names, data.z, data.of_kinds(wanted) if wanted not in ([], ["all"]) else True)
        kept = np.split(keep, np.cumsum([len(part.z) for part in parts])[:-1])
        require_independent([Footprint.of(part.take(rows), part.label) for part, rows in zip(parts, kept, strict=True)])
        return data.take(keep)

    def _prepare(self, content: BAOData) -> None:
        self.probe = BAOProbe.of(content)
        self._log_kept(content.label, content.names, content.z)

    def get_requirements(self) -> dict[str, Any]:
        z = {"z": self.probe.data.z}
        return {
            f"{self._prefix}angular_diameter_distance": z,
            f"{self._prefix}Hubble": z,
            self.sound_horizon: None,
        }

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._angular = getattr(provider, f"get_{self._prefix}angular_diameter_distance")
        self._hubble = getattr(provider, f"get_{self._prefix}Hubble")
        if self.sound_horizon in self.input_params:
            for theory in provider.model.theory.values():
                if self.sound_horizon in theory.get_can_provide_params():
                    self.mpi_warning(
                        "The parameter %s replaces the one that %s computes. To use that one, remove it from params.",
                        self.sound_horizon,
                        theory,
                    )

    def logp(self, **params: Any) -> float:
        sound_horizon, z = params[self.sound_horizon], self.probe.data.z
        if not sound_horizon > 0:
            return -math.inf
        return -0.5 * self.probe.chi2(self._angular(z), self._hubble(z), sound_horizon)


class BAO(_BAOLikelihood):
    r"""BAO distances against the cosmology \cite{DESI:2025zgx}."""

    file_base_name = "bao"


class BAOCalibration(_BAOLikelihood):
    r"""BAO distances against the supernova curve, which fixes M_B + 5 log10 r_d \cite{Shah:2024slr}."""

    file_base_name = "bao_calibration"
    _prefix = "ladder_"

    def get_requirements(self) -> dict[str, Any]:
        return {CURVE: None, **super().get_requirements()}

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._theory = provider.requirement_providers[CURVE]
        scales = (self._theory.anchor, self.sound_horizon)
        if _only_flat_priors(provider.model, scales):
            self.mpi_warning(
                "Nothing sets the scale: BAO and supernovae fix only a combination of %s and %s, and both have "
                "flat priors. Mb_rd and hrd_ladder are measured, but to measure one of the two, give the other "
                "a Gaussian prior.",
                *scales,
            )

    def logp(self, _derived: dict[str, float] | None = None, **params: Any) -> float:
        logp = super().logp(**params)
        if _derived is not None:
            draw, sound_horizon = self._theory.get_result(CURVE), params[self.sound_horizon]
            has_Mb = sound_horizon > 0 and not self._theory.curve.holds_moduli
            _derived["hrd_ladder"] = draw.H0 / 100 * sound_horizon
            _derived["Mb_rd"] = draw.Mb + 5 * math.log10(sound_horizon) if has_Mb else math.nan
        return logp


def _only_flat_priors(model: Any, names: tuple[str, str]) -> bool:
    """Whether both parameters are sampled uniformly, with nothing else in the run that could fix either."""
    others = [like for like in model.likelihood.values() if not {"BAO", "GRB", "QSO"} & set(like.type_list)]
    if others or model.prior.external or len(model.theory) > 1:
        return False
    priors = dict(zip(model.parameterization.sampled_params(), model.prior.pdf, strict=True))
    return all(name in priors and priors[name].dist.name == "uniform" for name in names)
