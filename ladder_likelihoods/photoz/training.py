"""From a table of galaxies to a model that has been tested on some of them."""

import numpy as np

from ladder_likelihoods import __version__
from ladder_likelihoods.arrays import Array, checksum
from ladder_likelihoods.datasets.io.table import columns_option
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.photoz.estimator import fit
from ladder_likelihoods.photoz.galaxies import Galaxies
from ladder_likelihoods.photoz.inputs import band_order
from ladder_likelihoods.photoz.model import Model, predict_in_blocks
from ladder_likelihoods.photoz.scores import Report

LEAST_GALAXIES = 200
_LEAST_DETECTIONS = 20
_HELD_OUT, _MOST_HELD_OUT = 0.2, 10_000


def train_model(galaxies: Galaxies, z: Array, seed: int) -> Model:
    """Fit to most of the galaxies, and score the rest. Those then join the model, as further neighbours."""
    names, label = sorted(galaxies.bands), galaxies.label
    columns = np.array([list(galaxies.bands).index(name) for name in names])
    # A galaxy that is listed twice would predict itself, and the errors would be too small. The sorting also keeps
    # the order of the rows from changing the result.
    keys = np.column_stack([np.nan_to_num(galaxies.magnitudes[:, columns]), z])
    rows = np.unique(keys, axis=0, return_index=True)[1]
    rows = np.random.default_rng(seed).permutation(rows[keys[rows, :-1].any(axis=1)])
    magnitudes, errors, z = galaxies.magnitudes[np.ix_(rows, columns)], galaxies.errors[np.ix_(rows, columns)], z[rows]
    _require_enough(galaxies, names, magnitudes, z)
    order = band_order(magnitudes, errors)
    magnitudes, errors = magnitudes[:, order], errors[:, order]
    bands = {names[band]: bool(galaxies.bands[names[band]].error) for band in order}

    count = min(round(_HELD_OUT * len(z)), _MOST_HELD_OUT)
    held, fitted = slice(count), slice(count, None)
    estimator = fit(magnitudes[fitted], errors[fitted], z[fitted], np.random.default_rng(seed))
    redshifts, reference = predict_in_blocks(estimator, magnitudes[held], errors[held]), estimator.inputs.reference
    title = f"{count} galaxies of {label}, held out from a fit to the other {len(z) - count}"
    if left_out := len(galaxies) - len(z):
        title += f" ({left_out} more repeat a row or have no detection, and are left out)"
    brightness = estimator.inputs.softened(magnitudes[held])[:, reference]
    provenance = {
        "table": label,
        "checksum": checksum(magnitudes, errors, z),
        "seed": seed,
        "package_version": __version__,
    }
    report = Report(title, redshifts, z[held], brightness, list(bands)[reference])
    return Model(bands, estimator.joined_by(magnitudes[held], errors[held], z[held]), report, provenance)


def _require_enough(galaxies: Galaxies, names: list[str], magnitudes: Array, z: Array) -> None:
    source = galaxies.table.source
    if len(z) < LEAST_GALAXIES:
        raise InputError(
            f"{source} has {len(z)} distinct galaxies with a detection, and training needs {LEAST_GALAXIES}. Add more."
        )
    values, counts = np.unique(z, return_counts=True)
    if counts.max() > 0.3 * len(z) or (values == 0) @ counts > 0.05 * len(z):
        value = values[counts.argmax()] if counts.max() > 0.3 * len(z) else 0
        raise InputError(
            f"{source} has the redshift {value:g} in {(z == value).sum()} of {len(z)} rows, so it seems to mark a "
            "missing value. Remove those rows, or choose another column for the redshift."
        )
    for name, detections in zip(names, np.isfinite(magnitudes).sum(axis=0), strict=True):
        if detections < _LEAST_DETECTIONS:
            others = {other: band.magnitude for other, band in galaxies.bands.items() if other != name}
            raise InputError(
                f"{source} has {detections} detections in the band {name}, and training needs {_LEAST_DETECTIONS}. "
                f"Leave it out with {columns_option(others)}."
            )
