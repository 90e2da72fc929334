"""The options that LadderDistances and Supernovae share: cuts in redshift, and offsets."""

import operator
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Mask, finite_number
from ladder_likelihoods.components.base import Options, packages_of
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.datasets.catalogues import RELEASES, read_catalogue
from ladder_likelihoods.datasets.offsets import read_offsets
from ladder_likelihoods.datasets.rows import in_redshift_range
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.probes.subsample import Subsample, own_rows, rows_from_statistics

OPTIONS = ("z_min", "z_max", "offsets", "catalogue")
_READING = ("source", "covariance", "add_errors", "systematics", "columns")


def rows_kept(options: Options, model: Reconstruction) -> Mask:
    """The model's rows that `z_min` and `z_max` leave."""
    keep = in_redshift_range(model.trained_z, options.get("z_min"), options.get("z_max"))
    for name, widens in (("z_min", operator.lt), ("z_max", operator.gt)):
        given, trained = options.get(name), model.provenance.get("cuts", {}).get(name)
        if given is not None and trained is not None and widens(finite_number(given, name), trained):
            raise InputError(
                f"The {model.label} model was trained with {name} = {trained:g}, so {name}: {given:g} cannot bring "
                f"back the rows beyond that. Use {name}: {trained:g}, or train a model with "
                f"--{name.replace('_', '-')} {given:g}."
            )
    return keep


def subsample_of(options: Options, model: Reconstruction) -> Subsample:
    """The model with the options' cuts and offsets. Its catalogue is read only if there are any."""
    keep, offsets = rows_kept(options, model), read_offsets(options.get("offsets"))
    if np.all(keep) and not offsets:
        return Subsample.whole(model)
    return Subsample.of(model, _catalogue(options, model, "Cuts and offsets need"), keep, offsets)


def rows_in_use(options: Options, subsample: Subsample, need: str) -> Catalogue:
    """The subsample's own rows. `need` begins the message if their catalogue is not there, as in 'Cuts need'."""
    if subsample.catalogue is not None:
        return subsample.catalogue
    return own_rows(subsample.model, _catalogue(options, subsample.model, need))


def offset_latex(name: str) -> str:
    """The label of the parameter offset_NAME."""
    label = name.removeprefix("offset_").replace("_", r"\,")
    return rf"\Delta m_\mathrm{{{label}}}"


def _catalogue(options: Options, model: Reconstruction, need: str) -> Catalogue:
    """The rows that the model was trained on: from the option `catalogue`, the model itself, or a public release."""
    given: Any = options.get("catalogue")
    if given is None and (bins := rows_from_statistics(model)):
        return bins
    if given is None and model.label not in RELEASES:
        raise InputError(
            f"{need} the catalogue that the model was trained on, {model.label}. Give its path as the "
            "option `catalogue`, with any covariance as in catalogue: {source: mine.csv, covariance: mine.cov}."
        )
    reading: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"source": given or model.label}
    for name in reading:
        require_choice("option of `catalogue`", name, _READING)
    if not isinstance(source := reading.pop("source", None), str | os.PathLike):
        raise InputError(
            f"catalogue must be the path of a table, or a block with that path as `source`, not {given!r}."
        )
    try:
        return read_catalogue(source, z_min=0, packages_path=packages_of(options), **reading)
    except InputError as error:
        raise InputError(f"{need} the catalogue of {model.label}. {error}") from None
