"""What an emulator's errors at fresh samples of a posterior do to that posterior."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array

# Errors in chi-squared of this r.m.s. cannot move any mean by more than half as many sigma (Cauchy and Schwarz).
TOLERANCE = 0.2
_LARGEST = 1.2  # in chi-squared
_DERIVED = 0.1  # r.m.s. error of a derived parameter, in its sigma
TEST_SAMPLES = 36


class Verdict(NamedTuple):
    """`rms` and `largest` are of the real chi-squared less the emulated one.

    `tails` is the largest such error far out in the posterior, scaled down where it holds under 1% of the samples.
    `shifts` are those of each mean, in sigma, if the samples were reweighted to the real theory. `derived` is the worst
    r.m.s. error of a derived parameter, in sigma. `log_ratio` is what the real theory would add to ln Z.
    """

    samples: int
    rms: float
    largest: float
    tails: float
    shifts: dict[str, float]
    derived: float
    log_ratio: float

    @classmethod
    def of(
        cls, errors: Array, points: Array, names: Sequence[str], derived: ArrayLike = ((0,),), far: ArrayLike = ()
    ) -> "Verdict":
        """From the errors at fair samples, whose `points` are in units of each sigma; and any at samples `far` out."""
        weights = np.exp((errors.min() - errors) / 2)
        shifts = weights @ points / weights.sum() - points.mean(axis=0)
        return cls(
            len(errors),
            math.sqrt(np.mean(errors**2)),
            float(np.abs(errors).max()),
            float(np.abs(far).max(initial=0)),
            dict(zip(names, shifts.tolist(), strict=True)),
            float(np.sqrt(np.mean(np.square(derived), axis=0)).max(initial=0)),
            float(np.log(weights.mean()) - errors.min() / 2),
        )

    def passes(self, margin: float = 1.0) -> bool:
        return self.rms < margin * TOLERANCE and self.is_smooth and self.derived < _DERIVED

    @property
    def is_smooth(self) -> bool:
        return max(self.largest, self.tails) < _LARGEST

    def __str__(self) -> str:
        name = max(self.shifts, key=lambda name: abs(self.shifts[name]))
        derived = f" A derived parameter is off by {self.derived:.2f} sigma, r.m.s." * (self.derived >= _DERIVED)
        tails = f" In the tails it is off by {self.tails:.1f}." * (self.tails >= _LARGEST)
        return (
            f"At {self.samples} fresh samples, its chi2 is off by {self.rms:.2f} r.m.s., and by {self.largest:.2f} "
            f"at most. That moves no mean by more than {abs(self.shifts[name]):.3f} sigma ({name}).{tails}{derived}"
        )

    def plain(self) -> dict[str, Any]:
        return dict(self._asdict())
