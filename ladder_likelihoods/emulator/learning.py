"""Learning a slow theory where the posterior is: fit, sample the fit, call the theory at some samples, and fit again.

Fresh calls are both the test of one emulator and the training points of the next.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.examination import (
    Examination,
    OutOfCalls,
    Samples,
    SlowModel,
    error_at_cliffs,
    examine,
    find_edge,
    log_p,
    modes_of,
    surround,
)
from ladder_likelihoods.emulator.local import (
    FENCE,
    Call,
    LocalEmulator,
    Patchwork,
    Region,
    boundary_of,
    boundary_of_entry,
    nearest_region,
)
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.emulator.verdict import TEST_SAMPLES, Verdict

# These decide what is accepted.
MOST_CALLS = 1000
_FAR_SAMPLES = 8  # of the final test
_MARGIN = 0.7  # of the tolerance, for a test that stands alone. Its few samples may well miss the largest errors
_FEWEST_TO_COUNT = TEST_SAMPLES // 2 + 1  # fair samples, for a test to support the next
_MOST_DOUBT = 0.006  # the share of the posterior that may be on the wrong side of the theory's edge
_MOST_DOUBT_DERIVED = 0.01  # the same, for the edge past which a derived parameter is not defined
_NEAR_FENCE, _MOST_NEAR_FENCE = 0.85 * FENCE, 1e-3  # in sigma, and the share of the posterior that may lie past it
_PROMISING = 100.0  # in ln p, by which a call may fall short of the best and still be followed to another mode
_MOST_CANDIDATES = 6  # of the emulator's far peaks, that are called
_APART = 4.0  # in sigma of a known mode, within which its own samples find whatever there is

# These only tune the cost.
_FIRST_REACH, _REACH = 30.0, 10.0  # in the first steps, and then in sigma of the last posterior
_DAMPING = 3.0  # the factor by which the reach shrinks after a setback, and grows again
_SETBACK = 10.0  # in ln p, by which the best of a batch may fall short of the best so far
_ARRIVED, _NEARLY, _CLOSE = 10.0, 3.0, 1.0  # r.m.s. errors in chi-squared
_CLOSE_TAILS = 3.0
_CALLS_FOR_EACH_TERM = 2.2  # enough for a quadratic, and for processes on what it leaves
_SPARE = 1.2  # times enough calls are made, since some will lie too far out to be fitted
_GROWTH = 1 / 3  # of the calls that are fitted, in each round
_FEW_SAMPLES, _MOST_SURROUNDING = 180, 100  # effective rough samples; and the most calls that are made beyond so few
_MANY_NUISANCES = 10  # parameters, from which those calls are worth making
_GLANCE = 8  # fair samples, that tell whether an emulator is worth sampling in full
_PATIENCE, _GAIN = 4, 0.85  # it gives up if so many rounds have not multiplied the error by this
_STEP_TRIES, _STEP_BACK = 8, -0.6  # a first step at which the theory fails is tried again, multiplied by this


class Learnt(NamedTuple):
    """The last samples and their test. `failure` says why they cannot be trusted, and is empty if they can."""

    samples: Samples
    verdict: Verdict | None
    failure: str


class _Round(NamedTuple):
    """Samples of the emulated posterior, the `regions` of their modes, and the `verdict` of the calls made there.

    It `is_sound` if the samples are clear of the fence, and the edge of the theory's failures is known among them.
    """

    regions: list[Region]
    samples: Samples | None = None
    verdict: Verdict | None = None
    is_sound: bool = False

    @property
    def is_settled(self) -> bool:
        """Whether a better emulator would hardly move the samples, so that they can serve to choose its calls too."""
        return bool(self.is_sound and self.verdict and self.verdict.rms < _CLOSE and self.verdict.tails < _CLOSE_TAILS)


def learn(model: SlowModel, steps: Array, rng: np.random.Generator) -> Learnt:
    """Call the theory until an emulator passes its test, and return the samples of that emulator's posterior.

    It starts from the model's calls, of which one at least has worked. `steps` are first guesses at each parameter's
    sigma. If the model runs out of calls, it returns rough samples that have had no test.
    """
    learner = _Learner(model, steps, rng)
    try:
        found = learner.approach(*learner.first_region())
        found = learner.refine(found)
        if others := learner.other_modes(found):
            found = learner.refine(_Round([*found.regions, *others]))
        return learner.conclude(found)
    except OutOfCalls:
        return Learnt(learner.latest_samples(), None, "")


class _Learner:
    """The phases of `learn`. All but the last sample roughly, since a full sample may cost more than all the calls."""

    def __init__(self, model: SlowModel, steps: Array, rng: np.random.Generator):
        self._model, self._steps, self._rng = model, steps, rng
        self._size = int(model.slow.sum())
        self._enough = round(_CALLS_FOR_EACH_TERM * math.comb(self._size + 2, 2))
        self._fewest = self._size + 4  # calls in a round
        self._tests: list[Verdict] = []  # of the emulators that had enough calls
        self._latest: Samples | None = None

    # Phase 1: the first steps

    def first_region(self) -> tuple[Region, float]:
        """Where to start, and how many of its sigma the first samples may reach.

        That is the region of the best calls of an earlier attempt; or else one step along each parameter from the best.
        """
        model, best = self._model, self._best(self._model.calls)
        good = [call.point for call in model.calls if self._shortfall(call, best) < 3 * _SETBACK]
        if len(good) > 2 * self._size + 4:
            return Region.of(model.slow, model.periods, np.array(good), np.ones(len(good))), _REACH
        centre = best.point
        # An attempt that was stopped among these first steps goes on with them.
        if len(model.calls) <= self._size + 1:
            centre = next(call.point for call in model.calls if log_p(model, call.row) > -math.inf)
        return self._region_of_steps(centre, self._working_steps(centre, self._steps)), _FIRST_REACH

    def _working_steps(self, centre: Array, steps: Array) -> Array:
        """Call the theory one step from `centre` along each slow parameter. Returns the steps at which it worked."""
        model = self._model
        waiting, steps = np.flatnonzero(model.slow), steps.copy()
        for _ in range(_STEP_TRIES):
            trials = model.wrapped(centre + np.diag(steps))
            tried = [index for index in waiting if model.allows(trials[index])]
            calls = zip(tried, model.call(trials[tried]), strict=True)
            waiting = np.setdiff1d(waiting, [index for index, call in calls if call.products is not None])
            if not len(waiting):
                return steps
            steps[waiting] *= _STEP_BACK
        raise NotEmulable(f"it fails on both sides of its starting value of {model.names[waiting[0]]}")

    def _region_of_steps(self, centre: Array, steps: Array) -> Region:
        slow = self._model.slow
        return Region(slow, self._model.periods, centre[slow], np.diag(steps[slow] ** 2))

    # Phase 2: the approach to one mode

    def approach(self, region: Region, reach: float, known: tuple[Region, ...] = ()) -> _Round:
        """Move the region until the emulator roughly predicts the posterior there, or it runs into a `known` mode.

        A Gaussian of `reach` sigma keeps each step short, as Levenberg and Marquardt damp those of Newton's method.
        """
        samples = None
        while not self._is_exhausted and self._is_apart(self._centre(region), known):
            emulator, best = self._fit([region]), self._best_in(0, [region, *known])
            samples = self._model.sample(emulator, self._start(region, best)[None], reach, False, samples)
            if not known:
                self._latest = samples
            test = self._examine_evenly(emulator, samples, self._fewest)
            if test.verdict is None or self._shortfall(self._best(test.calls), best) > _SETBACK:
                # Only about the best call is a short enough step sure to be no setback.
                region = region.moved_to(self._best_in(0, [region, *known]).point)
                reach = min(reach, _REACH) / _DAMPING
                continue
            (region,) = self._regions_of(emulator, samples)
            if reach >= _REACH and test.verdict.rms < _ARRIVED:
                return _Round([region], samples, test.verdict)
            reach = min(_DAMPING * reach, _REACH)
        return _Round([region], samples)

    # Phase 3: refinement

    def refine(self, found: _Round) -> _Round:
        """Add calls across the posterior until the emulator passes its test on rough samples."""
        while not self._is_exhausted:
            if not (found.is_settled and self._has_enough(found)):
                found = self._round_on_new_samples(found)
            elif found.verdict and found.verdict.passes():
                break
            else:
                found = self._round_on_same_samples(found)
        return found

    def _round_on_new_samples(self, last: _Round) -> _Round:
        emulator, best, fitted = self._fit(last.regions), self._best(self._model.calls), self._fitted(last)
        samples = self._sample(emulator, False, last.samples)
        count = max(self._fewest, int(_GROWTH * fitted))
        if last.verdict and last.verdict.rms < _NEARLY:
            count = max(count, round(_SPARE * self._enough) - fitted)
        test = self._examine_evenly(emulator, samples, count)
        if len(last.regions) == 1 and self._shortfall(self._best(test.calls), best) > _SETBACK:
            return self.approach(last.regions[0], _REACH / _DAMPING)
        if test.verdict and fitted >= self._enough and last.is_sound:
            self._tests.append(test.verdict)
        return self._round_of(emulator, samples, test)

    def _round_on_same_samples(self, last: _Round) -> _Round:
        """It costs no sampling. The first of these is a glance, since the calls since the last test may be enough."""
        assert last.samples is not None
        emulator, fair, far = self._fit(last.regions), _GLANCE, 0
        if self._tests:
            fair, far = max(_FEWEST_TO_COUNT, int(_GROWTH * self._fitted(last)) // 2), _FAR_SAMPLES
        test = examine(self._model, emulator, last.samples, fair, far, self._rng)
        if test.verdict:
            self._tests.append(test.verdict)
        return self._round_of(emulator, last.samples, test)

    def _round_of(self, emulator: Patchwork, samples: Samples, test: Examination) -> _Round:
        """What a test has shown, once the regions have moved to the samples, and any edge among them is sought."""
        regions = self._regions_of(emulator, samples) if test.verdict else emulator.regions
        edges_known = [
            find_edge(self._model, mode, region, boundary_of, _MOST_DOUBT, MOST_CALLS - 2 * TEST_SAMPLES, self._rng)
            for mode in modes_of(emulator, samples)
            for region, patch in zip(regions, emulator.patches, strict=True)
            if patch is mode.patch
        ]
        return _Round(regions, samples, test.verdict, all(edges_known) and _is_inside(emulator, samples))

    # Phase 4: the search for other modes

    def other_modes(self, found: _Round) -> list[Region]:
        """The regions of more modes in the slow parameters. Each candidate gets one call, and is followed if it fits.

        The candidates are the emulator's own far peaks, and the mirror images of the samples, since a theory is
        often even in a parameter, and an emulator of one side need not show that.
        """
        if self._is_exhausted or found.samples is None:
            return []
        model, known = self._model, tuple(found.regions)
        best = self._best(model.calls)
        peaks = model.far_peaks(self._fit(found.regions), best.point)
        peaks = [peak for peak in peaks if self._is_apart(peak, known)][:_MOST_CANDIDATES]
        steps = self._steps.copy()
        steps[model.slow] = np.linalg.pinv(known[0].covariance).diagonal() ** -0.5  # with the others held
        for point in [*self._mirror_images(found.samples), *peaks]:
            if self._is_apart(point, known) and self._shortfall(model.call(point[None])[0], best) < _PROMISING:
                region = self._region_of_steps(point, self._working_steps(point, steps))
                (region,) = self.approach(region, _REACH, known).regions
                if self._is_apart(self._centre(region), known):
                    known = (*known, region)
        return list(known[len(found.regions) :])

    def _mirror_images(self, samples: Samples) -> Iterator[Array]:
        """For each slow parameter, the best sample that the priors allow with its sign changed, if there is one."""
        model = self._model
        ranked = samples.points[np.argsort(-log_p(model, samples.rows))]
        for signs in np.where(np.eye(len(model.slow)), -1, 1)[model.slow]:
            yield from islice(filter(model.allows, model.wrapped(ranked * signs)), 1)

    # Phase 5: the full sample and its test

    def conclude(self, found: _Round) -> Learnt:
        """Sample the emulated posterior in full, and test the emulator there. If it fails, refine it and try again."""
        # Few samples miss the tails. With many nuisance parameters, a second full run costs more than calls out there.
        is_costly = self._model.nuisances >= _MANY_NUISANCES
        if is_costly and found.samples and found.samples.effective < _FEW_SAMPLES and not self._is_exhausted:
            count = min(2 * self._enough, _MOST_SURROUNDING)
            surround(self._model, self._fit(found.regions), found.samples, count, self._rng)
        while True:
            is_last = self._is_exhausted
            emulator = self._with_definitions_found(self._fit(found.regions), found.samples)
            samples = self._sample(emulator, True, found.samples)
            is_sound = self._model.is_clear_of_errors(emulator, samples) and _is_inside(emulator, samples)
            test, has_passed = self._final_test(emulator, samples, is_last)
            is_sound = is_sound and found.is_sound and not test.is_unforeseen
            if has_passed and is_sound:
                return Learnt(samples, test.verdict, "")
            if is_last:
                return Learnt(samples, test.verdict, _why_not(test.verdict, is_sound, len(self._model.calls)))
            found = self.refine(self._round_of(emulator, samples, test))

    def _final_test(self, emulator: Patchwork, samples: Samples, is_last: bool) -> tuple[Examination, bool]:
        """The test, and whether it is passed. One that is passed narrowly, or after a gross error, is made twice."""
        while True:
            before = self._tests[-1] if self._tests else None
            test = examine(self._model, emulator, samples, TEST_SAMPLES, _FAR_SAMPLES, self._rng)
            if test.verdict is None:
                return test, False
            at_cliffs = error_at_cliffs(self._model, emulator, samples, self._rng)
            verdict = test.verdict._replace(tails=max(test.verdict.tails, at_cliffs))
            test = test._replace(verdict=verdict)
            # A jump that few samples cross may be missed by luck.
            stands_alone = verdict.passes(1 if is_last else _MARGIN) and all(one.is_smooth for one in self._tests)
            is_second = before is not None and before.samples >= _FEWEST_TO_COUNT and before.passes()
            self._tests.append(verdict)
            if not verdict.passes() or verdict.samples < _FEWEST_TO_COUNT:
                return test, False
            if stands_alone or is_second:
                return test, True

    def _with_definitions_found(self, emulator: Patchwork, samples: Samples | None) -> Patchwork:
        """The emulator after more calls, if it is in doubt where some derived parameter is defined."""
        model, before = self._model, len(self._model.calls)
        most_calls = min(before + 2 * self._enough, MOST_CALLS - 2 * TEST_SAMPLES)
        for mode in modes_of(emulator, samples) if samples else ():
            if np.isfinite(mode.rows).all():  # the run does not ask for it, or it is defined throughout
                continue
            for part in mode.patch.partly_defined:
                edge_of = partial(boundary_of_entry, entry=part.entries[0])
                find_edge(model, mode, mode.patch.region, edge_of, _MOST_DOUBT_DERIVED, most_calls, self._rng)
        return self._fit(emulator.regions) if len(model.calls) > before else emulator

    # What the phases share

    def latest_samples(self) -> Samples:
        """The last that were drawn, or else rough ones from the first few calls."""
        if self._latest is not None:
            return self._latest
        start = self._best(self._model.calls).point
        emulator = self._fit([self._region_of_steps(start, self._steps)])
        return self._model.sample(emulator, start[None], _FIRST_REACH, False, None)

    @property
    def _is_exhausted(self) -> bool:
        """Whether there are calls left only for a final test, or more calls have stopped helping."""
        errors = [verdict.rms for verdict in self._tests if verdict.samples > _GLANCE]
        is_stuck = len(errors) > _PATIENCE and min(errors[-_PATIENCE:]) > _GAIN * min(errors[:-_PATIENCE])
        return is_stuck or (1 + _GROWTH) * len(self._model.calls) + TEST_SAMPLES + _FAR_SAMPLES > MOST_CALLS

    def _fit(self, regions: list[Region]) -> Patchwork:
        model = self._model
        return Patchwork(tuple(LocalEmulator.of(model.calls, each, model.quantities, self._rng) for each in regions))

    def _fitted(self, found: _Round) -> int:
        """How many calls the emulator of the best known mode has."""
        return max(region.count_near(self._model.calls) for region in found.regions)

    def _has_enough(self, found: _Round) -> bool:
        return self._fitted(found) >= self._enough

    def _sample(self, emulator: Patchwork, final: bool, earlier: Samples | None) -> Samples:
        regions = emulator.regions
        starts = [self._start(region, self._best_in(place, regions)) for place, region in enumerate(regions)]
        self._latest = self._model.sample(emulator, np.array(starts), math.inf, final, earlier)
        return self._latest

    def _examine_evenly(self, emulator: Patchwork, samples: Samples, count: int) -> Examination:
        """With half of the calls far out, which teach the emulator most."""
        return examine(self._model, emulator, samples, count // 2, count - count // 2, self._rng)

    def _regions_of(self, emulator: Patchwork, samples: Samples) -> list[Region]:
        """For each patch, the region of its samples; or the one that it had, if they are too few to tell."""
        model, regions = self._model, emulator.regions
        nearest = nearest_region(regions, samples.points)
        for place, old in enumerate(emulator.regions):
            if len(np.unique(samples.points[own := nearest == place], axis=0)) > 2 * self._fewest:
                new = Region.of(model.slow, model.periods, samples.points[own], samples.weights[own])
                # Draws that gave up are too narrow, and a region of their size would fence the next ones in.
                regions[place] = new.widened(old, 0.5) if samples.failure else new
        return regions

    def _best(self, calls: list[Call]) -> Call:
        return max(calls, key=lambda call: float(log_p(self._model, call.row)))

    def _best_in(self, place: int, regions: list[Region]) -> Call:
        """The best of the calls that are nearer to one of the regions than to the others."""
        calls = self._model.calls
        nearest = nearest_region(regions, np.array([call.point for call in calls]))
        return self._best([calls[index] for index in np.flatnonzero(nearest == place)] or calls)

    def _shortfall(self, call: Call, best: Call) -> float:
        """By how much ln p is below the best, past the half for each parameter by which a fair sample's is."""
        return float(log_p(self._model, best.row) - log_p(self._model, call.row)) - len(call.point) / 2

    def _centre(self, region: Region) -> Array:
        """The point of the best call, with the slow parameters at the centre of the region."""
        point = self._best(self._model.calls).point.copy()
        point[self._model.slow] = region.centre
        return self._model.wrapped(point)

    def _start(self, region: Region, best: Call) -> Array:
        """Where a climb to the peak of this region's mode begins."""
        return best.point if region.radius(best.point[None]) < FENCE / 2 else self._centre(region)

    def _is_apart(self, point: Array, known: tuple[Region, ...]) -> bool:
        """Whether the point is farther out than the samples of any known mode go."""
        return all(region.radius(point[None]) > _APART + math.sqrt(self._size) for region in known)


def _is_inside(emulator: Patchwork, samples: Samples) -> bool:
    """Whether the samples keep clear of the fence, past which the emulated posterior is cut."""
    near_fence = emulator.radius(samples.points) > _NEAR_FENCE
    return bool(samples.weights @ near_fence < _MOST_NEAR_FENCE * samples.weights.sum())


def _why_not(verdict: Verdict | None, is_sound: bool, calls: int) -> str:
    """Why the samples cannot be trusted, once no more calls will be made."""
    if verdict is None or not is_sound:
        return f"{calls} calls of the theory did not settle where the posterior is, or where the theory fails"
    return f"the emulator failed its test after {calls} calls of the theory, which may have a jump or be noisy"
