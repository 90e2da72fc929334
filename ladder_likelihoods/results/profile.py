"""Profile likelihoods: the best chi-squared at each value of one parameter."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array, finite_array
from ladder_likelihoods.errors import InputError, Problem
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.moments import weighted_covariance
from ladder_likelihoods.results.posterior import Posterior
from ladder_likelihoods.text_tables import TextTable

_POINTS, _REACH = 15, 3.5  # by default, to this many sigma either side of the best fit
_MOST_POINTS = 1000
_TETHER = 0.05  # sigma, with which a derived parameter is held


@dataclass(frozen=True, repr=False)
class Profile:
    """`delta_chi2` at each of the `values`, above the best fit, with every other parameter at its best.

    It is infinite where no allowed point was found. `problems` are the run's, and any of the profile's own.
    """

    name: str
    values: Array
    delta_chi2: Array
    best: float
    problems: list[Problem]

    def __repr__(self) -> str:
        rows = [[f"{value:.6g}", f"{rise:.3f}"] for value, rise in zip(self.values, self.delta_chi2, strict=True)]
        return TextTable(
            "", [self.name, "delta chi2"], rows, "\n".join(f"PROBLEM: {text}" for text in self.problems)
        ).text()

    def interval(self, sigmas: float = 1.0) -> tuple[float, float]:
        """The first values on either side of the best fit at which chi-squared has risen by sigmas^2.

        An end that the values do not reach is infinite.
        """
        known = np.isfinite(self.delta_chi2) & (self.values != self.best)
        values, roots = np.append(self.values[known], self.best), np.append(self.delta_chi2[known].clip(0) ** 0.5, 0)
        order = np.argsort(values)
        # The signed root of chi-squared is nearly a straight line.
        line = PchipInterpolator(values[order], np.copysign(roots, values - self.best)[order], extrapolate=False)
        return float(max(line.solve(-sigmas), default=-math.inf)), float(min(line.solve(sigmas), default=math.inf))


def profile_of(
    posterior: Posterior,
    name: str,
    column: str,
    best: dict[str, float],
    values: ArrayLike | None,
    problems: list[Problem],
) -> Profile:
    """The profile of the parameter `name`, whose samples are in `column`, above the `best` fit.

    Each search starts from the end of the last, working outwards from the best fit.
    """
    record, model = posterior.record, posterior.record.model()
    if not math.isfinite(best[column]):
        raise InputError(f"{name} is undefined at the best fit, so it has no profile.")
    sigma = posterior.moments(column)[1]
    if values is None:
        low, high = model.bounds()[record.sampled.index(column)] if column in record.sampled else (-np.inf, np.inf)
        values = np.linspace(max(low, best[column] - _REACH * sigma), min(high, best[column] + _REACH * sigma), _POINTS)
    wanted = np.unique(finite_array(values, "values"))
    if not 0 < len(wanted) <= _MOST_POINTS:
        raise InputError(f"A profile takes from 1 to {_MOST_POINTS} values, not {len(wanted)}.")
    peak, rises, unverified = np.array([best[each] for each in record.sampled]), np.full(len(wanted), np.inf), []
    with silence():
        search = _ConstrainedSearch(posterior, model, column, sigma)
        for side in (np.flatnonzero(wanted >= best[column]), np.flatnonzero(wanted < best[column])[::-1]):
            point, at = peak, best[column]
            for index in side:
                if (found := search.at(wanted[index], point, at)) is not None:
                    (point, verified), at = found, wanted[index]
                    rises[index] = 2 * (model.log_posterior(peak) - model.log_posterior(point))
                    unverified += [] if verified else [f"{at:.6g}"]
    problems = list(problems)
    if unverified:
        sentence = f"The profile may be too high at {', '.join(unverified)}, where no minimum was verified."
        problems.append(Problem("profile_not_verified", sentence))
    if rises.min() < -0.1:
        sentence = f"The profile is {-rises.min():.1f} below the best fit, which is only a local one."
        problems.append(Problem("best_fit_not_verified", sentence))
    return Profile(name, wanted, rises, best[column], problems)


class _ConstrainedSearch:
    """For the peak of the posterior with one parameter, whose error is `sigma`, held at a value."""

    def __init__(self, posterior: Posterior, model: ModelView, column: str, sigma: float):
        self._model, self._column, self._sigma = model, column, sigma
        self._sampled, self._covariance = posterior.record.sampled, posterior.covariance
        values = posterior.table[[*self._sampled, column]].to_numpy()
        is_defined = np.isfinite(values[:, -1])
        joint = weighted_covariance(values[is_defined], posterior.weights[is_defined])
        self._trend = joint[-1, :-1] / joint[-1, -1]  # of each sampled parameter with this one

    def at(self, value: float, point: Array, before: float) -> tuple[Array, bool] | None:
        """The best point at this value, and whether that is verified. `point` was the best at the value `before`."""
        model, column = self._model, self._column
        held = np.array(self._sampled) == column
        guesses = (np.clip(point + (value - before) * self._trend, *model.bounds().T), point)
        starts = (model.wrapped(np.where(held, value, guess)) for guess in guesses)
        allowed = (start for start in starts if model.attempted_rows_at(start[None])[0, 0] > -np.inf)
        if (start := next(allowed, None)) is None:
            return None
        if held.any():
            peak = best_fit(
                model, start, self._covariance, measured=True, free=[name for name in self._sampled if name != column]
            )
            return peak.point, peak.verified
        return self._tethered(value, start)

    def _tethered(self, value: float, start: Array) -> tuple[Array, bool] | None:
        """A stiff spring holds a derived parameter, and its far end is moved until the parameter has the value."""
        model, anchor, width = self._model, value, _TETHER * self._sigma
        index = model.terms + model.derived.index(self._column)
        covariance = self._covariance - np.outer(self._trend, self._trend) * (self._sigma**2 - width**2)

        def evaluate(points: Array) -> Array:
            rows = model.attempted_rows_at(points)
            rows[:, 0] -= 0.5 * ((np.where(np.isnan(rows[:, index]), np.inf, rows[:, index]) - anchor) / width) ** 2
            return rows

        for _ in range(5):
            peak = best_fit(model, start, covariance, evaluate=evaluate)
            start, short = peak.point, value - model.row_at(peak.point)[index]
            if abs(short) < 2e-3 * self._sigma:
                return peak.point, peak.verified
            anchor += short
        return None
