"""A Markov probe: the test of importance sampling, by walkers that seek the places which its draws miss.

Even weights prove nothing, since a thin tail that no draw has reached leaves no trace in them.
"""

import math
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.mixture import Move
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.target import Evaluated, Target
from ladder_likelihoods.sampling.walkers import Walkers, metropolis_step, random_lengths

# A region is missed if one draw there would carry this share of all the weight, or four times that of a variance.
_HEAVY = 0.02
# Such regions may hold this share of any parameter's variance.
_MOST_MISSED = 0.02
# Where a parameter has long tails, its variance is easily found too small, so draws this much lighter count too.
_STRICTER = math.log(4)
# Walkers leak slowly along a ridge, so its mass would be found too small. Those this far past the limit, in ln(weight),
# are lost, and only this share of them may be.
_LOST, _MOST_LOST = 1.5, 0.015
PROBE_CORRELATION = 14  # steps for each independent point


class Probe(NamedTuple):
    """The `points` where the walkers went, and their `ends`, least explained first.

    Attributes:
        sways: For each point, ln of the sway that a draw there would have on the worst variance, over that of most.
        shares: The share of each parameter's variance for which each point stands.
        is_long_tailed: For each parameter.
    """

    points: Array
    ends: Evaluated
    sways: Array
    shares: Array
    is_long_tailed: Mask

    def passes(self, size: float) -> bool:
        """Whether so many draws from the proposal would miss nothing that matters."""
        heavy = _heavy(size)
        missed = (self.shares * (self.sways[:, None] > heavy - _STRICTER * self.is_long_tailed)).sum(axis=0)
        return bool(missed.max() < _MOST_MISSED and np.mean(self.sways > heavy + _LOST) < _MOST_LOST)


def _heavy(size: float) -> float:
    """ln of the weight, over the mean, from which one of so many draws is heavy."""
    return math.log(max(_HEAVY * size, 10))


def log_farness(draws: Draws, at: Evaluated) -> Array:
    """ln of how much more each point would sway some variance of the draws than one within 2 sigma does."""
    return np.log(np.maximum((draws.pulls(at.values) ** 2).max(axis=1) / 4, 1))


def probe(
    target: Target,
    proposal: Proposal,
    draws: Draws,
    log_usual_weight: float,
    final_size: float,
    suspects: Evaluated,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Probe:
    """Walk over the posterior times the sway that a draw would have, up to a cap, and times its farness.

    Args:
        draws: Weighted samples of the posterior.
        log_usual_weight: ln(posterior / proposal) where the proposal is neither too thin nor too dense.
        final_size: How many draws from the proposal there would be in the end, which sets the cap.
        suspects: Places that the draws may miss. A quarter of the walkers start from the first of them.
        shape: How many walkers there are, and the steps of each.
    """
    (count, steps), heavy = shape, _heavy(final_size)

    def influence(at: Evaluated) -> tuple[Array, Array]:
        """ln of the sway that a draw would have on the worst variance, and of the part that is not its weight."""
        farness = log_farness(draws, at)
        return proposal.log_weights(at) - log_usual_weight + farness, farness

    def tilt(at: Evaluated) -> Array:
        sway, farness = influence(at)
        return sway.clip(0, heavy) + farness

    starts = _starts(draws, tilt(draws.at), suspects.take(slice(count // 4)), count, rng)
    path = [Walkers(starts, tilt(starts))]
    for step in range(steps):
        move = (Move.RANDOM_WALK, Move.CRANK_NICOLSON)[step % 2], random_lengths(count, rng)
        path.append(metropolis_step(target, tilt, proposal, path[-1], move, rng).walkers)

    settled = path[1 + steps // 3 :]
    visited = Evaluated.joined([walkers.at for walkers in settled])
    masses, sways = np.exp(-np.concatenate([walkers.log_tilts for walkers in settled])), influence(visited)[0]
    shares_of_variance = np.maximum(draws.pulls(visited.values) ** 2, 1) * masses[:, None] / masses.sum()
    ends = path[-1].at.take(np.argsort(-sways[-count:]))
    return Probe(visited.points, ends, sways, shares_of_variance, draws.long_tailed)


def _starts(draws: Draws, log_tilts: Array, suspects: Evaluated, count: int, rng: np.random.Generator) -> Evaluated:
    """The suspects, a third of the walkers in the tails, and the rest from the tilted posterior."""
    # A ridge is cut short at its far end, so those start evenly over the decades of the tails' probability.
    farthest_first = np.argsort(-np.abs(draws.pulls(draws.at.values)).max(axis=1))
    rarity = draws.weights[farthest_first] / (np.cumsum(draws.weights[farthest_first]) + 3e-4)
    in_tails = rng.choice(farthest_first, count // 3, p=rarity / rarity.sum())
    chances = draws.weights * np.exp(log_tilts)
    others = rng.choice(len(draws), count - len(in_tails) - len(suspects.points), p=chances / chances.sum())
    return Evaluated.joined([draws.at.take(np.append(others, in_tails)), suspects])
