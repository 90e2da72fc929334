"""Published Gaussian summaries of the CMB."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.datasets.covariance import invert
from ladder_likelihoods.datasets.dataset import DataKind, Dataset
from ladder_likelihoods.datasets.footprint import Footprint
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
class CMBSummary(Dataset):
    """The means and covariance of a few quantities that the CMB fixes. Each row is named for its quantity."""

    names: Labels
    mean: Array
    covariance: Array

    has_redshifts = False

    @property
    def footprint(self) -> PlanckSpectra:
        return PlanckSpectra(summarised=True)

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, "value": self.mean, "error": np.sqrt(self.covariance.diagonal())}


def shipped_summaries() -> dict[str, Path]:
    """The file of each summary that has a name."""
    return shipped("datasets/tables/cmb", ".toml")


def read_cmb(name: Any) -> CMBSummary:
    """Read a shipped summary."""
    known = shipped_summaries()
    require_choice("CMB data", name, known)
    content = tomllib.loads(known[name].read_text(encoding="utf-8"))
    covariance = content.get("covariance") or invert(np.array(content["inverse_covariance"]), name)
    return CMBSummary(content["quantities"], np.array(content["mean"]), np.array(covariance), label=name)


KIND = DataKind("cmb", lambda name, packages_path: read_cmb(name), shipped=shipped_summaries)
