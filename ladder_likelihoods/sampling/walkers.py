"""Metropolis walkers, whose moves follow the shape of a proposal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.sampling.mixture import Move
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.target import Evaluated, Target

# ln of a factor on the posterior, which draws the walkers to some places. Their steps are weighted by its inverse.
Tilt = Callable[[Evaluated], Array]
_SHORTEST_MOVE, _SKEW = 0.03, 2.5  # of the longest; and the power that makes most moves nearer to that


class Walkers(NamedTuple):
    """Where each walker is, and the tilt there."""

    at: Evaluated
    log_tilts: Array


class MetropolisStep(NamedTuple):
    """The walkers after one step, their `trials`, and which of those were `accepted`."""

    walkers: Walkers
    trials: Evaluated
    accepted: Mask


def random_lengths(count: int, rng: np.random.Generator) -> Array:
    """Lengths of steps, up to 1. A few are very short, so that a walker can move where the posterior is thin."""
    return _SHORTEST_MOVE ** (rng.uniform(size=count) ** _SKEW)


def metropolis_step(
    target: Target,
    tilt: Tilt,
    proposal: Proposal,
    walkers: Walkers,
    move: tuple[Move, Array],
    rng: np.random.Generator,
) -> MetropolisStep:
    """Try one `move`, of this kind and these lengths, for each walker. It leaves the tilted posterior unchanged."""
    points, hastings = proposal.move(walkers.at.points, *move, rng)
    trials = target.at(points)
    log_tilts = tilt(trials)
    gains = trials.log_densities + log_tilts - walkers.at.log_densities - walkers.log_tilts
    accepted = gains + hastings + rng.exponential(size=len(points)) > 0
    moved = Evaluated.joined([walkers.at, trials]).take(np.arange(len(points)) + len(points) * accepted)
    return MetropolisStep(Walkers(moved, np.where(accepted, log_tilts, walkers.log_tilts)), trials, accepted)
