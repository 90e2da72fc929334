"""Published Gaussian summaries of the CMB."""

import tomllib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, checksum
from ladder_likelihoods.datasets.covariance import invert
from ladder_likelihoods.datasets.dataset import Dataset, Footprint, Measurements
from ladder_likelihoods.errors import require_choice
from ladder_likelihoods.files import shipped


@dataclass(frozen=True)
class PlanckSpectra(Footprint):
    """Planck's spectra at high multipoles. Likelihoods of their parts, such as TT and EE, may be used together."""

    summarised: bool
    advice = "Remove one of the two."
    inferred = False

    def overlap(self, other: Footprint) -> str | None:
        return "would count Planck's spectra twice" if self.summarised and isinstance(other, PlanckSpectra) else None


@dataclass(frozen=True)
class CMBSummary(Dataset, Measurements):
    quantities: list[str]
    mean: Array
    covariance: Array
    label: str

    @property
    def checksum(self) -> str:
        return checksum(self.mean, self.covariance)

    @property
    def footprint(self) -> PlanckSpectra:
        return PlanckSpectra(summarised=True)

    def __len__(self) -> int:
        return len(self.mean)

    def columns(self) -> dict[str, Any]:
        return {"name": self.quantities, "value": self.mean, "error": np.sqrt(self.covariance.diagonal())}


def read_cmb(name: Any) -> CMBSummary:
    known = shipped("datasets/tables/cmb", ".toml")
    require_choice("CMB data", name, known)
    content = tomllib.loads(known[name].read_text(encoding="utf-8"))
    covariance = content.get("covariance") or invert(np.array(content["inverse_covariance"]), name)
    return CMBSummary(content["quantities"], np.array(content["mean"]), np.array(covariance), name)
