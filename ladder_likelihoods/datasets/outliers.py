"""Rows that disagree with a fit to all the others. Every kind of data is screened by this one rule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Labels
from ladder_likelihoods.datasets.covariance import Covariance, Whitening
from ladder_likelihoods.datasets.dataset import Origin
from ladder_likelihoods.errors import InputError

FALSE_ALARM = 0.002  # the share of clean Gaussian tables that have a row beyond the limit
_MOST_NAMED = 10


class Outliers(NamedTuple):
    """The worst comes first. A pull is the row's distance from the prediction of the others, in sigma."""

    rows: Indices
    pulls: Array

    def listed(self, origin: Origin, names: Labels, z: Array, most: int | None = _MOST_NAMED) -> str:
        lines = [
            f"  {origin.place(row)}: {f'{names[row]}, ' if names[row] else ''}z = {z[row]:g}, {pull:+.1f} sigma"
            for row, pull in zip(self.rows[:most], self.pulls, strict=False)
        ]
        return "\n".join(lines + [f"  and {len(self.rows) - len(lines)} more"] * (len(lines) < len(self.rows)))


def deleted_pulls(whitening: Whitening, columns: Array) -> Array:
    """Each row's pull from the fit without it. The `columns` are the residuals of the fit with every row, and then E.

    E @ E.T is the covariance of that fit. With P = C^-1 - C^-1 E E.T C^-1, the pull is (C^-1 residuals)_i / sqrt(P_ii),
    so nothing is refitted (Rasmussen & Williams 2006, eq. 5.12).
    """
    weighted, precision = whitening.weigh(columns)
    left = precision - np.einsum("ij,ij->i", weighted[:, 1:], weighted[:, 1:])
    return weighted[:, 0] / np.sqrt(np.maximum(left, 1e-9 * precision))


def linear_pulls(values: Array, design: Array, covariance: Covariance) -> Array:
    """The same for values = design @ coefficients, where each coefficient has a unit normal prior."""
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

    An outlier drags the fit away from its neighbours, so the first ones go singly. With `deepen`, the limit falls
    towards 3 sigma as more are found, since a population of impostors also has members that look almost right.
    """
    found = Outliers(rows[:0], np.zeros(0))
    while len(rows) > fewest:
        pulls, count = pulls_of(rows), len(found.rows)
        # Errors that are all too small are another fault, with its own test.
        sizes = np.abs(pulls) / (max(1.0, robust_spread(pulls)) if len(rows) >= 20 else 1.0)
        far = np.flatnonzero(sizes > 3)
        far = far[np.argsort(-sizes[far])]
        by_chance = 2 * special.ndtr(-sizes[far]) * len(rows)  # how many clean rows would be as far off
        allowed = np.maximum(
            FALSE_ALARM * (count + 1 + np.arange(len(far))), deepen * min(count / 2, (count / 10) ** 2)
        )
        worst = far[: np.flatnonzero(by_chance < allowed).max(initial=-1) + 1][: max(1, count)]
        if not worst.size:
            break
        found = Outliers(np.append(found.rows, rows[worst]), np.append(found.pulls, pulls[worst]))
        rows = np.delete(rows, worst)
    return found


def refuse_outliers(found: Outliers, origin: Origin, names: Labels, z: Array, fit: str) -> None:
    """For the data of a likelihood, whose option `exclude` leaves rows out."""
    if found.rows.size:
        raise InputError(
            f"{origin.source} has rows that are far from {fit} through the others:\n{found.listed(origin, names, z)}\n"
            f"Correct or remove them. In a likelihood, exclude: {sorted(set(names[found.rows[:100]].tolist()))} "
            "leaves them out."
        )
