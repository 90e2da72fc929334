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
from ladder_likelihoods.emulator.verdict import TEST_SAMPLES, EmulatedPosterior, Verdict, judge_emulator

MOST_CALLS = 1000
_FIRST_REACH, _REACH = 30.0, 10.0  # in the first steps, and then in sigma of the last posterior
_SETBACK = 10.0  # in ln p, by which the best of a batch may fall short of the best so far
_FAR_SAMPLES = 8
_SPARE = 1.2  # times enough calls are made, since some will lie too far out to be fitted
_MARGIN = 0.7  # of the tolerance, for a test that stands alone. Its few samples may well miss the largest errors
_PATIENCE = 4  # rounds with no gain
_MOST_DOUBT = 0.006  # the share of the posterior that may be on the wrong side of the theory's edge

_STEP_TRIES, _STEP_BACK = 8, -0.6  # a first step at which the theory fails is tried again, multiplied by this
_EDGE_ROUNDS, _EDGE_CALLS = 40, 4  # in search of the theory's edge: the most rounds, and the calls in each


class Samples(Protocol):
    """Weighted `points` of an emulated posterior, the model's `rows` there, and any reason not to trust them."""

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
        """Call the real theory at each row of `points`. New calls are also added to `calls`."""

    def allows(self, point: Array) -> bool:
        """Whether the priors are above zero at this point."""

    def sample(self, emulator: LocalEmulator, start: Array, reach: float, final: bool) -> Samples:
        """The emulated posterior, times a Gaussian of `reach` sigma about the emulator's region if that is finite.

        Unless it is `final`, it may be rough, and it takes in every point at which the theory might work.
        """


class Learnt(NamedTuple):
    """The last samples and their test. `failure` says why they cannot be trusted, and is empty if they can."""

    samples: Samples
    verdict: Verdict | None
    failure: str


def learn(model: SlowModel, steps: Array, rng: np.random.Generator, most_calls: float = math.inf) -> Learnt:
    """Call the theory until an emulator passes its test, and return the samples of that emulator's posterior.

    It starts from the model's calls, of which one at least has worked. `steps` are first guesses at each parameter's
    sigma. After `most_calls` it returns samples that have had no test.
    """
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
    """Where to start, and how many of its sigma the first samples may reach.

    That is the region of the best calls of an earlier attempt; or else one step along each parameter from the best.
    """
    best, size = _best(model, model.calls), int(model.slow.sum())
    good = [call.point for call in model.calls if _log_p(model, call.row) > _log_p(model, best.row) - 3 * _SETBACK]
    if len(good) > 2 * size + 4:
        return Region.of(model.slow, np.array(good), np.ones(len(good))), _REACH
    centre = best.point
    # An attempt that was stopped among these first steps goes on with them.
    if len(model.calls) <= size + 1:
        centre = next(call.point for call in model.calls if _log_p(model, call.row) > -math.inf)
    steps = _working_steps(model, centre, steps)
    return Region(model.slow, centre[model.slow], np.diag(steps[model.slow] ** 2)), _FIRST_REACH


def _working_steps(model: SlowModel, centre: Array, steps: Array) -> Array:
    """Call the theory one step from `centre` along each slow parameter. Returns the steps at which it worked."""
    waiting, steps = np.flatnonzero(model.slow), steps.copy()
    for _ in range(_STEP_TRIES):
        trials = centre + np.diag(steps)
        tried = [index for index in waiting if model.allows(trials[index])]
        calls = zip(tried, model.call(trials[tried]), strict=True)
        waiting = np.setdiff1d(waiting, [index for index, call in calls if call.products is not None])
        if not len(waiting):
            return steps
        steps[waiting] *= _STEP_BACK
    raise NotEmulable(f"it fails on both sides of its starting value of {model.names[waiting[0]]}")


def _log_p(model: SlowModel, rows: Array) -> Array:
    return rows[..., : model.terms].sum(axis=-1)


def _best(model: SlowModel, calls: list[Call]) -> Call:
    return max(calls, key=lambda call: float(_log_p(model, call.row)))


def _choose(
    samples: Samples, emulator: LocalEmulator, calls: list[Call], fair: int, far: int, rng: np.random.Generator
) -> Indices:
    """The samples at which to call the theory: `fair` drawn by weight, and then the `far` farthest from any call.

    The far ones are needed since errors that hide a tail would spoil no fair sample.
    """
    points, weights = emulator.region.coordinates(samples.points), samples.weights
    chosen = rng.choice(len(points), fair, replace=len(points) < 10 * fair, p=weights / weights.sum()).tolist()
    called = emulator.region.coordinates(np.array([call.point for call in calls]))
    # Each sample's distance from the nearest call. It is zero where the theory is expected to fail.
    gaps = np.where(emulator.votes(samples.points) >= 0.5, np.inf, 0)
    for point in [*called, *points[chosen]]:
        gaps = np.minimum(gaps, np.linalg.norm(points - point, axis=1))
    for _ in range(far):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return np.array(chosen)


def _verdict(
    model: SlowModel, samples: Samples, chosen: Indices, calls: list[Call], fair: int, region: Region
) -> Verdict | None:
    """The test by the `calls` at the `chosen` samples, of which the first are `fair`. None if all of those failed."""
    posterior = EmulatedPosterior(
        model.names, samples.points, samples.weights, _log_p(model, samples.rows), samples.rows[:, model.derived]
    )
    real = np.array([call.row for call in calls])
    tail_shares = _posterior_shares(model.calls, samples, region, chosen[fair:])
    return judge_emulator(posterior, chosen, _log_p(model, real), real[:, model.derived], tail_shares)


def _posterior_shares(calls: list[Call], samples: Samples, region: Region, called: Indices) -> Array:
    """For each of the `called` samples, the share of the posterior that is nearer to its call than to any other."""
    tree = KDTree(region.coordinates(np.array([call.point for call in calls])))
    _, nearest_call = tree.query(region.coordinates(samples.points))
    return np.bincount(nearest_call, samples.weights, len(calls))[nearest_call[called]] / samples.weights.sum()


def _find_edge(model: SlowModel, samples: Samples, region: Region, rng: np.random.Generator) -> bool:
    """Call the theory where the edge of its failures is most in doubt. Returns whether that edge is now known."""
    points, weights = region.coordinates(samples.points), samples.weights
    for attempt in range(_EDGE_ROUNDS):
        boundary = boundary_of(model.calls, region, rng)
        if boundary is None:
            return True
        votes = boundary.votes(points)
        dissent = np.minimum(votes, 1 - votes)
        doubts, working_mass = weights * dissent, weights @ votes
        if doubts.sum() < _MOST_DOUBT * working_mass:
            # If new calls have cut off most of the samples, the edge must be found again on those of the next round.
            return attempt == 0 or bool(working_mass > weights.sum() / 2)
        if len(model.calls) > MOST_CALLS - 2 * TEST_SAMPLES:
            return False
        chances = doubts * dissent**3
        count = min(_EDGE_CALLS, int(np.count_nonzero(chances)))
        model.call(samples.points[rng.choice(len(points), count, replace=False, p=chances / chances.sum())])
    return False


def _why_not(verdict: Verdict | None, is_sound: bool, calls: int) -> str:
    """Why the samples cannot be trusted, once no more calls will be made."""
    if verdict is None or not is_sound:
        return f"{calls} calls of the theory did not settle where the posterior is, or where the theory fails"
    return f"the emulator failed its test after {calls} calls of the theory, which may have a jump or be noisy"
