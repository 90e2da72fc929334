"""What becomes of a point at which a theory or a likelihood raises an error, or exits.

A search covers the whole prior, where a chain of mcmc never goes and few codes are ever tried. An error out there only
rejects the point. One at the start, everywhere, or at the posterior itself stops the run, and is raised as it was.

This concerns the errors that Cobaya lets through: all of them with `stop_at_error`, and a few kinds without.
"""

import math
from collections.abc import Callable
from typing import NoReturn

import numpy as np
from scipy.spatial.distance import cdist

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.moments import mean_and_sigma

# These decide what is accepted.
MOST_ERRORS = 200  # with no point that works, after which the error is taken to be everywhere
_OUTSKIRTS = 1e-3  # an error is at the posterior if ln p beside it is above that of this share of the samples
_BESIDE_PEAK = 0.5  # and it is at a best fit if ln p beside it is lower by less than this

# These only tune the cost.
_NEAREST_ERRORS, _BISECTIONS = 6, 16
_MOST_COMPARED = 2000  # samples, and points with errors


def has_raised(rows: Array) -> Mask:
    """Which of the rows from `ModelView.attempted_rows_at` stand for an error."""
    return np.isnan(rows[:, 0])


def errors_rejected(rows: Array) -> Array:
    """The same rows, with that of a rejected point in place of each error."""
    raised = has_raised(rows)
    return np.where(raised[:, None], -np.inf, rows) if raised.any() else rows


def least_log_p(log_p: Array, weights: Array) -> float:
    """The ln p below which a point is outside the posterior that these weighted samples have."""
    order = np.argsort(log_p)
    return float(log_p[order[np.searchsorted(np.cumsum(weights[order]), _OUTSKIRTS * weights.sum())]])


def raise_error_at(model: ModelView, point: Array) -> NoReturn:
    """Evaluate the model again at a point where it raised, and let the user see that error."""
    values = ", ".join(f"{name} = {value:.6g}" for name, value in zip(model.sampled, point, strict=True))
    model.forget()
    try:
        model.row_at(point)
    except SystemExit as stop:
        raise InputError(
            f"A component called sys.exit({stop.code!r}) at {values}, which the run cannot leave out. Mend it, or "
            "exclude that region with a prior."
        ) from stop
    except Exception as error:
        error.add_note(f"This was at {values}, which the run cannot leave out.")
        raise
    raise InputError(f"A component raised an error at {values}, but not when it was tried again. Find why it varies.")


class ErrorWatch:
    """Evaluates a model with its errors rejected, and remembers where they were.

    Args:
        attempt: Gives rows as `ModelView.attempted_rows_at` does.
        start: The point from which the user, or the caller, chose to start.
        is_real: False if `attempt` has an emulator in it, whose errors are never raised here.
    """

    def __init__(
        self, model: ModelView, attempt: Callable[[Array], Array], start: Array | None = None, is_real: bool = True
    ):
        self._model, self._attempt, self._start = model, attempt, start
        self._errors: list[Array] = []
        self._may_be_everywhere = is_real

    def rows_at(self, points: Array) -> Array:
        """A row for each point. It raises the model's error if that is at the start, or seems to be everywhere."""
        rows = self._attempt(points)
        self._errors.extend(points[has_raised(rows)])
        if self._errors and self._start is not None:
            start, self._start = self._start, None
            if has_raised(at_start := self._attempt(start[None]))[0]:
                raise_error_at(self._model, start)
            self._may_be_everywhere &= bool(at_start[0, 0] == -math.inf)
        if self._may_be_everywhere and (rows[:, 0] > -math.inf).any():
            self._may_be_everywhere = False
        if self._may_be_everywhere and len(self._errors) >= MOST_ERRORS:
            raise_error_at(self._model, self._errors[0])
        return errors_rejected(rows)

    def error_among(self, points: Array, weights: Array, rows: Array) -> Array | None:
        """A point with an error that cuts into the posterior of these samples, or None if there is none."""
        if not self._errors:
            return None
        least = least_log_p(rows[:, : self._model.terms].sum(axis=1), weights)
        return self._error_beside(points[:_MOST_COMPARED], mean_and_sigma(points, weights)[1], least)

    def require_none_beside_peak(self, peak: Array, sigma: Array) -> None:
        """Raise any error that may have held a climb back from a higher point. `sigma` gives each parameter's scale."""
        if self._errors:
            least = self._attempt(peak[None])[0, : self._model.terms].sum() - _BESIDE_PEAK
            if (point := self._error_beside(peak[None], sigma, least)) is not None:
                raise_error_at(self._model, point)

    def _error_beside(self, points: Array, sigma: Array, least: float) -> Array | None:
        """Follow the shortest lines from these points to the errors. Returns one that ln p reaches above `least`."""
        errors, scale = np.array(self._errors), np.where(sigma > 0, sigma, 1)
        errors = errors[np.argsort(np.linalg.norm((errors - points.mean(axis=0)) / scale, axis=1))[:_MOST_COMPARED]]
        distances = cdist(errors / scale, points / scale)
        for index in np.argsort(distances.min(axis=1))[:_NEAREST_ERRORS]:
            if self._reaches(points[distances[index].argmin()], errors[index], least):
                return errors[index]
        return None

    def _reaches(self, inside: Array, outside: Array, least: float) -> bool:
        """Whether ln p, on the way out, meets an error before it falls below `least`. That is found by bisection."""
        is_error = True
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            rows = self._attempt(middle[None])
            if rows[0, : self._model.terms].sum() >= least:
                inside = middle
            elif rows[0, 0] > -math.inf:
                return False
            else:
                outside, is_error = middle, bool(has_raised(rows)[0])
        return is_error
