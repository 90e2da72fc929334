"""Rows that disagree with a fit to all the others. Every kind of data is screened by this one rule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Labels
from ladder_likelihoods.datasets.covariance import Covariance, Whitening
from ladder_likelihoods.datasets.rows import Origin

FALSE_ALARM = 0.002  # the share of clean Gaussian tables that have a row beyond the limit
_MOST_NAMED = 10
_LEAST_PULL = 3  # sigma. A nearer row is never an outlier
_ROWS_FOR_SPREAD = 20  # fewer cannot measure their own scatter


class Outliers(NamedTuple):
    """The worst comes first. A pull is the row's distance from the prediction of the others, in sigma."""

    rows: Indices
    pulls: Array

    def listed(self, origin: Origin, names: Labels, z: Array | None, most: int | None = _MOST_NAMED) -> str:
        """A line for each of the `most` worst, with its place in the file, its name, redshift and pull."""
        lines = []
        for row, pull in zip(self.rows[:most], self.pulls, strict=False):
            facts = [names[row], "" if z is None else f"z = {z[row]:g}", f"{pull:+.1f} sigma"]
            lines.append(f"  {origin.place(row)}: {', '.join(filter(None, facts))}")
        if len(lines) < len(self.rows):
            lines.append(f"  and {len(self.rows) - len(lines)} more")
        return "\n".join(lines)


NO_OUTLIERS = Outliers(np.zeros(0, dtype=np.intp), np.zeros(0))


class Trend(NamedTuple):
    """A loose linear model of the rows: residuals = design @ coefficients + noise of this covariance.

    The residuals are from a central guess. Each column of the design is what one coefficient adds at 1 sigma of its
    prior, which should be wide enough for any model that a user may fit.
    """

    residuals: Array
    design: Array
    covariance: Covariance
    fewest: int = 0  # the search for outliers stops with this many rows left

    def pulls(self, rows: Indices) -> Array:
        """The distance of each of the `rows` from the fit to the rest of them, in sigma."""
        return linear_pulls(self.residuals[rows], self.design[rows], self.covariance.take(rows))

    def outliers(self) -> Outliers:
        """The rows whose pulls are beyond the limit."""
        return find_outliers(self.pulls, np.arange(len(self.residuals)), self.fewest)


def deleted_pulls(whitening: Whitening, columns: Array) -> Array:
    """Each row's pull from the fit without it. The `columns` are the residuals of the fit with every row, and then E.

    E @ E.T is the covariance of that fit. With P = C^-1 - C^-1 E E.T C^-1, the pull is (C^-1 residuals)_i / sqrt(P_ii),
    so nothing is refitted (Rasmussen & Williams 2006, eq. 5.12).
    """
    weighted, precision = whitening.weigh(columns)
    left = precision - np.einsum("ij,ij->i", weighted[:, 1:], weighted[:, 1:])
    return weighted[:, 0] / np.sqrt(np.maximum(left, 1e-9 * precision))


def linear_pulls(values: Array, design: Array, covariance: Covariance) -> Array:
    """Each row's pull from the fit of values = design @ coefficients to the others, with unit normal priors."""
    whitening = Whitening(covariance)
    whitened = whitening.whiten(np.column_stack([values, design]))
    rotation, root = np.linalg.qr(np.vstack([whitened[:, 1:], np.eye(design.shape[1])]))
    effects = design @ np.linalg.inv(root)
    residuals = values - effects @ (whitened[:, 0] @ rotation[: len(values)])
    return deleted_pulls(whitening, np.column_stack([residuals, effects]))


def robust_spread(pulls: Array) -> float:
    """The standard deviation, from the median size, so that outliers do not hide behind their own scatter."""
    return float(np.median(np.abs(pulls)) / special.ndtri(0.75))


def find_outliers(pulls_of: Callable[[Indices], Array], rows: Indices, fewest: int, deepen: bool = False) -> Outliers:
    """Take out the worst of the `rows` and refit, until none is beyond the limit or only the `fewest` are left.

    `pulls_of` fits the rows that it is given, and returns the pull of each. An outlier drags the fit away from its
    neighbours, so the first ones go singly. With `deepen`, the limit falls towards 3 sigma as more are found, since a
    population of impostors also has members that look almost right.
    """
    found = NO_OUTLIERS
    while len(rows) > fewest:
        pulls, count = pulls_of(rows), len(found.rows)
        worst = _beyond_limit(pulls, count, deepen)[: max(1, count)]
        if not worst.size:
            break
        found = Outliers(np.append(found.rows, rows[worst]), np.append(found.pulls, pulls[worst]))
        rows = np.delete(rows, worst)
    return found


def _beyond_limit(pulls: Array, already_found: int, deepen: bool) -> Indices:
    """The pulls that chance does not explain, largest first, by a step-up test as in Benjamini & Hochberg 1995."""
    sizes = np.abs(pulls)
    if len(pulls) >= _ROWS_FOR_SPREAD:  # errors that are all too small are another fault, with its own test
        sizes = sizes / max(1.0, robust_spread(pulls))
    far = np.flatnonzero(sizes > _LEAST_PULL)
    far = far[np.argsort(-sizes[far])]
    by_chance = 2 * special.ndtr(-sizes[far]) * len(pulls)  # how many clean rows would be as far off
    allowed = FALSE_ALARM * (already_found + 1 + np.arange(len(far)))
    if deepen:
        allowed = np.maximum(allowed, min(already_found / 2, (already_found / 10) ** 2))
    last = np.flatnonzero(by_chance < allowed).max(initial=-1)
    return far[: last + 1]
