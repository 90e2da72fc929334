"""Finding every peak that matters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.sampling.climb import Position, quasi_newton_climb
from ladder_likelihoods.sampling.faint import LEAST_ADDED, FaintPeaks, added_variances
from ladder_likelihoods.sampling.laplace import approach, log_mass, mapped, mapped_density, summit, unmapped, unwarping
from ladder_likelihoods.sampling.starts import starts_about
from ladder_likelihoods.sampling.target import Target, log_prior

# These decide what is accepted.
MOST_MODES = 32
_NEGLIGIBLE = 8.0  # in ln(mass), below the greatest
_NEAR = 3.0  # sigma, within which a peak's own draws will find whatever else is there
_VALLEY = 0.5  # in ln p. With no deeper one between them, two points are on one peak
_BARRIER = 3.0  # in ln p. Markov moves cross a shallower one, so its two sides are one mode
_BENDS = 3  # times that a path along a ridge may be halved and bent

# These only tune the cost.
_FEWEST_CLIMBS = 6  # in a sweep, after its last new mode
_PATIENCE, _PATIENCE_PER_DIMENSION = 200, 40  # evaluations, likewise
_GREATER = 1.0  # in ln(mass), by which a peak on a known ridge must top the others for a sweep of its own
_AT_A_MAXIMUM = 0.1  # in ln p, left to gain
_LONG_CLIMBS = 2  # times that, at which even fewer climbs will do
_RUGGED = 4  # times as many of both, once it has seen a rival maximum
_RIVAL = 100.0  # in ln p, by which such a one may be lower than the best
_TRIES = (100, 1000, 18_900)  # points of the prior, in search of one where the posterior is not zero


@dataclass
class PeakSearch:
    """The peaks of a target, as they are found.

    Attributes:
        peaks: All whose mass is not negligible. A ridge may have several.
        modes: One of the peaks for each part of the posterior that a barrier cuts off from the others.
    """

    target: Target
    peaks: list[Position] = field(default_factory=list)
    modes: list[Position] = field(default_factory=list)
    _slight: list[Position] = field(default_factory=list)  # the peaks whose mass is negligible
    _is_rugged: bool = False  # once a climb has ended at a rival maximum, even if that is negligible

    @property
    def faint_peaks(self) -> FaintPeaks:
        """Those of negligible mass that are far enough out to matter."""
        return FaintPeaks.among(self._slight, self.target, self.peaks)

    def climb_from(self, starts: Array, rng: np.random.Generator) -> None:
        """Add the peak above each start. If that leaves none, climb from the best of some points of the prior."""
        for start in starts:
            self._climb(start)
        if not self.peaks:
            self._climb(_allowed_point(self.target, rng))

    def revisit(self, peaks: Sequence[Position]) -> None:
        """Add the peaks that lie near those of a similar posterior."""
        for peak in peaks:
            self._climb(peak.point, peak.axes)

    def look_for_modes(self, streams: Sequence[np.random.Generator]) -> None:
        """Sweep with each stream of random numbers in turn, until all have found nothing and each mode was a base."""
        bases: list[Position] = []
        fruitless = 0
        for rng in cycle(streams):
            unswept = [mode for mode in self.modes if not any(mode is base for base in bases)]
            # The first peak that was found of a mode may be a faint one, far along a ridge.
            greatest = max(self.peaks, key=log_mass)
            if all(log_mass(greatest) > log_mass(base) + _GREATER for base in bases):
                unswept.append(greatest)
            if len(self.modes) >= MOST_MODES or (fruitless >= len(streams) and not unswept):
                return
            bases.append(max(unswept, key=log_mass, default=greatest))
            fruitless = 0 if self._sweep(bases[-1], rng) else fruitless + 1

    def _sweep(self, base: Position, rng: np.random.Generator) -> bool:
        """Climb from starts about one peak, until patience runs out. Returns whether that found a new mode."""
        target, found, climbs, since = self.target, False, 0, math.inf
        for start in starts_about(target, base, self.peaks, rng):
            since, climbs = min(since, target.evaluations), climbs + 1
            if (near := self._new_slope(start, base)) and self._add(summit(target, near)):
                found, climbs, since = True, 0, target.evaluations
            if len(self.modes) >= MOST_MODES or self._is_weary(climbs, target.evaluations - since):
                break
        return found

    def _is_weary(self, climbs: int, evaluations: float) -> bool:
        """Whether so much in vain ends a sweep."""
        factor = _RUGGED if self._is_rugged else 1
        patience = factor * (_PATIENCE + _PATIENCE_PER_DIMENSION * self.target.dimensions)
        return evaluations > (patience if climbs >= factor * _FEWEST_CLIMBS else _LONG_CLIMBS * patience)

    def _climb(self, start: Array, axes: Array | None = None) -> None:
        value = self.target.log_density(start[None]).item()
        if value > -math.inf and not _is_near(start, self.peaks):
            near = approach(self.target, Position(start, value, 0.1 * np.eye(len(start)) if axes is None else axes))
            if self._is_apart(near):
                self._add(summit(self.target, near))

    def _new_slope(self, start: Array, base: Position) -> Position | None:
        """Where a quick climb from the start ends, if that is near a peak which may be new and may matter."""
        target, transport = self.target, unwarping(self.target, [base])
        log_density, position = mapped_density(target, transport), transport.forward(start[None])[0]
        # Peaks of one posterior tend to have one shape, so the known axes take a climb most of the way at once.
        end = quasi_newton_climb(
            log_density,
            Position(position[0], log_density(position).item(), mapped(transport, base).axes),
            spacing=0.1,
            tolerance=0.05,
            most_steps=20,
            central=False,
            arrived=partial(_is_near, peaks=[mapped(transport, peak) for peak in self.peaks]),
        )
        if math.isinf(end.value):
            return None
        end = unmapped(transport, end)
        # A peak holds at most its likelihood times the whole prior.
        most_log_mass = end.value + end.gain - float(log_prior(end.point))
        is_too_low = math.isfinite(end.gain) and not self._matters(end, most_log_mass)
        if not self._is_apart(end):
            return None
        near = end if is_too_low else approach(target, end, partial(_is_near, peaks=self.peaks))
        if not (is_too_low or self._is_apart(near)):
            return None
        self._is_rugged = self._is_rugged or self._is_rival(near)
        return near if self._matters(near, log_mass(near)) and not is_too_low else None

    def _matters(self, at: Position, log_mass_there: float) -> bool:
        """Whether such a mass is not negligible there, or else may be a faint peak that is not yet known."""
        if log_mass_there > max(map(log_mass, self.peaks)) - _NEGLIGIBLE:
            return True
        added = added_variances(self.target, self.peaks, at.point, log_mass_there)
        return bool(added.max() > LEAST_ADDED) and not _is_near(at.point, self._slight)

    def _add(self, peak: Position) -> bool:
        """Keep the peak if it is new, and set aside those that are now negligible. Returns whether it is a mode."""
        if not self._is_apart(peak):
            return False
        least = max(map(log_mass, [peak, *self.peaks])) - _NEGLIGIBLE
        self._slight += [each for each in [peak, *self.peaks] if log_mass(each) <= least]
        self.peaks[:] = [each for each in self.peaks if log_mass(each) > least]
        self.modes[:] = [each for each in self.modes if log_mass(each) > least]
        if log_mass(peak) <= least:
            return False
        is_mode = not (self.modes and self._is_on_known_ridge(peak))
        if is_mode or len(self.peaks) < MOST_MODES:
            self.peaks.append(peak)
        if is_mode:
            self.modes.append(peak)
        return is_mode

    def _is_rival(self, end: Position) -> bool:
        """Whether a climb has ended at a separate maximum, which fits the data about as the known peaks do.

        Climbs also stall on the ridge of a known peak, and in far corners of the prior. Neither hints at more modes.
        """
        is_high = end.value > max(peak.value for peak in self.peaks) - _RIVAL
        return end.gain < _AT_A_MAXIMUM and is_high and not self._is_on_known_ridge(end)

    def _is_on_known_ridge(self, at: Position) -> bool:
        """Whether a path with no barrier leads to the nearest peak."""
        return _are_joined(self.target, min(self.peaks, key=partial(_distance, at.point)), at)

    def _is_apart(self, at: Position) -> bool:
        """Whether a valley lies on the straight line to each known peak."""
        nearest_first = sorted(self.peaks, key=partial(_distance, at.point))
        return not _is_near(at.point, self.peaks) and all(
            _valley_depth(self.target, at, peak) > _VALLEY for peak in nearest_first[:3]
        )


def _distance(point: Array, peak: Position) -> float:
    """In the peak's sigma."""
    return float(np.linalg.norm(np.linalg.solve(peak.axes, point - peak.point)))


def _is_near(point: Array, peaks: list[Position]) -> bool:
    return any(_distance(point, peak) < _NEAR for peak in peaks)


def _valley_depth(target: Target, one: Position, other: Position) -> float:
    """The most by which ln p, on the straight line between two sets of parameters, lies below both its sides."""
    straight, shares = unwarping(target, []), np.linspace(0, 1, 9)[1:-1, None]
    start, end = mapped(straight, one), mapped(straight, other)
    between = mapped_density(target, straight)(start.point + shares * (end.point - start.point))
    line = np.hstack([start.value, between, end.value])
    banks = np.minimum(np.maximum.accumulate(line), np.maximum.accumulate(line[::-1])[::-1])
    return float((banks - line).max())


def _are_joined(target: Target, one: Position, other: Position, bends: int = _BENDS) -> bool:
    """Whether a path with no barrier leads from one to the other. Its middle climbs sideways, to follow a ridge."""
    if _valley_depth(target, one, other) < _BARRIER:
        return True
    middle, across = (one.point + other.point) / 2, linalg.null_space((other.point - one.point)[None])
    if not (bends and across.size) or (value := target.log_density(middle[None]).item()) == -math.inf:
        return False
    # The axes of the first peak's Gaussian, within the plane that lies across the path.
    axes = np.linalg.inv(np.linalg.qr(np.linalg.solve(one.axes, across)).R)
    top = quasi_newton_climb(
        lambda offsets: target.log_density(middle + offsets @ across.T),
        Position(np.zeros(len(axes)), value, axes),
        spacing=0.1,
        tolerance=0.1,
        most_steps=8,
        central=False,
    )
    bend = Position(middle + across @ top.point, top.value, one.axes)
    if bend.value < min(one.value, other.value) - _BARRIER:
        return False
    return _are_joined(target, one, bend, bends - 1) and _are_joined(target, bend, other, bends - 1)


def _allowed_point(target: Target, rng: np.random.Generator) -> Array:
    """The highest of some points of the prior."""
    for count in _TRIES:
        points = rng.standard_normal((count, target.dimensions))
        if (heights := target.log_density(points)).max() > -math.inf:
            return points[heights.argmax()]
    raise InputError(
        f"The posterior is zero at all of {sum(_TRIES)} points of the prior. Give each parameter a `ref` where the "
        "theory works, or narrow the priors."
    )
