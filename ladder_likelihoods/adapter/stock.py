"""What we know of Cobaya's own likelihoods: the footprint of their data, and how many there are."""

import math
import re
from typing import Any

import numpy as np

from ladder_likelihoods.adapter.internals import (
    StockBAO,
    StockHubble,
    StockMagnitude,
    StockPlikLite,
    StockSupernovae,
)
from ladder_likelihoods.curve.overlap import Listed
from ladder_likelihoods.datasets.bao import BAOBins, surveys_of
from ladder_likelihoods.datasets.cmb import PlanckSpectra
from ladder_likelihoods.datasets.footprint import Footprint
from ladder_likelihoods.datasets.galaxies import AnchorGalaxies
from ladder_likelihoods.datasets.hosts import read_cepheids, read_hosts
from ladder_likelihoods.probes.gaussian import Misfit


def stock_footprints(like: Any) -> list[Footprint | None]:
    name = str(type(like).get_qualified_class_name())
    return [_data(like, name), _hosts(name)]


def _hosts(name: str) -> AnchorGalaxies | None:
    """The galaxies behind a local measurement of H0, by those of the same team's later work."""
    if name == "sn.pantheonplusshoes" or name.startswith("H0.riess"):
        return read_cepheids().footprint
    return read_hosts(["cchp_trgb"], anchor_error=0).footprint if name.startswith("H0.freedman") else None


def _data(like: Any, name: str) -> Footprint | None:
    if isinstance(like, StockSupernovae):
        # Whether it reads the data that it was written for.
        public = name.startswith("sn.") and like.dataset_file == type(like).get_defaults().get("dataset_file")
        return Listed(np.array(getattr(like, "names", None) or [""] * len(like.zcmb)), like.zcmb, like.mag, public)
    if isinstance(like, StockBAO):
        return _bins(like, name)
    return PlanckSpectra(summarised=False) if re.match(r"(?i)planck.*(highl|hillipop)", name) else None


def stock_misfit(like: Any, chi2: float) -> Misfit | None:
    """From -2 ln L, for the likelihoods that are Gaussian in their data."""
    if isinstance(like, StockHubble | StockMagnitude):
        return Misfit(chi2, 1)
    if isinstance(like, StockPlikLite):
        return Misfit(chi2, len(like.X_data))
    if isinstance(like, StockBAO) and not (like.use_grid_1d or like.use_grid_2d or like.use_grid_3d):
        return Misfit(chi2, len(like.data))
    if isinstance(like, StockSupernovae):
        # Some add the logarithm of the weight of the offset that they marginalise.
        adds = type(like).alpha_beta_logp is StockSupernovae.alpha_beta_logp and hasattr(like, "invcov")
        return Misfit(chi2 - (math.log(like.invcov.sum() / (2 * math.pi)) if adds else 0), len(like.mag))
    return None


def _bins(like: Any, name: str) -> BAOBins:
    survey = next((survey for survey in ("DESI", "SDSS", "SixdF") if survey.lower() in name), "")
    table = like.data if "z" in getattr(like, "data", ()) else {"z": [like.redshift], "value": [np.nan]}
    z = np.array(table["z"], dtype=float)
    values = np.array(table["value"], dtype=float) if "value" in table else np.full(len(z), np.nan)
    surveys = np.full(len(z), survey)
    if not survey and np.shape(getattr(like, "cov", ())) == (len(z), len(z)):
        surveys = surveys_of(z, values, np.sqrt(np.diag(like.cov)))
    # eBOSS publishes its two Lyman-alpha correlations to be used together.
    family = "eBOSS Lyman-alpha" if "baoplus_ly" in name else ""
    return BAOBins(np.array([f"z = {value:g}" for value in z]), z, values, surveys, family)
