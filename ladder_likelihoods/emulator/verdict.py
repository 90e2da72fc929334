"""The test of an emulator: what its errors at fresh samples of a posterior do to that posterior."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.moments import mean_and_sigma, weighted_mean

# Errors in chi-squared of this r.m.s. cannot move any mean by more than half as many sigma (Cauchy and Schwarz).
TOLERANCE = 0.2
LARGEST = 1.2  # in chi-squared
_DERIVED = 0.1  # r.m.s. error of a derived parameter, in its sigma
TEST_SAMPLES = 36
_MISPLACED = 0.05  # the share of the samples at which a derived parameter may be wrongly defined, or undefined
_FULL_TAIL = 0.01  # the share of the posterior from which an error in a tail counts in full
_LEAST_SIGMA = 1e-6  # as a share of the mean, so that rounding in a constant parameter is not taken for an error


class EmulatedPosterior(NamedTuple):
    """Weighted samples of a posterior, with the emulator's ln p and optionally the derived parameters at each."""

    names: Sequence[str]  # of the columns of `points`
    points: Array
    weights: Array
    log_p: Array
    derived: Array | None = None
    derived_names: Sequence[str] = ()


class Verdict(NamedTuple):
    """The outcome of the test. `rms` and `largest` are of the real chi-squared less the emulated one, at `samples`.

    `tails` is the largest such error far out in the posterior, scaled down where it holds under 1% of the samples,
    or at a cliff that the emulator has made.
    `shifts` are those of each mean, in sigma, if the samples were reweighted to the real theory. `derived` is the worst
    r.m.s. error of a derived parameter, in sigma. `log_ratio` is what the real theory would add to ln Z.

    A derived parameter that is NaN in part of the posterior is seldom smooth where it ends, and has no bearing on the
    others. So it cannot fail the test. If it misses the same tolerance it is in `approximate`, with its r.m.s. error
    where it is defined, and the share of the samples at which the emulator was wrong about whether it is.
    """

    samples: int
    rms: float
    largest: float
    tails: float
    shifts: dict[str, float]
    derived: float
    log_ratio: float
    approximate: dict[str, list[float]] | None = None

    def passes(self, margin: float = 1.0) -> bool:
        """Whether every error is within its limit, with that of the r.m.s. multiplied by `margin`."""
        return self.rms < margin * TOLERANCE and self.is_smooth and self.derived < _DERIVED

    @property
    def is_smooth(self) -> bool:
        """Whether no single error is gross, as one would be at a jump in the theory."""
        return max(self.largest, self.tails) < LARGEST

    def __str__(self) -> str:
        name = max(self.shifts, key=lambda name: abs(self.shifts[name]))
        text = (
            f"At {self.samples} fresh samples, its chi2 is off by {self.rms:.2f} r.m.s., and by {self.largest:.2f} "
            f"at most. That moves no mean by more than {abs(self.shifts[name]):.3f} sigma ({name})."
        )
        if self.tails >= LARGEST:
            text += f" In the tails it is off by {self.tails:.1f}."
        if self.derived >= _DERIVED:
            text += f" A derived parameter is off by {self.derived:.2f} sigma, r.m.s."
        return text

    def plain(self) -> dict[str, Any]:
        """The fields by name, to be saved."""
        return {name: value for name, value in self._asdict().items() if value is not None}


def judge_emulator(
    posterior: EmulatedPosterior,
    chosen: Indices,
    real_log_p: Array,
    real_derived: Array | None = None,
    tail_shares: ArrayLike = (),
) -> Verdict | None:
    """Compare the emulated posterior with the real model's ln p and derived parameters at its `chosen` rows.

    Those rows are fair samples, drawn by weight. They may end with some that were picked far out: one for each of
    `tail_shares`, which is the share of the posterior that it stands for. Rows where the real ln p is not finite are
    left out, and the result is None if no fair sample remains.
    """
    errors, tail_shares = -2 * (real_log_p - posterior.log_p[chosen]), np.asarray(tail_shares)
    fair_count = len(chosen) - len(tail_shares)
    used = np.flatnonzero(np.isfinite(errors[:fair_count]))
    if not len(used):
        return None
    fair_errors, rows = errors[used], chosen[used]

    far_errors = errors[fair_count:]
    worked = np.isfinite(far_errors)
    tail_errors = far_errors[worked] * np.sqrt(np.minimum(tail_shares[worked] / _FULL_TAIL, 1))

    ratios = np.exp((fair_errors.min() - fair_errors) / 2)  # of the real density to the emulated one, up to a factor
    pulls = posterior.points[rows] / _sigma(posterior.points, posterior.weights)
    shifts = weighted_mean(pulls, ratios) - pulls.mean(axis=0)

    worst_derived, approximate = 0.0, None
    if real_derived is not None and posterior.derived is not None:
        worst_derived, approximate = _judge_derived(posterior, rows, real_derived[used])

    return Verdict(
        samples=len(used),
        rms=math.sqrt(np.mean(fair_errors**2)),
        largest=float(np.abs(fair_errors).max()),
        tails=float(np.abs(tail_errors).max(initial=0)),
        shifts=dict(zip(posterior.names, shifts.tolist(), strict=True)),
        derived=worst_derived,
        log_ratio=float(np.log(ratios.mean()) - fair_errors.min() / 2),
        approximate=approximate or None,
    )


def _judge_derived(posterior: EmulatedPosterior, rows: Indices, real: Array) -> tuple[float, dict[str, list[float]]]:
    """The `derived` and `approximate` of a Verdict, from the `real` derived parameters at these rows."""
    assert posterior.derived is not None
    worst, approximate = 0.0, {}
    for name, emulated, true in zip(posterior.derived_names, posterior.derived.T, real.T, strict=True):
        is_defined, is_truly_defined = np.isfinite(emulated), np.isfinite(true)
        error, both = 0.0, is_defined[rows] & is_truly_defined
        if both.any():
            sigma = _sigma(emulated[is_defined], posterior.weights[is_defined])
            error = math.sqrt(np.mean(((true[both] - emulated[rows[both]]) / sigma) ** 2))
        misplaced = float(np.mean(is_defined[rows] != is_truly_defined))
        if is_defined.all() and is_truly_defined.all():
            worst = max(worst, error)
        elif error >= _DERIVED or misplaced >= _MISPLACED:
            approximate[name] = [error, misplaced]
    return worst, approximate


def _sigma(values: Array, weights: Array) -> Array:
    """The standard deviation of each column, kept above zero."""
    mean, sigma = mean_and_sigma(values, weights)
    return sigma + _LEAST_SIGMA * np.abs(mean) + 1e-300
