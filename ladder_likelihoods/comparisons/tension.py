"""How far apart two runs put a parameter, in sigma, with the data that they share counted once.

A run's mean of a parameter moves with each datum, by its posterior covariance with the prediction of that datum. With
the data whitened, these responses g make a vector for each piece, and the variance of the difference of two means is

    sum over shared pieces of |g_1 - g_2|^2  +  sum over the other pieces of |g|^2.

That is exact for a linear model with Gaussian errors. With nothing shared it is the usual sum of two variances.
"""

import math
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.comparisons.sharing import Piece, may_overlap, pieces_of
from ladder_likelihoods.polynomials import monomials, quadratic_form
from ladder_likelihoods.results.posterior import Posterior

_POINTS = 8  # for each sampled parameter, through which the predictions are fitted
_ROWS = 1500  # of each run, through which a chi-squared is fitted
_MOST_MISFIT = 1.0  # r.m.s. of a chi-squared about its quadratic


class Tension(NamedTuple):
    """`sigma` is the least that it can be if the runs share only part of some data, which `overlapping` then names."""

    parameter: str
    sigma: float
    overlapping: tuple[str, ...] = ()

    @property
    def p(self) -> float:
        """The chance that consistent data differ by as much, in either direction."""
        return math.erfc(self.sigma / math.sqrt(2))


def tension_between(first: Posterior, second: Posterior, parameter: str) -> Tension:
    """Both runs must vary the parameter."""
    one, other = runs = _Responses(first, parameter), _Responses(second, parameter)
    variance, inexact = 0.0, set()
    for key in one.pieces.keys() & other.pieces.keys():
        if not (key in one.known and key in other.known) and not _by_curvature(runs, key):
            inexact.add(key)
            continue
        responses = [run.known[key] for run in runs]
        size = max(map(len, responses))  # one run may leave out the curve's last modes
        variance += float(np.sum(np.subtract(*(np.pad(each, (0, size - len(each))) for each in responses)) ** 2))
    shared = (one.pieces.keys() & other.pieces.keys()) - inexact
    own = [[piece for key, piece in run.pieces.items() if key not in shared] for run in runs]
    variance += sum(run.variance_from(pieces) for run, pieces in zip(runs, own, strict=True))
    # However such pieces are correlated, they can add no more than this (Cauchy and Schwarz).
    partly = [
        [piece for piece in mine if any(may_overlap(piece, each) or piece.key == each.key for each in theirs)]
        for mine, theirs in (own, own[::-1])
    ]
    variance += 2 * math.sqrt(one.variance_from(partly[0]) * other.variance_from(partly[1]))
    variance += sum(run.variance / run.posterior.effective_samples for run in runs)
    names = tuple(dict.fromkeys(piece.name for pieces in partly for piece in pieces))
    return Tension(parameter, abs(one.mean - other.mean) / math.sqrt(variance), names)


class _Responses:
    """Of one run's mean of a parameter. `known` has them for each piece that they could be found for."""

    def __init__(self, posterior: Posterior, parameter: str):
        self.posterior, self.pieces = posterior, {piece.key: piece for piece in pieces_of(posterior)}
        column = posterior.column(parameter)
        assert column
        self.mean, sigma = posterior.moments(column)
        deviations = np.nan_to_num(posterior.table[column].to_numpy() - self.mean, posinf=0, neginf=0)
        self.variance = sigma**2
        self._deviations = posterior.weights * deviations / (1 - posterior.undefined_share(column))
        model = posterior.record.model()
        self.known = {
            key: self.covariance(piece.parameters) / [model.priors[name].std() for name in piece.parameters]
            for key, piece in self.pieces.items()
            if piece.parameters
        }
        if not model.is_slow:
            self.known |= self._to_likelihoods()

    def covariance(self, names: tuple[str, ...] | list[str]) -> Array:
        """Of the parameter with each of these."""
        return self._deviations @ self.posterior.table[list(names)].to_numpy()

    def variance_from(self, pieces: list[Piece]) -> float:
        """Whatever the known responses leave unexplained may all come from any piece whose own is not known."""
        variance = sum(float(np.sum(self.known[piece.key] ** 2)) for piece in pieces if piece.key in self.known)
        if all(piece.key in self.known for piece in pieces):
            return variance
        return variance + max(self.variance - sum(float(each @ each) for each in self.known.values()), 0)

    def _to_likelihoods(self) -> dict[object, Array]:
        """A linear fit of the predictions at a few samples serves for all of them."""
        record, names = self.posterior.record, self.posterior.record.sampled
        likes = {key: like for key, piece in self.pieces.items() if (like := piece.gaussian_likelihood)}
        if not likes:
            return {}
        points = self.posterior.points[self.posterior.draw_rows(_POINTS * (len(names) + 3))]
        predictions = []
        with silence():
            for point in points:
                record.model().row_at(point)
                predictions.append([like.whitened_prediction() for like in likes.values()])
        scale = points.std(axis=0)
        weights = self.covariance(names) / scale @ np.linalg.pinv((points - points.mean(axis=0)) / scale)
        return {key: weights @ np.array(rows) for key, *rows in zip(likes, *predictions, strict=True)}


def _by_curvature(runs: tuple[_Responses, _Responses], key: object) -> bool:
    """Find the responses to a piece from its chi-squared in the chains, if that is one quadratic in both of them."""
    first, second = (run.posterior for run in runs)
    names = [name for name in first.record.sampled if name in second.record.sampled]
    points, chi2 = [], []
    for run in runs:
        if (column := run.pieces[key].column) not in run.posterior.table:
            return False
        table = run.posterior.table.iloc[np.unique(run.posterior.draw_rows(_ROWS))]
        points.append(table[names].to_numpy())
        chi2.append(table[column].to_numpy() * (1 if column.startswith("chi2") else 2))
    pooled, values = np.vstack(points), np.concatenate(chi2)
    if not names or len(values) < 3 * math.comb(len(names) + 2, 2):
        return False
    # In whitened coordinates, the noise of the fit is the same along every direction of the posterior.
    whitening = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(pooled.T))))
    design = monomials((pooled - pooled.mean(axis=0)) @ whitening.T, 2)
    coefficients = np.linalg.lstsq(design, values, rcond=None)[0]
    if np.std(values - design @ coefficients) > _MOST_MISFIT:
        return False
    information, axes = np.linalg.eigh(quadratic_form(coefficients, len(names))[2] / 2)
    for run in runs:
        run.known[key] = np.sqrt(information.clip(0)) * (axes.T @ whitening @ run.covariance(names))
    return True
