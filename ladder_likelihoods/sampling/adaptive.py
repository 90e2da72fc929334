"""From a posterior to its samples and ln Z: find the peaks, draw by importance sampling, and if that stalls, walk."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.sampling.climb import Position
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.evidence import Evidence
from ladder_likelihoods.sampling.faint import FaintPeaks
from ladder_likelihoods.sampling.importance import ImportanceSampler
from ladder_likelihoods.sampling.laplace import laplace_fit
from ladder_likelihoods.sampling.markov import MarkovSampler
from ladder_likelihoods.sampling.periodic import best_cuts, turn
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.replicas import Estimate
from ladder_likelihoods.sampling.search import MOST_MODES, PeakSearch
from ladder_likelihoods.sampling.target import Evaluated, OutOfEvaluations, Target

# These decide when it gives up.
_PATIENCE = 1000  # evaluations for each effective sample of the goal
_LEAST_GOAL = 500  # which is taken to be this at least
_MIXING = 0.3  # of the goal. With more than this by then, the chains are only slow, and they go on
_OVERRUN = 8  # times the goal, by when replicas of one posterior would agree

# These only tune the cost.
_RESERVE = 400  # evaluations that the search leaves for draws, if there is a cap
_COMPARED = 24  # samples, at which a target is compared with an earlier one
_ALIKE, _WITHIN_A_WALK = 0.5, 8.0  # the scatter of the change in ln p, under which a proposal or the chains are kept


class Failure(Enum):
    """Why samples cannot be trusted, in words for the user."""

    STOPPED = "it stopped at max_samples"
    MANY_MODES = f"the posterior has {MOST_MODES} separate modes or more"
    NOT_MIXED = "its Markov chains hardly moved through the posterior"
    DISAGREED = "its two replicas did not agree, however long they ran"


@dataclass
class Adaptation:
    """What one run has learnt of a target, from which a run on a similar one can start.

    Attributes:
        turns: Those of the target.
        modes: How many there are. A ridge may have several peaks.
        is_searched: Whether the `peaks` come from a search for modes, and not only from the starts.
        proposal: The last, if it is known to be better than the Gaussians of the peaks.
        chains: The Markov chains, if there were any.
    """

    turns: Array | float
    peaks: list[Position]
    faint: FaintPeaks
    modes: int
    is_searched: bool
    proposal: Proposal | None = None
    chains: MarkovSampler | None = None


class Outcome(NamedTuple):
    """Weighted samples and ln Z, with the `failure` for which they cannot be trusted, or None if they can."""

    draws: Draws
    evidence: Evidence
    failure: Failure | None
    adaptation: Adaptation


def sample_posterior(
    target: Target,
    goal: float,
    rng: np.random.Generator,
    starts: Array | None = None,
    report: Callable[[float], None] = lambda effective: None,
    is_rough: bool = False,
    earlier: Outcome | None = None,
) -> Outcome:
    """Sample a target until the effective sample size reaches the `goal`, or the target's evaluations run out.

    Args:
        starts: Rows of coordinates from which to climb.
        report: Is told how much of the goal is reached, in effective samples, after each round.
        is_rough: Seek no other modes, make no tests, and do with fewer samples if the goal would be costly.
        earlier: That of a similar target, to start from. Its adaptation is used up.
    """
    searching, sampling = rng.spawn(2)
    starts = np.empty((0, target.dimensions)) if starts is None else starts
    adaptation = _prepare(target, starts, searching, is_rough, earlier)
    fullest = None
    with suppress(OutOfEvaluations):
        if is_rough:
            rough = _rough_estimate(target, adaptation, goal, sampling)
            return Outcome(rough.draws, rough.evidence, None if rough.is_settled else Failure.NOT_MIXED, adaptation)
        for latest in _estimates(target, adaptation, goal, sampling):
            report(goal * min(latest.draws.effective / max(goal, latest.least_goal), 1))
            failure = _reason_to_give_up(target, adaptation, latest, goal)
            if failure or latest.is_settled:
                return Outcome(latest.draws, latest.evidence, failure, adaptation)
            fullest = max(latest, fullest or latest, key=lambda each: each.draws.effective)
    # A cap may cut the last round short at a few draws.
    fullest = fullest or _estimate_from_climbs(target)
    return Outcome(fullest.draws, fullest.evidence, Failure.STOPPED, adaptation)


def _estimates(target: Target, adaptation: Adaptation, goal: float, rng: np.random.Generator) -> Iterator[Estimate]:
    """Those of importance sampling for as long as it makes headway, and then those of Markov chains."""
    modes, sampler = _first_sampler(target, adaptation, goal, rng)
    for estimate in sampler.estimates():
        adaptation.proposal = sampler.proposal
        yield estimate
    adaptation.chains = adaptation.chains or MarkovSampler(sampler.proposal, modes, estimate.draws, rng)
    yield from adaptation.chains.estimates(target, goal, sampler.suspects, adaptation.faint)


def _rough_estimate(target: Target, adaptation: Adaptation, goal: float, rng: np.random.Generator) -> Estimate:
    """Draws from about the Gaussians of the peaks if those will do, or else one window of Markov chains."""
    if adaptation.chains is None:
        modes, sampler = _first_sampler(target, adaptation, goal, rng)
        if (estimate := sampler.rough_estimate()).is_settled:
            return estimate
        adaptation.chains = MarkovSampler(sampler.proposal, modes, estimate.draws, rng)
    estimate = adaptation.chains.rough_estimate(target)
    adaptation.proposal = adaptation.chains.proposal
    return estimate


def _first_sampler(
    target: Target, adaptation: Adaptation, goal: float, rng: np.random.Generator
) -> tuple[TransportedMixture, ImportanceSampler]:
    """The Gaussians of the peaks, and a sampler that starts from those unless a better proposal is known."""
    modes = laplace_fit(target, adaptation.peaks)
    proposal = adaptation.proposal or Proposal.of(modes)
    return modes, ImportanceSampler(target, adaptation.peaks, adaptation.faint, proposal, goal, rng)


def _reason_to_give_up(target: Target, adaptation: Adaptation, latest: Estimate, goal: float) -> Failure | None:
    goal = max(goal, latest.least_goal, _LEAST_GOAL)
    if adaptation.modes >= MOST_MODES:
        return Failure.MANY_MODES
    if latest.is_settled:
        return None
    if target.evaluations > _PATIENCE * goal and latest.draws.effective < _MIXING * goal:
        return Failure.NOT_MIXED
    return Failure.DISAGREED if latest.draws.effective > _OVERRUN * goal else None


def _prepare(
    target: Target, starts: Array, rng: np.random.Generator, is_rough: bool, earlier: Outcome | None
) -> Adaptation:
    """Find the peaks, and keep what can be kept of an earlier run."""
    if earlier is None:
        return _searched(target, starts, [], not is_rough, rng)
    old = earlier.adaptation
    starts = turn(target, np.broadcast_to(old.turns, target.dimensions), starts)
    # Walkers can follow a posterior that has moved a little, where a fixed proposal cannot.
    is_alike = _change_since(target, earlier.draws, rng) < (_WITHIN_A_WALK if old.chains else _ALIKE)
    if is_alike and is_rough:
        return old
    new = _searched(target, starts, old.peaks, not (is_rough or (is_alike and old.is_searched)), rng)
    if is_alike and new.modes <= old.modes and np.all(new.turns == old.turns):
        return replace(old, peaks=new.peaks, faint=new.faint if new.is_searched else old.faint, is_searched=True)
    return new


def _searched(
    target: Target, starts: Array, old_peaks: list[Position], seeks_modes: bool, rng: np.random.Generator
) -> Adaptation:
    """The peaks above any old ones and the starts, and any others. Under a cap, some evaluations are left for draws."""
    cap, search, (climbing, *replicas) = target.most_evaluations, PeakSearch(target), rng.spawn(3)
    target.most_evaluations -= min(cap // 2, _RESERVE) if math.isfinite(cap) else 0
    with suppress(OutOfEvaluations):
        search.revisit(old_peaks)
        if len(search.peaks) < max(len(starts), 1):
            search.climb_from(starts, climbing)
        if not old_peaks:
            search = _turned(search, climbing)
        known = len(search.peaks)
        if seeks_modes:
            search.look_for_modes(replicas)
        if len(search.peaks) > known:
            search = _turned(search, climbing)
    target.most_evaluations = cap
    peaks = search.peaks or [_highest_point(target)]
    return Adaptation(target.turns, peaks, search.faint_peaks, len(search.modes), seeks_modes)


def _change_since(target: Target, earlier: Draws, rng: np.random.Generator) -> float:
    """The scatter of the change in ln p, over some samples of an earlier posterior. Infinite if many are rejected."""
    before = earlier.at.take(rng.choice(len(earlier), _COMPARED, p=earlier.weights))
    changes = target.log_density(before.points) - before.log_densities
    is_allowed = np.isfinite(changes)
    return float(changes[is_allowed].std()) if is_allowed.mean() > 0.5 else math.inf


def _turned(search: PeakSearch, rng: np.random.Generator) -> PeakSearch:
    """The search with its peaks found again, once the ends of any periodic ranges are as far from them as can be."""
    if not np.any(search.target.periods):
        return search
    points, turned = np.array([peak.point for peak in search.peaks]), PeakSearch(search.target)
    cuts = best_cuts(search.target, points)
    turned.climb_from(turn(search.target, cuts, np.vstack([points, search.faint_peaks.points])), rng)
    return turned


def _highest_point(target: Target) -> Position:
    """What stands for a peak if the first climb was stopped."""
    seen = _seen(target)
    best = int(seen.log_densities.argmax())
    return Position(seen.points[best], seen.log_densities[best], 0.1 * np.eye(target.dimensions))


def _estimate_from_climbs(target: Target) -> Estimate:
    """What stands for samples if no draw was allowed."""
    seen = _seen(target)
    return Estimate(Draws(seen, seen.log_densities))


def _seen(target: Target) -> Evaluated:
    if not any(part.log_densities.max(initial=-math.inf) > -math.inf for part in target.trail):
        raise InputError(
            f"The posterior is zero at all of the {target.evaluations} points that were tried within max_samples. "
            "Raise that, or give each parameter a `ref` where the theory works."
        )
    return Evaluated.joined(target.trail)
