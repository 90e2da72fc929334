"""A model's supernovae with cuts in redshift and with offsets, solved again without the network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.curve.compression import Statistics, compress
from ladder_likelihoods.curve.modes import rank_modes
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.datasets.offsets import Offset, surveys_of
from ladder_likelihoods.datasets.supernovae import Catalogue, from_arrays
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.learn.prior import Prior
from ladder_likelihoods.learn.settings import SplineSettings

FEWEST_REDSHIFTS = 4
_DIGITS = 10  # of a redshift. Two readers of one file may differ in the last of 16.
_SAME_RESIDUAL = 0.06  # mag. A model file rounds them to 0.05.


@dataclass(frozen=True)
class Subsample:
    """The supernovae that a run takes from a `model`, and the `curve` that they give.

    `statistics` have a column for each offset after those of the knots. The curve's first modes are one for each
    offset, so that the offsets are `offset_means + offset_modes @ amplitudes`, and the rest hold them fixed.
    """

    model: Reconstruction
    curve: Reconstruction
    statistics: Statistics
    offsets: tuple[Offset, ...]
    offset_means: Array
    offset_modes: Array
    catalogue: Catalogue | None = None  # the rows in use, unless they are the model's own with no offsets

    @classmethod
    def whole(cls, model: Reconstruction) -> "Subsample":
        return cls(model, model, model.statistics, (), np.zeros(0), np.zeros((0, model.basis.size)))

    @classmethod
    def of(cls, model: Reconstruction, catalogue: Catalogue, keep: Mask, offsets: Sequence[Offset]) -> "Subsample":
        """From the model's `catalogue`, where `keep` marks the rows of the model in the range that is to stay."""
        catalogue = own_rows(model, catalogue)
        kept = catalogue.take(np.flatnonzero(within_cuts(catalogue.z, model.trained_z[keep])))
        basis = basis_after_cuts(model, keep)
        statistics = compress(kept, basis.refined, offsets=_checked_design(kept, offsets))
        roughness = model.provenance["settings"].get("roughness", SplineSettings.roughness)
        values, factor = _solve(statistics.on(basis), roughness)
        size = basis.size
        modes = np.column_stack([factor[:size, size:], rank_modes(basis, factor[:size, :size])])
        curve = replace(
            model,
            basis=basis,
            values=values[:size],
            modes=modes,
            statistics=statistics.without_offsets(),
            weights={},
            provenance=model.provenance | {"method": "spline"},
            **{name: getattr(model, name)[keep] for name in ("trained_names", "trained_z", "trained_residuals")},
        )
        offset_modes = np.column_stack([factor[size:, size:], np.zeros((len(offsets), size))])
        return cls(model, curve, statistics, tuple(offsets), values[size:], offset_modes, kept)

    def with_columns(self, rows: Catalogue, columns: Array) -> Statistics:
        """The statistics of its own `rows`, with these `columns` of magnitudes after those of the offsets."""
        offsets = offset_design(rows.z, surveys_of(rows, self.offsets), self.offsets)
        return compress(rows, self.statistics.basis, offsets=np.hstack([offsets, columns]))

    @property
    def reference(self) -> Array:
        """The flow (the remainder at the knots of `statistics`, and then the offsets) of the model itself."""
        remainder = self.model.basis.spline(self.model.values)(self.statistics.basis.knots)
        return np.append(remainder, np.zeros(len(self.offsets)))


def basis_after_cuts(model: Reconstruction, keep: Mask) -> Basis:
    """It ends where the rows do, but starts at z = 0 if the model does, so that the curve keeps its H0."""
    z = model.trained_z[keep]
    if len(np.unique(z)) < FEWEST_REDSHIFTS:
        raise InputError(
            f"The cuts leave {len(np.unique(z))} redshifts of {model.label}, and {FEWEST_REDSHIFTS} are the fewest. "
            "Widen the range."
        )
    return Basis.covering(z, model.basis.size, from_zero=model.z_min == 0)


def offset_design(z: Array, surveys: Labels, offsets: Sequence[Offset]) -> Array:
    """A column for each offset, with 1 in its rows."""
    return np.reshape([offset.covers(z, surveys) for offset in offsets], (len(offsets), len(z))).T.astype(float)


def trained_rows(curve: Reconstruction, catalogue: Catalogue) -> Mask:
    """The rows of the catalogue that the curve was trained on, by their redshifts, and if need be their residuals."""
    z, known_z = catalogue.z.round(_DIGITS), curve.trained_z.round(_DIGITS)
    inside = np.isin(z, known_z)
    if inside.sum() <= len(known_z):
        return inside
    residuals = catalogue.m[inside] - curve.magnitude(z[inside])
    rows = pd.DataFrame({"row": np.flatnonzero(inside), "z": z[inside], "residual": residuals - np.median(residuals)})
    known = pd.DataFrame({"z": known_z, "residual": curve.trained_residuals, "known": True})
    sides = (side.sort_values("residual") for side in (rows, known))
    pairs = pd.merge_asof(*sides, on="residual", by="z", direction="nearest", tolerance=_SAME_RESIDUAL)
    return np.isin(np.arange(len(catalogue)), pairs["row"][pairs["known"].notna()])


def within_cuts(z: Array, kept: Array) -> Mask:
    """The redshifts that lie in the range of the `kept` ones."""
    return (z.round(_DIGITS) >= kept.min().round(_DIGITS)) & (z.round(_DIGITS) <= kept.max().round(_DIGITS))


def rows_from_statistics(model: Reconstruction) -> Catalogue | None:
    """A catalogue of a few bins, such as Union3, can be recovered whole from its statistics. None for any other."""
    z, statistics = model.trained_z, model.statistics
    if len(z) > statistics.basis.size or np.linalg.cond(design := statistics.basis.design(z)) > 1e4:
        return None
    whitening = statistics.root @ np.linalg.pinv(design)
    covariance = np.linalg.inv(whitening.T @ whitening)
    m = leading_term(z) + covariance @ whitening.T @ statistics.target
    return replace(from_arrays(z, m, (covariance + covariance.T) / 2, model.trained_names), label=model.label)


def same_statistics(first: Statistics, second: Statistics, curve: Reconstruction) -> bool:
    """Whether the two come from the same rows and errors, judged by chi-squared about the curve."""
    if (first.basis, first.count) != (second.basis, second.count):
        return False
    trials = curve.basis.spline(curve.values[:, None] + 3 * curve.modes[:, :4])(first.basis.knots).T
    return bool(np.allclose(first.chi2(trials), second.chi2(trials), rtol=1e-6, atol=1e-3))


def own_rows(model: Reconstruction, catalogue: Catalogue) -> Catalogue:
    """Without any rows that training cut or clipped."""
    rows = catalogue.take(np.flatnonzero(trained_rows(model, catalogue)))
    if not (len(rows) and same_statistics(compress(rows, model.statistics.basis), model.statistics, model)):
        raise InputError(
            f"{catalogue.label} does not have the rows and errors that the {model.label} model was trained on. Give "
            "`catalogue` the table and the options that `ladder train` had, as in catalogue: {source: mine.csv, "
            "covariance: mine.cov}; or train the model again."
        )
    return rows


def _checked_design(catalogue: Catalogue, offsets: Sequence[Offset]) -> Array:
    design = offset_design(catalogue.z, surveys_of(catalogue, offsets), offsets)
    for count, offset in enumerate(offsets, 1):
        if not design[:, count - 1].any():
            raise InputError(
                f"{offset.name} covers none of the rows of {catalogue.label}, which run from z = {catalogue.z.min():g} "
                f"to {catalogue.z.max():g}. Widen it, or remove it."
            )
        if np.linalg.matrix_rank(np.column_stack([np.ones(len(catalogue)), design[:, :count]])) <= count:
            raise InputError(
                f"{offset.name} cannot be told from the absolute magnitude and the offsets before it. Leave some rows "
                "with no offset, to measure the others against."
            )
    return design


def _solve(statistics: Statistics, roughness: float) -> tuple[Array, Array]:
    """The minimum of LADDER's loss, with flat priors on the offsets, and an upper triangular factor of its error."""
    prior = Prior.on(statistics.basis, roughness)
    penalty = np.vstack([prior.rough, prior.curvature])
    penalty = np.pad(penalty, ((0, 0), (0, len(statistics.target) - statistics.basis.size)))
    rotation, root = linalg.qr(np.vstack([statistics.root, penalty]), mode="economic")
    factor = linalg.inv(root * np.sign(root.diagonal())[:, None])
    return linalg.solve_triangular(root, statistics.target @ rotation[: len(root)]), factor
