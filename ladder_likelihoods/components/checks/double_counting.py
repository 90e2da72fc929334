"""The refusal of a run that would count the same data twice, through our components or Cobaya's own."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood
from cobaya.likelihoods.base_classes import BAO, SN

from ladder_likelihoods.curve.overlap import Sightings, is_public, ranges_overlap, shared_rows
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.data.bao import BAOData
from ladder_likelihoods.data.bao_overlap import Footprint, require_independent
from ladder_likelihoods.data.chronometers import HubbleData
from ladder_likelihoods.data.cmb import CMBSummary
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.relation import Candles

Contents = Mapping[Any, Any]


def require_independent_data(model: Any, contents: Contents) -> None:
    """`contents` holds the model or data of each of our components in the run."""
    likelihoods = list(model.likelihood.values())
    _check_supernovae(_holding(contents, Reconstruction), [like for like in likelihoods if isinstance(like, SN)])
    footprints = [Footprint.of(data, str(like)) for like, data in _holding(contents, BAOData).items()]
    require_independent(footprints + [_stock_footprint(like) for like in likelihoods if isinstance(like, BAO)])
    for kind, values in ((Candles, lambda data: data.observed.x), (HubbleData, lambda data: data.hubble)):
        for (first, one), (second, other) in combinations(_holding(contents, kind).items(), 2):
            same = np.isin(one.z, other.z) & np.isin(values(one), values(other))
            if same.any():
                raise InputError(
                    f"{first} and {second} would count {same.sum()} rows twice, such as {one.names[same][0]}. "
                    "Remove one of the two, or part them with z_min, z_max or exclude."
                )
    summaries = list(_holding(contents, CMBSummary))
    spectra = [like for like in likelihoods if re.match(r"(?i)planck.*(highl|hillipop)", _stock_name(like))]
    if summaries and len(both := summaries + spectra) > 1:
        raise InputError(f"{both[0]} and {both[1]} would count Planck's spectra twice. Remove one of the two.")


def _holding(contents: Contents, kind: type) -> dict[Any, Any]:
    return {component: content for component, content in contents.items() if isinstance(content, kind)}


def _stock_name(like: Any) -> str:
    return str(type(like).get_qualified_class_name())


def _check_supernovae(curves: Contents, stock: list[Any]) -> None:
    for index, (holder, curve) in enumerate(curves.items()):
        others = {other: (Sightings.trained(second), second) for other, second in list(curves.items())[index + 1 :]}
        for like in stock:
            names = np.array(getattr(like, "names", None) or [""] * len(like.zcmb))
            others[like] = Sightings.about(curve, names, like.zcmb, like.mag), None
        for other, (sightings, second) in others.items():
            # Every public compilation shares supernovae with every other, though some do not name them.
            public = is_public(second) if second else _holds_public_data(other)
            if shared_rows(Sightings.trained(curve), sightings).any() or (
                public and ranges_overlap(curve.trained_z, sightings.z) and is_public(curve)
            ):
                raise InputError(_supernova_message(holder, other, curve, second))


def _supernova_message(holder: Any, other: Any, curve: Reconstruction, second: Reconstruction | None) -> str:
    start = f"{holder} ({curve.label}) and {other}{f' ({second.label})' if second else ''} share supernovae"
    likelihoods = [component for component in (holder, other) if isinstance(component, Likelihood)]
    if len(likelihoods) == 2:
        return f"{start}, which would count twice. Remove one of the two."
    return (
        f"{start}, which would count twice: the curve already holds its own. "
        f"Remove {holder if holder in likelihoods else other}. Or remove "
        "LadderDistances, and compare the other data with the cosmology: BAO in place of BAOCalibration, and "
        "`source: cosmology` in the rest."
    )


def _holds_public_data(like: Any) -> bool:
    """Whether a stock likelihood reads the data that it was written for."""
    defaults = type(like).get_defaults()
    return _stock_name(like).startswith("sn.") and like.dataset_file == defaults.get("dataset_file")


def _stock_footprint(like: Any) -> Footprint:
    name = _stock_name(like)
    survey = next((survey for survey in ("DESI", "SDSS") if survey.lower() in name), "")
    table = like.data if "z" in getattr(like, "data", ()) else {"z": [like.redshift], "value": [np.nan]}
    z = np.array(table["z"], dtype=float)
    values = np.array(table["value"], dtype=float) if "value" in table else np.full(len(z), np.nan)
    # eBOSS publishes its two Lyman-alpha correlations to be used together.
    family = "eBOSS Lyman-alpha" if re.search("baoplus_ly", name) else ""
    return Footprint(str(like), np.array([f"z = {value:g}" for value in z]), z, values, np.full(len(z), survey), family)
