"""Where to call a slow theory, given samples of its emulated posterior, and what those calls show."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.emulator.boundary import Boundary
from ladder_likelihoods.emulator.local import Call, LocalEmulator, Patchwork, Region, nearest_region
from ladder_likelihoods.emulator.verdict import LARGEST, EmulatedPosterior, Verdict, judge_emulator
from ladder_likelihoods.moments import wrapped_difference

# These decide what is accepted.
_NEGLIGIBLE_MODE = 1e-4  # the share of the posterior under which a mode gets no calls
_STEPS, _STEP = 200, 0.25  # in search of cliffs, and their length as a share of the difference of two samples
_STEEP, _CLIFF_CALLS = 5, 6  # the fall at a cliff, over the median change; and the most at which the theory is called

# These only tune the cost.
_EDGE_ROUNDS, _EDGE_CALLS = 40, 4  # in search of an edge: the most rounds, and the calls in each
_CANDIDATES, _STRETCH = 4000, 2.0  # for calls about some samples; and the most times as far out as those


class OutOfCalls(Exception):
    """The run has made all the calls of the theory that the user allowed."""


class Samples(Protocol):
    """Weighted `points` of an emulated posterior, the model's `rows` there, and any reason not to trust them.

    They are worth so many `effective` independent samples.
    """

    @property
    def weights(self) -> Array: ...
    @property
    def points(self) -> Array: ...
    @property
    def rows(self) -> Array: ...
    @property
    def failure(self) -> str: ...
    @property
    def effective(self) -> float: ...


class SlowModel(Protocol):
    """A posterior with a slow theory. A row holds its log-priors and log-likelihoods, and then derived parameters."""

    calls: list[Call]
    slow: Mask
    nuisances: int  # how many other parameters there are, not counting the modes of a curve
    periods: Array  # of the slow parameters
    quantities: Indices
    names: list[str]  # of the sampled parameters
    terms: int  # of a row, that add up to ln p
    derived: dict[str, int]  # the place of each derived parameter in a row

    def call(self, points: Array) -> list[Call]:
        """Call the real theory at each row of `points`. New calls are also added to `calls`. May raise OutOfCalls."""

    def wrapped(self, points: Array) -> Array:
        """The same points, with each periodic parameter inside the range of its prior."""

    def allows(self, point: Array) -> bool:
        """Whether the priors are above zero at this point."""

    def rows_with(self, emulator: Patchwork, points: Array) -> Array:
        """The rows at these points, with the emulator in place of the theory."""

    def sample(self, emulator: Patchwork, starts: Array, reach: float, final: bool, earlier: Samples | None) -> Samples:
        """The emulated posterior, times a Gaussian of `reach` sigma about the emulator's regions if that is finite.

        `starts` has a row near the peak of each mode, and `earlier` are samples of a similar posterior to learn from.
        Unless it is `final`, it may be rough, and it takes in every point at which the theory might work.
        """

    def far_peaks(self, emulator: Patchwork, start: Array) -> list[Array]:
        """The peaks that the emulated posterior has anywhere in the slow parameters' priors, the highest first."""

    def is_clear_of_errors(self, emulator: Patchwork, samples: Samples) -> bool:
        """Of the last samples: False if a likelihood raised among them through the emulator's fault.

        If it is the real model that raises there, so does this.
        """


class Mode(NamedTuple):
    """The samples that one `patch` of an emulator serves, and their `share` of the posterior."""

    patch: LocalEmulator
    share: float
    weights: Array
    points: Array
    rows: Array


class Examination(NamedTuple):
    """Real `calls` at samples of an emulated posterior, and their `verdict`, which is None if every fair one failed.

    It `is_unforeseen` that the real model rejects more of the fair samples than an edge that is known would explain.
    """

    calls: list[Call]
    verdict: Verdict | None
    is_unforeseen: bool


def log_p(model: SlowModel, rows: Array) -> Array:
    """Of one row, or of each of many."""
    return rows[..., : model.terms].sum(axis=-1)


def modes_of(emulator: Patchwork, samples: Samples) -> list[Mode]:
    """The samples split by the emulator's patches, without those that have next to none."""
    nearest, modes = nearest_region(emulator.regions, samples.points), []
    for place, patch in enumerate(emulator.patches):
        own = nearest == place
        if (share := float(samples.weights[own].sum() / samples.weights.sum())) > _NEGLIGIBLE_MODE:
            modes.append(Mode(patch, share, samples.weights[own], samples.points[own], samples.rows[own]))
    return modes


def examine(
    model: SlowModel, emulator: Patchwork, samples: Samples, fair: int, far: int, rng: np.random.Generator
) -> Examination:
    """Call the theory at `fair` samples of each mode, and at `far` more in its tails, and compare the emulator.

    The samples may be those of an earlier emulator. Each mode is examined alone, since a small error in the height of
    a faint one can move the mean of them all. The verdict is that of the worst.
    """
    modes = modes_of(emulator, samples)
    found = [_examine_mode(model, emulator, mode, fair, far, rng) for mode in modes]
    calls, is_unforeseen = [call for each in found for call in each.calls], any(each.is_unforeseen for each in found)
    verdicts = [each.verdict for each in found if each.verdict]
    if len(verdicts) < len(modes):
        return Examination(calls, None, is_unforeseen)
    worst = max(verdicts, key=lambda verdict: (not verdict.is_smooth, not verdict.passes(), verdict.rms))
    log_ratio = np.logaddexp.reduce([math.log(m.share) + v.log_ratio for m, v in zip(modes, verdicts, strict=True)])
    approximate = {name: errors for verdict in verdicts for name, errors in (verdict.approximate or {}).items()}
    verdict = worst._replace(log_ratio=float(log_ratio), approximate=approximate or None)
    return Examination(calls, verdict, is_unforeseen)


def surround(model: SlowModel, emulator: Patchwork, samples: Samples, count: int, rng: np.random.Generator) -> None:
    """Call the theory at `count` points about each mode, spread out beyond its samples as far as the priors allow."""
    for mode in modes_of(emulator, samples):
        region, points = mode.patch.region, rng.choice(mode.points, _CANDIDATES)
        offsets = wrapped_difference(points[:, region.slow] - region.centre, region.periods)
        points[:, region.slow] += offsets * rng.uniform(0, _STRETCH - 1, (len(points), 1))
        points = np.array(list(filter(model.allows, model.wrapped(points))))
        positions = mode.patch.in_lengths(points)
        gaps = _nearest_calls(model.calls, mode.patch.in_lengths).query(positions)[0]
        model.call(points[_farthest(positions, gaps, count)])


def error_at_cliffs(model: SlowModel, emulator: Patchwork, samples: Samples, rng: np.random.Generator) -> float:
    """The largest error in chi-squared at a cliff of the emulated posterior that the real one lacks; or else 0.

    An emulator that smooths over a jump is far too low just before it, and so has no samples there to be examined.
    A cliff is where a short step from a sample makes ln p fall by far more than most such steps change it.
    """
    errors = [0.0]
    for mode in modes_of(emulator, samples):
        starts, *others = rng.choice(len(mode.points), (3, _STEPS), p=mode.weights / mode.weights.sum())
        ends = model.wrapped(mode.points[starts] + _STEP * (mode.points[others[0]] - mode.points[others[1]]))
        emulated = log_p(model, model.rows_with(emulator, ends))
        falls = log_p(model, mode.rows[starts]) - emulated
        cliffs = np.flatnonzero(np.isfinite(falls) & (falls > LARGEST + _STEEP * np.median(np.abs(falls))))
        cliffs = cliffs[:_CLIFF_CALLS]
        for cliff, call in zip(cliffs, model.call(ends[cliffs]), strict=True):
            if (rise := float(log_p(model, call.row) - emulated[cliff])) > falls[cliff] / 2:
                errors.append(2 * rise)
    return max(errors)


def find_edge(
    model: SlowModel,
    mode: Mode,
    region: Region,
    edge_of: Callable[[list[Call], Region, np.random.Generator], Boundary | None],
    most_doubt: float,
    most_calls: int,
    rng: np.random.Generator,
) -> bool:
    """Call the theory where an edge is most in doubt, until the model has `most_calls`. Returns whether it is known.

    It is known once the share of the samples that may be on its wrong side is under `most_doubt` of those inside.
    """
    points, weights = region.coordinates(mode.points), mode.weights
    for attempt in range(_EDGE_ROUNDS):
        boundary = edge_of(model.calls, region, rng)
        if boundary is None:
            return True
        votes = boundary.votes(points)
        dissent = np.minimum(votes, 1 - votes)
        doubts, mass_inside = weights * dissent, weights @ votes
        if doubts.sum() <= most_doubt * mass_inside:
            # If new calls have cut off most of the samples, the edge must be found again on those of the next round.
            return bool(mass_inside > (0 if attempt == 0 else weights.sum() / 2))
        if len(model.calls) > most_calls:
            return False
        chances = doubts * dissent**3
        count = min(_EDGE_CALLS, int(np.count_nonzero(chances)))
        model.call(mode.points[rng.choice(len(points), count, replace=False, p=chances / chances.sum())])
    return False


def _examine_mode(
    model: SlowModel, emulator: Patchwork, mode: Mode, fair: int, far: int, rng: np.random.Generator
) -> Examination:
    chosen = _choose(mode, model.calls, fair, far, rng)
    calls = model.call(mode.points[chosen])
    real, emulated, derived = np.array([call.row for call in calls]), mode.rows.copy(), list(model.derived.values())
    again = model.rows_with(emulator, mode.points[chosen])
    # A sample that only an earlier emulator allowed keeps the row that it had.
    emulated[chosen] = np.where(log_p(model, again)[:, None] > -math.inf, again, emulated[chosen])
    posterior = EmulatedPosterior(
        model.names, mode.points, mode.weights, log_p(model, emulated), emulated[:, derived], list(model.derived)
    )
    tail_shares = _posterior_shares(model.calls, mode, chosen[fair:])
    verdict = judge_emulator(posterior, chosen, log_p(model, real), real[:, derived], tail_shares)
    # One fair sample may well fall just past an edge that is known. More show that it has another shape.
    rejected = np.count_nonzero(log_p(model, real[:fair]) == -math.inf)
    return Examination(calls, verdict, bool(rejected > (mode.patch.boundary is not None)))


def _choose(mode: Mode, calls: list[Call], fair: int, far: int, rng: np.random.Generator) -> Indices:
    """The samples at which to call the theory: `fair` drawn by weight, and then the `far` farthest from any call.

    The far ones are needed since errors that hide a tail would spoil no fair sample.
    """
    region, chances = mode.patch.region, mode.weights / mode.weights.sum()
    points = region.coordinates(mode.points)
    gaps = _nearest_calls(calls, region.coordinates).query(points)[0]  # each sample's distance from the nearest call
    # A sample that has been called is no test, since the emulator may have been fitted to it.
    if np.count_nonzero(gaps) >= fair:
        chances = np.where(gaps > 0, chances, 0) / chances[gaps > 0].sum()
    are_few = bool(np.count_nonzero(chances) < 10 * fair)
    chosen = rng.choice(len(points), fair, replace=are_few, p=chances).tolist()
    gaps[mode.patch.votes(mode.points) < 0.5] = 0  # where the theory is expected to fail
    for point in points[chosen]:
        gaps = np.minimum(gaps, np.linalg.norm(points - point, axis=1))
    return np.array(chosen + _farthest(points, gaps, far))


def _nearest_calls(calls: list[Call], coordinates: Callable[[Array], Array]) -> KDTree:
    """A tree that finds the nearest call to a point, in these coordinates."""
    return KDTree(coordinates(np.array([call.point for call in calls])))


def _farthest(points: Array, gaps: Array, count: int) -> list[int]:
    """So many of the points, each in turn the farthest from the calls, whose `gaps` are given, and from the others."""
    chosen = []
    for _ in range(count):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return chosen


def _posterior_shares(calls: list[Call], mode: Mode, called: Indices) -> Array:
    """For each of the `called` samples, the share of the mode that is nearer to its call than to any other."""
    region = mode.patch.region
    _, nearest_call = _nearest_calls(calls, region.coordinates).query(region.coordinates(mode.points))
    return np.bincount(nearest_call, mode.weights, len(calls))[nearest_call[called]] / mode.weights.sum()
