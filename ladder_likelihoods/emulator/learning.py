"""Learning a slow theory where the posterior is: fit, sample the fit, call the theory at some samples, and fit again.

Fresh calls are both the test of one emulator and the training points of the next.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.emulator.local import FENCE, Call, LocalEmulator, Region, boundary_of
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.emulator.verdict import TEST_SAMPLES, Verdict

MOST_CALLS = 1000
_FIRST_REACH, _REACH = 30.0, 10.0  # in the first steps, and then in sigma of the last posterior
_SETBACK = 10.0  # in ln p, by which the best of a batch may fall short of the best so far
_FAR_SAMPLES = 8
_SPARE = 1.2  # times enough calls are made, since some will lie too far out to be fitted
_MARGIN = 0.7  # of the tolerance, for a test that stands alone. Its few samples may well miss the largest errors
_PATIENCE = 4  # rounds with no gain
_MOST_DOUBT = 0.006  # the share of the posterior that may be on the wrong side of the theory's edge


class Samples(Protocol):
    @property
    def weights(self) -> Array: ...
    @property
    def points(self) -> Array: ...
    @property
    def rows(self) -> Array: ...
    @property
    def failure(self) -> str: ...


class SlowModel(Protocol):
    """A posterior with a slow theory. A row holds its log-priors and log-likelihoods, and then derived parameters."""

    calls: list[Call]
    slow: Mask
    quantities: Indices
    names: list[str]  # of the sampled parameters
    terms: int  # of a row, that add up to ln p
    derived: Mask  # the entries of a row that are derived parameters

    def call(self, points: Array) -> list[Call]:
        """The real theory. New calls are also added to `calls`."""

    def allows(self, point: Array) -> bool:
        """Whether the priors do."""

    def sample(self, emulator: LocalEmulator, start: Array, reach: float, final: bool) -> Samples:
        """The emulated posterior, times a Gaussian of `reach` sigma about the emulator's region if that is finite.

        Unless it is `final`, it may be rough, and it takes in every point at which the theory might work.
        """


class Learnt(NamedTuple):
    """`failure` says why the samples cannot be trusted, and is empty if they can."""

    samples: Samples
    verdict: Verdict | None
    failure: str


def learn(model: SlowModel, steps: Array, rng: np.random.Generator, most_calls: float = math.inf) -> Learnt:
    """From the calls that have been made, of which one at least has worked. `steps` are first guesses at each sigma."""
    size = int(model.slow.sum())
    enough = round(1.1 * (size + 1) * (size + 2))  # for a quadratic, and for processes on what it leaves
    region, reach = _first_region(model, steps)
    errors: list[float] = []  # of each round that had enough calls for a quadratic
    verdict, is_edge_known, is_inside = None, True, True
    while True:
        emulator = LocalEmulator.of(model.calls, region, model.quantities, rng)
        known, best = len(emulator.surrogate.design), _best(model, model.calls)
        is_ripe = math.isinf(reach) and known >= enough
        is_stuck = len(errors) > _PATIENCE and min(errors[-_PATIENCE:]) > 0.85 * min(errors[:-_PATIENCE])
        is_last = len(model.calls) + TEST_SAMPLES + _FAR_SAMPLES + known / 3 > MOST_CALLS or is_stuck
        is_close = verdict is not None and verdict.rms < 1 and verdict.tails < 3
        final = is_last or (is_ripe and is_edge_known and is_inside and is_close)
        start, is_spent = best.point.copy(), len(model.calls) >= most_calls
        if region.radius(start[None]) > FENCE / 2:
            start[model.slow] = region.centre
        samples = model.sample(emulator, start, reach, final or is_spent)
        if is_spent:
            return Learnt(samples, None, "")
        is_settled = math.isinf(reach) and verdict is not None and verdict.rms < 3
        count = max(size + 4, math.isinf(reach) * known // 3, is_settled * (round(_SPARE * enough) - known))
        fair, far = (TEST_SAMPLES, _FAR_SAMPLES) if final else (count // 2, count - count // 2)
        chosen = _choose(samples, emulator, model.calls, fair, far, rng)
        calls = model.call(samples.points[chosen])
        # A jump that few samples cross may be missed by luck, so a test with gross errors must be outlived by two.
        is_proven = not errors or (verdict is not None and verdict.is_smooth)
        has_passed = verdict is not None and verdict.samples > TEST_SAMPLES / 2 and verdict.passes()
        verdict = _verdict(model, samples, chosen, calls, fair, region)
        # One fair sample may well fall just past an edge that is known. More show that it has another shape.
        rejected = sum(_log_p(model, call.row) == -math.inf for call in calls[:fair])
        is_inside = samples.weights @ (region.radius(samples.points) > 0.85 * FENCE) < 1e-3 * samples.weights.sum()
        is_sound = math.isinf(reach) and is_inside and is_edge_known and rejected <= (emulator.boundary is not None)
        if final and verdict and is_sound and is_proven and verdict.passes(1 if is_last or has_passed else _MARGIN):
            return Learnt(samples, verdict, "")
        if is_last:
            return Learnt(samples, verdict, _why_not(verdict, bool(is_sound), len(model.calls)))
        if verdict is None or _log_p(model, _best(model, calls).row) < _log_p(model, best.row) - _SETBACK:
            reach = min(reach, _REACH) / 3  # as Levenberg and Marquardt damp a step that has failed
            continue
        errors += [verdict.rms] * bool(is_ripe and is_edge_known)
        # Draws that gave up are too narrow, and a region of their size would fence the next ones in.
        region = Region.of(model.slow, samples.points, samples.weights).widened(region, 0.5 * bool(samples.failure))
        reach = math.inf if reach >= _REACH and verdict.rms < 10 else min(3 * reach, _REACH)
        is_edge_known = math.isfinite(reach) or _find_edge(model, samples, region, rng)


def _first_region(model: SlowModel, steps: Array) -> tuple[Region, float]:
    """That of the best calls of an earlier attempt; or else a step along each parameter from the best point."""
    best, size = _best(model, model.calls), int(model.slow.sum())
    good = [call.point for call in model.calls if _log_p(model, call.row) > _log_p(model, best.row) - 3 * _SETBACK]
    if len(good) > 2 * size + 4:
        return Region.of(model.slow, np.array(good), np.ones(len(good))), _REACH
    centre, waiting, steps = best.point, np.flatnonzero(model.slow), steps.copy()
    # An attempt that was stopped among these first steps goes on with them.
    if len(model.calls) <= size + 1:
        centre = next(call.point for call in model.calls if _log_p(model, call.row) > -math.inf)
    for _ in range(8):
        trials = centre + np.diag(steps)
        tried = [index for index in waiting if model.allows(trials[index])]
        calls = zip(tried, model.call(trials[tried]), strict=True)
        waiting = np.setdiff1d(waiting, [index for index, call in calls if call.products is not None])
        if not len(waiting):
            return Region(model.slow, centre[model.slow], np.diag(steps[model.slow] ** 2)), _FIRST_REACH
        steps[waiting] *= -0.6
    raise NotEmulable(f"it fails on both sides of its starting value of {model.names[waiting[0]]}")


def _log_p(model: SlowModel, rows: Array) -> Array:
    return rows[..., : model.terms].sum(axis=-1)


def _best(model: SlowModel, calls: list[Call]) -> Call:
    return max(calls, key=lambda call: float(_log_p(model, call.row)))


def _choose(
    samples: Samples, emulator: LocalEmulator, calls: list[Call], fair: int, far: int, rng: np.random.Generator
) -> Indices:
    """First fair samples. Then those farthest from any call, since errors that hide a tail would spoil no fair one."""
    points, weights = emulator.region.coordinates(samples.points), samples.weights
    chosen = rng.choice(len(points), fair, replace=len(points) < 10 * fair, p=weights / weights.sum()).tolist()
    gaps = np.where(emulator.votes(samples.points) >= 0.5, np.inf, 0)
    for point in [*emulator.region.coordinates(np.array([call.point for call in calls])), *points[chosen]]:
        gaps = np.minimum(gaps, np.linalg.norm(points - point, axis=1))
    for _ in range(far):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return np.array(chosen)


def _verdict(
    model: SlowModel, samples: Samples, chosen: Indices, calls: list[Call], fair: int, region: Region
) -> Verdict | None:
    """None if the theory failed at every fair sample."""
    real = np.array([call.row for call in calls])
    errors = -2 * (_log_p(model, real) - _log_p(model, samples.rows[chosen]))
    worked, is_fair = np.isfinite(errors), np.arange(len(calls)) < fair
    if not (used := worked & is_fair).any():
        return None
    table = np.column_stack([samples.points, samples.rows[:, model.derived]])
    mean = np.average(table, axis=0, weights=samples.weights)
    sigma = np.sqrt(np.average((table - mean) ** 2, axis=0, weights=samples.weights)) + 1e-6 * np.abs(mean) + 1e-300
    count = len(model.names)
    derived = np.nan_to_num((real[used][:, model.derived] - table[chosen[used], count:]) / sigma[count:])
    # A call stands for the samples that are nearer to it than to any other.
    nearest = KDTree(region.coordinates(np.array([call.point for call in model.calls]))).query
    places, owners = (nearest(region.coordinates(points))[1] for points in (samples.points[chosen], samples.points))
    shares = np.bincount(owners, samples.weights, len(model.calls))[places] / samples.weights.sum()
    far = (errors * np.sqrt(np.minimum(shares / 0.01, 1)))[worked & ~is_fair]
    return Verdict.of(errors[used], samples.points[chosen[used]] / sigma[:count], model.names, derived, far)


def _find_edge(model: SlowModel, samples: Samples, region: Region, rng: np.random.Generator) -> bool:
    """Call the theory where the edge of its failures is most in doubt. Returns whether that edge was already known."""
    points, weights = region.coordinates(samples.points), samples.weights
    for attempt in range(40):
        if (boundary := boundary_of(model.calls, region, rng)) is None:
            return True
        votes = boundary.votes(points)
        doubts = weights * np.minimum(votes, 1 - votes)
        if doubts.sum() < _MOST_DOUBT * (weights @ votes) or len(model.calls) > MOST_CALLS - 2 * TEST_SAMPLES:
            return bool(
                doubts.sum() < _MOST_DOUBT * (weights @ votes) and weights @ votes > weights.sum() / 2 * (attempt > 0)
            )
        chances = doubts * np.minimum(votes, 1 - votes) ** 3
        model.call(
            samples.points[
                rng.choice(len(points), min(4, int(np.count_nonzero(chances))), False, chances / chances.sum())
            ]
        )
    return False


def _why_not(verdict: Verdict | None, is_sound: bool, calls: int) -> str:
    if verdict is None or not is_sound:
        return f"{calls} calls of the theory did not settle where the posterior is, or where the theory fails"
    return f"the emulator failed its test after {calls} calls of the theory, which may have a jump or be noisy"
